// The page that `jvmtap locks --format html` writes: one flame graph, with its data in the file.
import "./style/base.css";
import "./style/flame.css";
import { render } from "preact";
import type { PackedTree } from "./data/flame_tree";
import { duration } from "./data/units";
import { useView } from "./data/view";
import { Flame } from "./parts/flame";
import { Check, Search } from "./parts/inputs";
import { Empty, Notes } from "./parts/panel";
import { systemTheme, Theme } from "./parts/theme";

const { title, notes, tree } = JSON.parse(document.getElementById("data")?.textContent ?? "") as {
  title: string;
  notes: string[];
  tree: PackedTree;
};

function FlamePage() {
  useView();
  return (
    <main>
      <div class="toolbar">
        <h1>{title}</h1>
        <Search name="find" label="Search frames" />
        <Check name="frames" label="All frames" />
      </div>
      <Notes notes={notes} />
      <section class="panel w12">
        {tree.stacks.length > 0 ? (
          <Flame name="zoom" packed={tree} hues="warm" format={duration} />
        ) : (
          <Empty>No wait was recorded in this range.</Empty>
        )}
      </section>
    </main>
  );
}

document.title = title;
document.documentElement.dataset.theme = systemTheme();
render(
  <Theme.Provider value={systemTheme()}>
    <FlamePage />
  </Theme.Provider>,
  document.body,
);
