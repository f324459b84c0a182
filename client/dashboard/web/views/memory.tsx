import { useContext } from "preact/hooks";
import { MemoryLimit, MemoryService, MemoryUse } from "@api/memory";
import type { GetMemoryResponse, ResidentRow } from "@api/memory";
import { Subject, useReply } from "../data/loading";
import { msOf, nsOf, rangeOf } from "../data/time";
import { bytes, bytesChange, bytesPerSecond, clock, duration, ratio } from "../data/units";
import { Notes, Panel, Stats, type Stat } from "../parts/panel";
import { figure, Table, withBar } from "../parts/table";
import { seriesColor, Theme } from "../parts/theme";
import { Allocations } from "./allocations";
import { Baselines } from "./baselines";
import { CHARTS, SeriesPanel } from "./series";

const LIMITS = {
  [MemoryLimit.UNSPECIFIED]: "no limit is in sight",
  [MemoryLimit.CONTAINER]: "until the container’s limit",
  [MemoryLimit.JAVA_HEAP]: "until the heap is full",
  [MemoryLimit.METASPACE]: "until MaxMetaspaceSize",
  [MemoryLimit.DIRECT_BUFFERS]: "until MaxDirectMemorySize",
};

function stats({ resident, container, growth, timeLeft, limit }: GetMemoryResponse): Stat[] {
  const [fastest] = growth;
  const doubtful =
    limit === MemoryLimit.JAVA_HEAP &&
    growth.some(({ use, mayBeGarbage }) => use === MemoryUse.JAVA_HEAP && mayBeGarbage);
  return [
    {
      label: "Resident",
      value: resident && bytes(resident.rssBytes),
      detail: resident && `peak ${bytes(resident.peakRssBytes)}`,
    },
    {
      label: "Container in use",
      value: container && bytes(container.usedBytes - container.pageCacheBytes),
      detail: container?.limitBytes ? `of ${bytes(container.limitBytes)}` : "no limit",
    },
    {
      label: fastest?.mayBeGarbage ? "Growing fastest, but may be garbage" : "Growing fastest",
      value: fastest?.name ?? "nothing",
      detail: fastest && bytesPerSecond(fastest.bytesPerSecond),
      tone: fastest && "warn",
    },
    {
      label: "Time left",
      value: timeLeft && duration(nsOf(timeLeft)),
      detail: LIMITS[limit] + (doubtful ? ", unless it is garbage" : ""),
      tone: doubtful ? undefined : "bad",
    },
  ];
}

function Uses({ resident, growth }: GetMemoryResponse) {
  const theme = useContext(Theme);
  const rows = resident?.rows ?? [];
  const growthOf = (row: ResidentRow) => growth.find(({ use }) => use === row.use);
  const trend = (row: ResidentRow) => {
    const found = growthOf(row);
    return (
      found && (
        <b
          class="warn"
          title={`${bytesChange(found.grownBytes)} since ${clock(msOf(found.range?.since))}`}
        >
          +{bytesPerSecond(found.bytesPerSecond)}
        </b>
      )
    );
  };
  return (
    <Table<ResidentRow>
      name="uses"
      rows={rows}
      length={20}
      empty={CHARTS.resident.empty}
      columns={[
        {
          title: "Use",
          kind: "wide",
          order: (row) => row.name,
          cell: (row) => (
            <span title={row.name}>
              <i class="key" style={{ background: seriesColor(rows.indexOf(row), theme) }} />
              {row.name}
            </span>
          ),
        },
        {
          title: "Trend",
          kind: "figure",
          cell: trend,
          order: (row) => growthOf(row)?.bytesPerSecond,
        },
        figure("Committed", (row) => row.committedBytes, bytes),
        withBar(
          figure("Resident", (row) => row.residentBytes, bytes),
          (row) => ratio(row.residentBytes, resident?.rssBytes ?? 0),
        ),
      ]}
    />
  );
}

export function Memory() {
  // As in the findings, growth is judged on all earlier history.
  const { until } = rangeOf(useContext(Subject).span);
  const memory = useReply(MemoryService.method.getMemory, { range: { until } });
  const { resident, stale, noSummary } = memory.data ?? {};
  const uses = resident?.rows.map(
    ({ use, name }) => [`jvmtap.memory.${MemoryUse[use].toLowerCase()}_bytes`, name] as const,
  );
  return (
    <>
      {memory.data && <Stats stats={stats(memory.data)} />}
      <Notes notes={[...new Set([stale, noSummary, ...(resident?.notes ?? [])])]} />
      {uses ? (
        <SeriesPanel
          {...CHARTS.resident}
          lines={Object.fromEntries(uses)}
          shape="stacked"
          width={7}
          height={320}
        />
      ) : (
        <Panel title="Resident memory" width={7} from={memory}>
          {(data) => <Uses {...data} />}
        </Panel>
      )}
      <Panel title="Where it went" hint="at the end of the range" width={5} from={memory}>
        {(data) => <Uses {...data} />}
      </Panel>
      <Baselines />
      <Allocations />
    </>
  );
}
