// What all pages about one JVM share: its heading, the tabs, and the range of time.
import type { FunctionComponent } from "preact";
import { useContext } from "preact/hooks";
import type { Jvm } from "@api/jvm";
import { JvmtapService } from "@api/service";
import { Clock, Subject, useLoading } from "../data/loading";
import { call } from "../data/proxy";
import { nsOf, spanOf } from "../data/time";
import { duration } from "../data/units";
import { currentView, linkToPage } from "../data/view";
import { Panel } from "../parts/panel";
import { Counters } from "./counters";
import { Events } from "./events";
import { Gc } from "./gc";
import { Header } from "./header";
import { Locks } from "./locks";
import { Memory } from "./memory";
import { Overview } from "./overview";
import { Safepoints } from "./safepoints";
import { labelsOf, StateBadge } from "./state";
import { useTabLink } from "./tab_link";

const TABS = new Map<string, [title: string, content: FunctionComponent]>([
  ["", ["Overview", Overview]],
  ["locks", ["Locks", Locks]],
  ["memory", ["Memory", Memory]],
  ["gc", ["GC", Gc]],
  ["safepoints", ["Safepoints", Safepoints]],
  ["counters", ["Counters", Counters]],
  ["events", ["Events", Events]],
]);

function Tabs({ jvm }: { jvm: Jvm }) {
  const link = useTabLink();
  const { tab = "" } = currentView();
  const Content = TABS.get(tab)?.[1] ?? Overview;
  return (
    <main>
      <div class="subject">
        <nav aria-label="Views of this JVM">
          {[...TABS].map(([name, [title]]) => (
            <a href={link({ tab: name })} aria-current={name === tab ? "page" : undefined}>
              {title}
            </a>
          ))}
        </nav>
        <p title={jvm.vmVersion}>
          {labelsOf(jvm).map((label) => (
            <a class="label" href={linkToPage({ match: label })}>
              {label}
            </a>
          ))}{" "}
          pid {jvm.hostPid || jvm.pid} · Java {jvm.javaMajor} · up {duration(nsOf(jvm.uptime))}
          {!jvm.agentVersion && " · no agent"}
        </p>
      </div>
      <Content />
    </main>
  );
}

export function JvmPage({ daemon, id }: { daemon: string; id: string }) {
  const { now } = useContext(Clock);
  const status = useLoading(id, () => call(daemon, JvmtapService.method.getStatus, { jvm: id }));
  const jvm = status.data?.jvm;
  const span = spanOf(currentView(), now, jvm);
  return (
    <Subject.Provider value={{ daemon, jvm: id, span }}>
      <Header title={jvm?.name ?? "JVM"} span={span}>
        {jvm && <StateBadge jvm={jvm} />}
      </Header>
      {jvm ? (
        <Tabs jvm={jvm} />
      ) : (
        <main>
          <Panel title="JVM" hint={daemon} from={status}>
            {() => null}
          </Panel>
        </main>
      )}
    </Subject.Provider>
  );
}
