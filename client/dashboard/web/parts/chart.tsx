// A chart over the page's range. All share one cursor, and dragging over one sets the range.
import { useContext, useLayoutEffect, useRef, useState } from "preact/hooks";
import uPlot from "uplot";
import { Subject } from "../data/loading";
import { viewOf, type Span } from "../data/time";
import { clock, localIso } from "../data/units";
import { go } from "../data/view";
import { useHeld } from "./held";
import { useWidth } from "./size";
import { seriesColor, Theme, themeColor, type ThemeName } from "./theme";

export interface Line {
  label: string;
  /** Null where it is not known. */
  values: (number | null)[];
  /** A bound: drawn dashed, and never stacked. */
  limit?: boolean;
  /** Its place in the palette, if that is not its place in the chart. */
  color?: number;
}

export interface ChartProps {
  /** Milliseconds, rising. */
  times: number[];
  lines: Line[];
  format: (value: number) => string;
  shape?: "lines" | "stacked" | "points";
  ticks?: keyof typeof STEPS;
  height?: number;
}

const STEPS = {
  binary: Array.from({ length: 50 }, (_, i) => 2 ** i),
  whole: [1, 10, 100, 1e3, 1e4, 1e5, 1e6].flatMap((power) => [power, 2 * power, 5 * power]),
};
/** The library's own leap from one minute to five, which can leave a chart a single time. */
const TIME_STEPS = [
  ...[1, 5, 10, 50, 100, 200, 500],
  ...[1000, 60_000].flatMap((unit) => [1, 2, 5, 10, 15, 30].map((count) => count * unit)),
  ...[1, 2, 3, 6, 12].map((hours) => hours * 3_600_000),
  ...[1, 2, 5, 10, 30, 90, 365, 3650, 36_500].map((days) => days * 86_400_000),
];
const FARTHEST_LIMIT = 8;
/** More lines than this leave the legend no room for their peaks. */
const FEW_LINES = 3;
const FONT = '11px "Inter", sans-serif';

const colorOf = (line: Line, index: number, theme: ThemeName): string =>
  line.limit ? themeColor("bad") : seriesColor(line.color ?? index, theme);

const highest = (lines: Line[]): number =>
  lines.reduce((sum, { values }) => sum + Math.max(0, ...values.map(Number)), 0);

function plotted({ times, lines, shape }: ChartProps): uPlot.AlignedData {
  const sums = times.map(() => 0);
  const known = times.map((_, i) => lines.some((line) => !line.limit && line.values[i] != null));
  const stack = (line: Line) =>
    sums.map((sum, i) => (known[i] ? (sums[i] = sum + (line.values[i] ?? 0)) : null));
  return [
    times,
    ...lines.map((line) => (shape === "stacked" && !line.limit ? stack(line) : line.values)),
  ];
}

function timeTicks(_: uPlot, ticks: number[], __: number, ___: number, step: number): string[] {
  const [start, end] =
    step >= 86_400_000
      ? [5, 10]
      : step >= 60_000
        ? [11, 16]
        : step >= 1000
          ? [11, 19]
          : [11, step >= 100 ? 21 : 23];
  return ticks.map((tick) => localIso(tick).slice(start, end));
}

