import type { Durations, TimeRange } from "@api/jvm";
import { msOf, type Span } from "../data/time";
import { clock, count, duration, ratio } from "../data/units";
import { figure, withBar, type Column } from "../parts/table";

/** The columns for pauses of one kind among `rows`. */
export function durationColumns<Row>(
  rows: Row[],
  of: (row: Row) => Durations | undefined,
): Column<Row>[] {
  const sum = rows.reduce((total, row) => total + (of(row)?.totalNs ?? 0n), 0n);
  return [
    figure("Count", (row) => of(row)?.count, count),
    figure("p50", (row) => of(row)?.p50Ns, duration),
    figure("p99", (row) => of(row)?.p99Ns, duration),
    figure("Max", (row) => of(row)?.maxNs, duration),
    withBar(
      figure("Total", (row) => of(row)?.totalNs, duration),
      (row) => ratio(of(row)?.totalNs ?? 0, sum),
    ),
  ];
}

/** Says so if a reply's range leaves out the start of the span. Starting up takes a moment. */
export function coverageNote(what: string, span: Span, range?: TimeRange): string | false {
  if (!range) return `${what} were not recorded in this range.`;
  const since = msOf(range.since);
  return since > span.from + 5000 && `${what} were recorded only since ${clock(since)}.`;
}

export const gapNote = (gaps: bigint): string | false =>
  gaps > 0 &&
  `The JVM’s log has gaps (${count(gaps)}), from when no daemon took it or logging was off.`;
