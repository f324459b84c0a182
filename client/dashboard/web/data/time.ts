// The range of time that all panels share. Times are milliseconds since 1970.
import { timestampFromMs, timestampMs } from "@bufbuild/protobuf/wkt";
import type { Duration, Timestamp } from "@bufbuild/protobuf/wkt";
import { JvmState, type Jvm } from "@api/jvm";
import type { View } from "./view";

export interface Span {
  from: number;
  to: number;
  /** It ends with the newest data, whatever this machine's clock says. */
  moving?: boolean;
}

const MINUTE = 60_000;
export const LENGTHS = new Map([
  ["1m", MINUTE],
  ["5m", 5 * MINUTE],
  ["15m", 15 * MINUTE],
  ["1h", 60 * MINUTE],
  ["6h", 360 * MINUTE],
  ["24h", 1440 * MINUTE],
  ["7d", 7 * 1440 * MINUTE],
]);
export const DEFAULT_LENGTH = "15m";
export const lengthOf = (view: View): number => LENGTHS.get(view.last ?? "") ?? 15 * MINUTE;

export const REFRESH_SECONDS = new Map([
  ["", 5],
  ["1s", 1],
  ["30s", 30],
  ["off", 0],
]);

export const msOf = (time?: Timestamp): number => (time ? timestampMs(time) : NaN);
export const nsOf = (length?: Duration): number =>
  length ? Number(length.seconds) * 1e9 + length.nanos : 0;

export const hasEnded = (jvm: Jvm): boolean =>
  [JvmState.EXITED, JvmState.VANISHED, JvmState.RECORDED].includes(jvm.state);

export function fixedSpan(view: View): Span | undefined {
  const [from, to] = [Date.parse(view.from ?? ""), Date.parse(view.to ?? "")];
  return from >= 0 && from < to && to < Date.UTC(2200) ? { from, to } : undefined;
}

/** "The last 15 minutes" of a JVM that has ended are those before its end. */
export function spanOf(view: View, now: number, jvm?: Jvm): Span {
  const start = jvm?.startTime ? msOf(jvm.startTime) : 0;
  const to = jvm && hasEnded(jvm) ? Math.ceil(start + nsOf(jvm.uptime) / 1e6) : now;
  return (
    fixedSpan(view) ?? {
      from: Math.min(Math.max(to - lengthOf(view), start), to - 1000),
      to,
      moving: true,
    }
  );
}

export function viewOf({ from, to }: Span): View {
  return { last: undefined, from: new Date(from).toISOString(), to: new Date(to).toISOString() };
}

export function rangeOf({ from, to, moving }: Span): { since: Timestamp; until?: Timestamp } {
  return { since: timestampFromMs(from), until: moving ? undefined : timestampFromMs(to) };
}