function options(props: ChartProps, span: Span, theme: ThemeName, width: number): uPlot.Options {
  const { lines, shape = "lines", format, height = 150 } = props;
  const axis = {
    stroke: themeColor("muted"),
    font: FONT,
    grid: { stroke: themeColor("grid"), width: 1 },
    ticks: { show: false },
  };
  const peak = highest(lines.filter((line) => !line.limit));
  const series = lines.map((line, i): uPlot.Series => {
    const stroke = colorOf(line, i, theme);
    if (line.limit) {
      // A distant limit would flatten the chart, so it is only in the legend.
      const show = highest([line]) <= FARTHEST_LIMIT * peak;
      return { show, stroke, width: 1.5, dash: [6, 4], points: { show: false } };
    }
    if (shape === "points")
      return { stroke, paths: () => null, points: { show: true, size: 5, fill: stroke } };
    const fill =
      shape === "stacked" ? `${stroke}b3` : lines.length <= FEW_LINES ? `${stroke}1f` : undefined;
    // A value between two gaps has no line, so it needs a point.
    const filter = (plot: uPlot, index: number) => {
      const values = Array.from<number | null | undefined>(plot.data[index] ?? []);
      return values.flatMap((value, at) =>
        value != null && values[at - 1] == null && values[at + 1] == null ? [at] : [],
      );
    };
    const points = { show: false, filter, size: 5, fill: stroke };
    return { stroke, fill, width: shape === "stacked" ? 0 : 1.5, points };
  });
  const stacked = lines.flatMap((line, i) => (shape === "stacked" && !line.limit ? [i + 1] : []));
  return {
    width,
    height,
    ms: 1,
    padding: [8, 22, 0, 0],
    legend: { show: false },
    cursor: {
      y: false,
      sync: { key: "time", filters: { pub: (type) => /^mouse(move|leave)$/.test(type) } },
      drag: { x: true, y: false, setScale: false, dist: 4 },
      bind: { dblclick: () => null },
    },
    scales: {
      x: { range: [span.from, span.to] },
      y: { range: (_, min, max) => [Math.min(0, min), max > 0 ? max * 1.08 : 1] },
    },
    axes: [
      { ...axis, size: 24, space: 80, incrs: TIME_STEPS, values: timeTicks },
      {
        ...axis,
        size: 78,
        space: 28,
        ...(props.ticks ? { incrs: STEPS[props.ticks] } : {}),
        values: (_, ticks) => ticks.map(format),
      },
    ],
    series: [{}, ...series],
    bands: stacked.slice(1).map((upper, i) => ({ series: [upper, stacked[i] ?? 1] })),
  };
}

export function Chart(props: ChartProps) {
  const { span } = useContext(Subject);
  const theme = useContext(Theme);
  const box = useRef<HTMLDivElement>(null);
  const width = useWidth(box);
  const [cursor, setCursor] = useState<number>();
  const [[shown, { from, to }], startDrag] = useHeld([props, span] as const);

  useLayoutEffect(() => {
    if (!box.current || width === 0) return undefined;
    const setSelect = (plot: uPlot) => {
      const at = (x: number) => Math.round(plot.posToVal(plot.select.left + x, "x"));
      if (plot.select.width >= 4) go(viewOf({ from: at(0), to: at(plot.select.width) }));
    };
    const hooks = {
      setCursor: [(plot: uPlot) => setCursor(plot.cursor.idx ?? undefined)],
      setSelect: [setSelect],
    };
    const all = { ...options(shown, { from, to }, theme, width), hooks };
    const plot = new uPlot(all, plotted(shown), box.current);
    return () => plot.destroy();
  }, [shown, from, to, theme, width]);

  const valueOf = ({ values }: Line) => {
    const value =
      cursor === undefined ? values.findLast((known) => known !== null) : values[cursor];
    return value == null ? "–" : shown.format(value);
  };
  const peakOf = (line: Line) =>
    shown.lines.length <= FEW_LINES && !line.limit && ` · max ${shown.format(highest([line]))}`;
  return (
    <figure class="chart">
      <div ref={box} style={{ height: shown.height ?? 150 }} onMouseDown={startDrag} />
      <figcaption>
        {shown.lines.map((line, i) => (
          <span>
            <i style={{ background: colorOf(line, i, theme) }} />
            {line.label} <b>{valueOf(line)}</b>
            {peakOf(line)}
          </span>
        ))}
      </figcaption>
      <time>{cursor === undefined ? "" : clock(shown.times[cursor] ?? NaN)}</time>
    </figure>
  );
}
