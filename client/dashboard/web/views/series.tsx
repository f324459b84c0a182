// Charts of counters over the page's range.
import type { ComponentChildren } from "preact";
import { useContext } from "preact/hooks";
import type { GetSeriesResponse } from "@api/series";
import { JvmtapService } from "@api/service";
import { Subject, useReply } from "../data/loading";
import { exactly } from "../data/names";
import { rangeOf } from "../data/time";
import { bytes, counted, percent } from "../data/units";
import { Chart, type ChartProps, type Line } from "../parts/chart";
import { Empty, Panel, type Width } from "../parts/panel";

export interface SeriesProps extends Omit<ChartProps, "times" | "lines"> {
  title: string;
  hint?: string;
  /** Labels by counter name. */
  lines: Record<string, string>;
  limit?: [counter: string, label: string];
  /** Values are multiplied by this. */
  scale?: number;
  /** The lines are shares of time that were counted where they ended, so may add up to over 1. */
  spread?: boolean;
  /** Leaves out lines that are zero throughout. */
  hideZeros?: boolean;
  /** Why there may be no data. */
  empty: string;
  width?: Width;
  tools?: ComponentChildren;
}

const NEEDS_AGENT = "It needs the agent: start the JVM with jvmtap run, or use jvmtap attach.";
const PER_NANOSECOND = 1e-9;

export const CHARTS = {
  locks: {
    title: "Waiting for locks",
    hint: "mean number of threads",
    lines: { "jvmtap.locks.wait_ns": "All locks" },
    scale: PER_NANOSECOND,
    format: (threads) => counted(threads, "thread"),
    empty: `No record of waits in this range. ${NEEDS_AGENT}`,
  },
  stopped: {
    title: "All threads stopped",
    hint: "share of the time",
    spread: true,
    shape: "stacked",
    lines: { "sun.rt.safepointTime": "At a safepoint", "sun.rt.safepointSyncTime": "Reaching it" },
    scale: PER_NANOSECOND,
    format: percent,
    empty: "No counters in this range. They need -XX:+UsePerfData.",
  },
  cpu: {
    title: "CPU",
    lines: { "jvmtap.process.user_cpu_ns": "User", "jvmtap.process.system_cpu_ns": "System" },
    shape: "stacked",
    scale: PER_NANOSECOND,
    format: (cores) => counted(cores, "core"),
    empty: `No CPU times in this range. ${NEEDS_AGENT}`,
  },
  heap: {
    title: "Java heap",
    lines: { "jvmtap.heap.used_bytes": "Used", "jvmtap.heap.after_gc_bytes": "After GC" },
    limit: ["jvmtap.heap.max_bytes", "Maximum"],
    format: bytes,
    ticks: "binary",
    empty: `No heap figures in this range. ${NEEDS_AGENT}`,
  },
  resident: {
    title: "Resident memory",
    lines: { "jvmtap.process.resident_bytes": "Resident" },
    limit: ["jvmtap.cgroup.memory.limit_bytes", "Container limit"],
    format: bytes,
    ticks: "binary",
    empty: `No resident size in this range. ${NEEDS_AGENT}`,
  },
  threads: {
    title: "Threads",
    lines: { "java.threads.live": "Live", "jvmtap.threads.blocked": "Blocked" },
    format: (threads) => counted(threads, "thread"),
    ticks: "whole",
    empty: "No counters in this range. They need -XX:+UsePerfData.",
  },
} satisfies Record<string, SeriesProps>;

/** Moves what does not fit into a step of time to the steps before it. */
function spreadBack(lines: Line[], times: number[]): void {
  let carried = lines.map(() => 0);
  for (let at = times.length - 1; at > 0; at--) {
    const step = (times[at] ?? 0) - (times[at - 1] ?? 0);
    const due = lines.map(({ values }, i) => (values[at] ?? 0) * step + (carried[i] ?? 0));
    const all = due.reduce((sum, time) => sum + time, 0);
    if (all === 0) continue;
    lines.forEach(({ values }, i) => (values[at] = (due[i] ?? 0) / Math.max(all, step)));
    carried = due.map((time) => time * Math.max(0, 1 - step / all));
  }
}

function valuesOf(reply: GetSeriesResponse, name: string): number[] {
  const values = reply.series.find((one) => one.name === name)?.values ?? [];
  // Before JDK 13 that counter includes the time to reach a safepoint.
  if (name !== "sun.rt.safepointTime" || (reply.jvm?.javaMajor ?? 0) >= 13) return values;
  const reach = valuesOf(reply, "sun.rt.safepointSyncTime");
  return values.map((value, at) => Math.max(0, value - (reach[at] ?? 0)));
}

function linesOf(reply: GetSeriesResponse, props: SeriesProps): Line[] {
  const { lines, limit, scale = 1, hideZeros } = props;
  return [...Object.entries(lines), ...(limit ? [limit] : [])].flatMap(([name, label], color) => {
    const values = valuesOf(reply, name);
    const known = values.map((value) => (Number.isFinite(value) ? value * scale : null));
    return values.some(hideZeros ? Boolean : Number.isFinite)
      ? { label, values: known, color, limit: name === limit?.[0] }
      : [];
  });
}

export function SeriesPanel(props: SeriesProps) {
  const { title, hint, width = 6, tools, limit } = props;
  const globs = [...Object.keys(props.lines), ...(limit ? [limit[0]] : [])].map(exactly);
  const reply = useReply(JvmtapService.method.getSeries, {
    globs,
    range: rangeOf(useContext(Subject).span),
  });
  return (
    <Panel title={title} hint={hint} tools={tools} width={width} from={reply}>
      {(data) => {
        const lines = linesOf(data, props);
        const times = data.timesMs.map(Number);
        if (props.spread) spreadBack(lines, times);
        return lines.some((line) => !line.limit) ? (
          <Chart {...props} times={times} lines={lines} />
        ) : (
          <Empty>{props.empty}</Empty>
        );
      }}
    </Panel>
  );
}
