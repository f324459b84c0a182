// Sampled allocations by stack.
import { AllocationKind, MemoryService, type AllocationSite } from "@api/memory";
import { useControl, useReply } from "../data/loading";
import { frameText } from "../data/names";
import { msOf } from "../data/time";
import { bytes, clock, count } from "../data/units";
import { currentView } from "../data/view";
import { Code, Expandable } from "../parts/code";
import { Choice } from "../parts/inputs";
import { Panel, Problem } from "../parts/panel";
import { figure, Table, type Column } from "../parts/table";

/** The JDK's frames and native libraries', which are seldom the ones to change. */
const PLATFORM = /^(javax?|jdk|sun|com\.sun)\.|\.so\b/;

const SITE: Column<AllocationSite> = {
  title: "Site",
  kind: "wide",
  cell: ({ stack }) => {
    const lines = stack?.frames.map(frameText) ?? [];
    const shown = lines.find((line) => !PLATFORM.test(line)) ?? lines[0];
    return <Expandable lines={lines} shown={shown ?? (stack && "[stack unknown]")} />;
  },
};
const FIGURES: Column<AllocationSite>[] = [
  figure("Samples", (site) => site.samples, count),
  figure("Allocated", (site) => site.allocatedBytes, bytes),
  figure("Not freed", (site) => site.liveBytes, bytes),
];
const HEAP_COLUMNS: Column<AllocationSite>[] = [
  SITE,
  { title: "Class", kind: "wide", cell: (site) => <Code name={site.className} /> },
  ...FIGURES,
  figure("Promoted", (site) => site.promotedBytes, bytes),
  figure("Survived marking", (site) => site.retainedBytes, bytes),
];

export function Allocations() {
  const native = currentView().allocations === "native";
  const kind = native ? AllocationKind.NATIVE : AllocationKind.HEAP;
  const reply = useReply(MemoryService.method.getAllocations, { kind });
  const control = useControl();
  const { sampling, range } = reply.data?.profile ?? {};
  const toggle = () =>
    void control.run(MemoryService.method.sampleAllocations, {
      kind,
      duration: { seconds: sampling ? 0n : 60n },
    });
  return (
    <Panel
      title="Allocation sites"
      hint={
        range &&
        `estimated from samples since ${clock(msOf(range.since))}${sampling ? ", still sampling" : `, until ${clock(msOf(range.until))}`}`
      }
      tools={
        <>
          <Choice
            name="allocations"
            label="Of"
            options={[
              ["", "the Java heap"],
              ["native", "native libraries"],
            ]}
          />
          <button disabled={control.busy} onClick={toggle}>
            {sampling ? "Stop sampling" : "Sample for 1 min"}
          </button>
        </>
      }
      footer={<Problem text={control.error} />}
      from={reply}
    >
      {({ profile }) => (
        <Table
          name="allocations"
          rows={profile?.sites ?? []}
          columns={native ? [SITE, ...FIGURES] : HEAP_COLUMNS}
          empty="No allocation has been sampled yet."
        />
      )}
    </Panel>
  );
}
