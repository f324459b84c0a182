// Figures as people read them, in the CLI's manner: three digits and a unit, and 1,024 bytes a KB.

type Figure = number | bigint;
type Steps = readonly (readonly [size: number, name: string])[];

const TIMES: Steps = [
  [1, "ns"],
  [1e3, "µs"],
  [1e6, "ms"],
  [1e9, "s"],
  [60e9, "min"],
  [3600e9, "h"],
  [86400e9, "d"],
];
const SIZES: Steps = ["B", "KB", "MB", "GB", "TB"].map((name, i) => [1024 ** i, name]);

const digits = (value: number): string =>
  String(Math.abs(value) >= 100 ? Math.round(value) : Number(value.toPrecision(3)));

function scaled(figure: Figure, steps: Steps, zero: string): string {
  const value = Number(figure);
  if (value === 0) return zero;
  const [size, name] = steps.findLast(([size]) => Math.abs(value) >= size) ?? steps[0] ?? [1, ""];
  return `${digits(value / size)} ${name}`;
}

export const duration = (ns: Figure): string => scaled(ns, TIMES, "0 s");
export const bytes = (size: Figure): string => scaled(size, SIZES, "0 B");
export const bytesPerSecond = (size: Figure): string => `${bytes(size)}/s`;
export const bytesChange = (size: Figure): string => (size > 0 ? "+" : "") + bytes(size);

const GROUPED = new Intl.NumberFormat("en", { maximumFractionDigits: 2 });
export const count = (figure: Figure): string => GROUPED.format(figure);
export const counted = (figure: Figure, noun: string): string =>
  `${count(figure)} ${noun}${Number(figure) === 1 ? "" : "s"}`;

export function percent(share: number): string {
  if (share > 0 && share < 0.0001) return "<0.01%";
  return `${Number((100 * share).toFixed(share < 0.01 ? 2 : share < 0.1 ? 1 : 0))}%`;
}

export const ratio = (part: Figure, whole: Figure): number =>
  Number(whole) === 0 ? 0 : Number(part) / Number(whole);

/** In local time, such as "2027-01-02T03:12:45.120". */
export const localIso = (ms: number): string =>
  new Date(ms - new Date(ms).getTimezoneOffset() * 60_000).toISOString().slice(0, -1);

/** With the date, unless that is today's. */
export function clock(ms: number, fraction = false): string {
  if (!Number.isFinite(ms)) return "";
  const text = localIso(ms).slice(0, fraction ? 23 : 19);
  return text.replace(localIso(Date.now()).slice(0, 11), "").replace("T", " ");
}
