import { useContext } from "preact/hooks";
import type { Copying, GcPause, GcPauseGroup, GetGcResponse } from "@api/gc";
import { JvmtapService } from "@api/service";
import { Subject, useReply } from "../data/loading";
import { msOf, rangeOf } from "../data/time";
import { bytes, bytesPerSecond, clock, count, duration, percent, ratio } from "../data/units";
import { currentView, linkTo } from "../data/view";
import { Chart, type Line } from "../parts/chart";
import { Empty, missingNotes, Notes, Panel, Stats, type Stat } from "../parts/panel";
import { figure, Table, text, type Column } from "../parts/table";
import { coverageNote, durationColumns, gapNote } from "./durations";
import { Workers } from "./gc_workers";
import { CHARTS, SeriesPanel } from "./series";

const NO_PAUSES = "No pause was recorded in this range.";

const causeOf = ({ kind, cause }: GcPause | GcPauseGroup) => (cause ? `${kind}: ${cause}` : kind);
const startOf = (pause: GcPause) => msOf(pause.startTime);

function stats({ total, range, collector, evacuation, ...rates }: GetGcResponse): Stat[] {
  const share = ratio(total?.totalNs ?? 0, 1e6 * (msOf(range?.until) - msOf(range?.since)));
  const rate = (value?: number) => (value === undefined ? undefined : bytesPerSecond(value));
  const failures = evacuation?.failures ?? 0n;
  const stalls = rates.allocationStalls;
  return [
    { label: "Collector", value: collector || undefined },
    {
      label: "Paused",
      value: range && percent(share),
      detail: range && duration(total?.totalNs ?? 0),
    },
    {
      label: "Longest pause",
      value: total?.count ? duration(total.maxNs) : undefined,
      detail: `of ${count(total?.count ?? 0)}`,
    },
    { label: "Allocation", value: rate(rates.allocatedBytesPerSecond) },
    { label: "Promotion", value: rate(rates.promotedBytesPerSecond) },
    collector === "ZGC"
      ? {
          label: "Allocation stalls",
          value: rates.missing.length > 0 && !stalls ? undefined : count(stalls?.count ?? 0),
          detail: stalls && duration(stalls.totalNs),
          tone: stalls && "bad",
        }
      : {
          label: "Evacuation failures",
          value: evacuation && count(failures),
          tone: failures > 0 ? "bad" : undefined,
        },
  ];
}

/** A chart with a point in time for each of `pauses`, which are newest first. */
function over(pauses: GcPause[], lines: [string, (pause: GcPause) => bigint | undefined][]) {
  const rising = pauses.toReversed();
  const valuesOf = (of: (pause: GcPause) => bigint | undefined) =>
    rising.map(of).map((value) => (value === undefined ? null : Number(value)));
  return {
    times: rising.map(startOf),
    lines: lines.map(([label, of]): Line => ({ label, values: valuesOf(of) })),
  };
}

function PauseChart({ pauses, groups }: GetGcResponse) {
  if (pauses.length === 0) return <Empty>{NO_PAUSES}</Empty>;
  const causes = [...new Set([...groups, ...pauses].map(causeOf))];
  const lengthIf = (cause: string) => (pause: GcPause) =>
    causeOf(pause) === cause ? pause.durationNs : undefined;
  return (
    <Chart
      {...over(
        pauses,
        causes.map((cause) => [cause, lengthIf(cause)]),
      )}
      shape="points"
      format={duration}
    />
  );
}

const AGES = Object.fromEntries(
  Array.from({ length: 15 }, (_, i) => [
    `jvmtap.gc.age.${String(i + 1).padStart(2, "0")}_bytes`,
    `Age ${i + 1}`,
  ]),
);

function WasteChart({ pauses }: GetGcResponse) {
  const young = pauses.filter((pause) => pause.evacuation?.toSurvivor);
  if (young.length === 0)
    return <Empty>No young pause in this range reported waste. Only G1 does: -XX:+UseG1GC.</Empty>;
  const undone = (copying?: Copying) => copying?.undoWasteBytes ?? 0n;
  const lines = over(young, [
    ["Survivor buffers", ({ evacuation }) => evacuation?.toSurvivor?.wasteBytes],
    ["Old buffers", ({ evacuation }) => evacuation?.toOld?.wasteBytes],
    [
      "Copies undone",
      ({ evacuation }) => undone(evacuation?.toSurvivor) + undone(evacuation?.toOld),
    ],
  ]);
  return <Chart {...lines} shape="stacked" format={bytes} ticks="binary" />;
}

const PAUSE_COLUMNS: Column<GcPause>[] = [
  {
    title: "Start",
    order: startOf,
    cell: (pause) => (
      <a href={linkTo({ pause: String(startOf(pause)) })}>{clock(startOf(pause), true)}</a>
    ),
  },
  text(
    "Cause",
    (pause) => causeOf(pause) + (pause.evacuation?.failures ? ", evacuation failure" : ""),
  ),
  figure("Before", (pause) => pause.heapBeforeBytes, bytes),
  figure("After", (pause) => pause.heapAfterBytes, bytes),
  figure("Promoted", (pause) => pause.evacuation?.promotedBytes, bytes),
  figure("Length", (pause) => pause.durationNs, duration),
];

export function Gc() {
  const { span } = useContext(Subject);
  const gc = useReply(JvmtapService.method.getGc, { range: rangeOf(span) });
  const { pauses = [], total, missing, logGaps = 0n, evacuation } = gc.data ?? {};
  const chosen =
    pauses.find((pause) => Math.abs(startOf(pause) - Number(currentView().pause)) <= 1) ??
    pauses.find((pause) => pause.evacuation?.workers.length);
  const partial =
    pauses.length > 0 &&
    (total?.count ?? 0) > pauses.length &&
    `the latest ${count(pauses.length)} pauses`;
  const threshold = evacuation?.tenuringThreshold;
  return (
    <>
      {gc.data && <Stats stats={stats(gc.data)} />}
      <Notes
        notes={[
          ...missingNotes(missing),
          gapNote(logGaps),
          !!gc.data && coverageNote("Pauses", span, gc.data.range),
        ]}
      />
      <Panel title="Pauses" hint={partial} width={6} from={gc}>
        {(data) => <PauseChart {...data} />}
      </Panel>
      <SeriesPanel {...CHARTS.heap} />
      <Panel title="Pauses by cause" from={gc}>
        {({ groups }) => (
          <Table
            name="causes"
            rows={groups}
            empty={NO_PAUSES}
            columns={[
              text("Cause", causeOf),
              ...durationColumns(groups, (group) => group.durations),
            ]}
          />
        )}
      </Panel>
      <SeriesPanel
        title="Survivors by age"
        hint={threshold === undefined ? undefined : `promoted at age ${threshold}`}
        lines={AGES}
        shape="stacked"
        format={bytes}
        ticks="binary"
        hideZeros
        empty="No young pause has left survivors. Age tables need the agent, and -XX:+UseG1GC or -XX:+UseSerialGC."
      />
      <Panel title="Waste in copying" hint="per young pause" width={6} from={gc}>
        {(data) => <WasteChart {...data} />}
      </Panel>
      <Panel title="Single pauses" hint="choose one to see its workers" width={7} from={gc}>
        {() => (
          <Table
            name="pauses"
            rows={pauses}
            length={8}
            columns={PAUSE_COLUMNS}
            empty={NO_PAUSES}
            selected={(pause) => pause === chosen}
          />
        )}
      </Panel>
      <Workers from={gc} pause={chosen} />
    </>
  );
}
