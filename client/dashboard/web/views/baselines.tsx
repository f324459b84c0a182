// Taking baselines, and comparing two of them or the ends of the range.
import { useContext } from "preact/hooks";
import { ClassCount, MemoryService } from "@api/memory";
import type {
  ClassUse,
  DiffMemoryResponse,
  MemoryCategory,
  MemorySite,
  ResidentRow,
} from "@api/memory";
import { Subject, useControl, useReply } from "../data/loading";
import { msOf, rangeOf } from "../data/time";
import { bytes, bytesChange, clock, count, ratio } from "../data/units";
import { currentView, go } from "../data/view";
import { Code, Expandable } from "../parts/code";
import { Choice } from "../parts/inputs";
import { Notes, Panel, Problem } from "../parts/panel";
import { figure, Table, text, withBar, type Column } from "../parts/table";

const { createBaseline, diffMemory, listBaselines } = MemoryService.method;

function TakeBaseline() {
  const control = useControl();
  const take = async (form: HTMLFormElement) => {
    const fields = new FormData(form);
    const label = (fields.get("label") as string).trim() || clock(Date.now());
    const classes = fields.has("classes") ? ClassCount.LIVE : ClassCount.UNSPECIFIED;
    if (!(await control.run(createBaseline, { label, detail: fields.has("sites"), classes })))
      return;
    form.reset();
    go(currentView().before ? { after: label } : { before: label });
  };
  return (
    <form
      class="toolbar"
      onSubmit={(event) => {
        event.preventDefault();
        void take(event.currentTarget);
      }}
    >
      <input
        name="label"
        aria-label="Label of the new baseline"
        placeholder="Label"
        maxLength={128}
      />
      <label class="choice">
        <input type="checkbox" name="sites" /> <span>with the JVM’s sites (stalls it)</span>
      </label>
      <label class="choice">
        <input type="checkbox" name="classes" /> <span>with classes (a full collection)</span>
      </label>
      <button disabled={control.busy}>Take baseline</button>
      <Problem text={control.error} />
    </form>
  );
}

interface ChangesProps<Row> {
  name: string;
  rows: Row[];
  columns: Column<Row>[];
  change: (row: Row) => bigint;
  empty?: string;
}

function Changes<Row>({
  name,
  rows,
  columns,
  change,
  empty = "Nothing changed.",
}: ChangesProps<Row>) {
  const size = (row: Row) => Math.abs(Number(change(row)));
  const changed = rows.filter(size).sort((a, b) => size(b) - size(a));
  const bar = withBar(
    figure("Change", change, bytesChange),
    (row) => ratio(size(row), changed[0] ? size(changed[0]) : 0),
    (row) => (change(row) > 0 ? "bad" : undefined),
  );
  return (
    <section aria-label={columns[0]?.title}>
      <Table name={name} rows={changed} length={6} columns={[...columns, bar]} empty={empty} />
    </section>
  );
}

const SITE_COLUMNS: Column<MemorySite>[] = [
  {
    title: "Site in the JVM",
    kind: "wide",
    cell: ({ frames }) => <Expandable lines={frames} shown={frames[0]} />,
  },
  { title: "Category", cell: (site) => site.category },
  figure("Size", (site) => site.committedBytes, bytes),
];
const CLASS_COLUMNS: Column<ClassUse>[] = [
  { title: "Class", kind: "wide", cell: (row) => <Code name={row.name} /> },
  figure("More objects", (row) => row.instancesChange, count),
];

function Difference({
  before,
  after,
  residentChange,
  summaryChange,
  detail,
  stale,
}: DiffMemoryResponse) {
  return (
    <>
      <Notes notes={[stale]} />
      <div class="pair">
        <Changes<ResidentRow>
          name="resident"
          rows={residentChange?.rows ?? []}
          columns={[text("Resident memory by use", (row) => row.name)]}
          change={(row) => row.residentBytes}
          empty={residentChange ? undefined : "One of the two has no resident figures."}
        />
        <Changes<MemoryCategory>
          name="tracked"
          rows={summaryChange?.categories ?? []}
          columns={[text("Committed, by the JVM’s category", (row) => row.name)]}
          change={(row) => row.committedBytes}
          empty={summaryChange ? undefined : "Categories need -XX:NativeMemoryTracking=summary."}
        />
        {before?.hasSites && after?.hasSites && (
          <Changes
            name="sites"
            rows={detail?.sites ?? []}
            columns={SITE_COLUMNS}
            change={(row) => row.committedChangeBytes}
          />
        )}
        {before?.hasClasses && after?.hasClasses && (
          <Changes
            name="classes"
            rows={detail?.classes ?? []}
            columns={CLASS_COLUMNS}
            change={(row) => row.changeBytes}
          />
        )}
      </div>
    </>
  );
}

export function Baselines() {
  const { before = "", after = "" } = currentView();
  const { since, until } = rangeOf(useContext(Subject).span);
  const range = { since: before ? undefined : since, until: after ? undefined : until };
  const diff = useReply(diffMemory, { label: before, toLabel: after, range });
  const labels = (useReply(listBaselines, {}).data?.baselines ?? []).map(
    ({ label, time }) => [label, `${label} (${clock(msOf(time))})`] as const,
  );
  const change = diff.data?.residentChange;
  return (
    <Panel
      title="What changed"
      hint={
        change &&
        `resident ${bytesChange(change.rssBytes)} from ${clock(msOf(diff.data?.before?.time))} to ${clock(msOf(diff.data?.after?.time))}`
      }
      tools={
        <>
          <Choice
            name="before"
            label="From"
            options={[["", "the start of the range"], ...labels]}
          />
          <Choice name="after" label="To" options={[["", "the end of the range"], ...labels]} />
        </>
      }
      footer={<TakeBaseline />}
      from={diff}
    >
      {(data) => <Difference {...data} />}
    </Panel>
  );
}
