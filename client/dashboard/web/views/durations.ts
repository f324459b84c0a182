import type { Durations } from "@api/jvm";
import { count, duration, ratio } from "../data/units";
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

export const gapNote = (gaps: bigint): string | false =>
  gaps > 0 &&
  `The JVM’s log has gaps (${count(gaps)}), from when no daemon took it or logging was off.`;
