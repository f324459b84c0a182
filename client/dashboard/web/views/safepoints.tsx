import { useContext } from "preact/hooks";
import type { Safepoint, SafepointOperation } from "@api/safepoints";
import { JvmtapService } from "@api/service";
import { Subject, useReply } from "../data/loading";
import { msOf, rangeOf } from "../data/time";
import { clock, count, duration, percent } from "../data/units";
import { missingNotes, Notes, Panel, Stats } from "../parts/panel";
import { figure, Table, text } from "../parts/table";
import { durationColumns, gapNote } from "./durations";
import { CHARTS, SeriesPanel } from "./series";

export function Safepoints() {
  const range = rangeOf(useContext(Subject).span);
  const reply = useReply(JvmtapService.method.getSafepoints, { range });
  const { totals, missing, logGaps = 0n, worst = [] } = reply.data ?? {};
  const empty = missingNotes(missing)[0] ?? "The JVM logged no safepoint in this range.";
  return (
    <>
      <Stats
        stats={[
          {
            label: "All threads stopped",
            value: totals && percent(totals.stoppedShare),
            detail: totals && duration(totals.stoppedNs),
          },
          { label: "Of that, reaching the safepoint", value: totals && duration(totals.reachNs) },
          { label: "Safepoints", value: totals && count(totals.count) },
          {
            label: "Longest",
            value: worst[0] && duration(worst[0].stoppedNs),
            detail: worst[0]?.operation,
          },
        ]}
      />
      <Notes notes={[...missingNotes(missing), gapNote(logGaps)]} />
      <SeriesPanel {...CHARTS.stopped} width={12} />
      <Panel title="Safepoints by operation" from={reply}>
        {({ operations }) => (
          <Table<SafepointOperation>
            name="operations"
            rows={operations}
            empty={empty}
            columns={[
              text("Operation", (row) => row.name),
              figure("Slowest to reach", (row) => row.reach?.maxNs, duration),
              ...durationColumns(operations, (row) => row.stopped),
            ]}
          />
        )}
      </Panel>
      <Panel title="Longest safepoints" from={reply}>
        {() => (
          <Table<Safepoint>
            name="worst"
            rows={worst}
            empty={empty}
            columns={[
              { title: "Start", cell: (row) => clock(msOf(row.startTime), true) },
              text("Operation", (row) => row.operation),
              figure("To reach", (row) => row.reachNs, duration),
              figure("Stopped", (row) => row.stoppedNs, duration),
            ]}
          />
        )}
      </Panel>
    </>
  );
}
