// The frame around each chart and table, which also says why there is nothing to show.
import type { ComponentChildren } from "preact";
import type { Feature } from "@api/jvm";
import type { Loading } from "../data/loading";
import { sentence } from "../data/names";

export function Empty({ children }: { children: ComponentChildren }) {
  return <p class="empty">{children}</p>;
}

export function Problem({ text }: { text?: string }) {
  return text ? (
    <p class="problem" role="alert">
      {text}
    </p>
  ) : null;
}

export function Notes({ notes }: { notes: (string | false | undefined)[] }) {
  const shown = notes.filter(Boolean);
  return shown.length > 0 ? (
    <ul class="notes">
      {shown.map((note) => (
        <li>{note}</li>
      ))}
    </ul>
  ) : null;
}

export const missingNotes = (missing: Feature[] = []): string[] =>
  missing.map((feature) => `${sentence(feature.name)}: ${feature.unavailable}`);

/** Columns out of twelve. */
export type Width = 4 | 5 | 6 | 7 | 12;

interface PanelProps<T> {
  title: string;
  hint?: ComponentChildren;
  tools?: ComponentChildren;
  footer?: ComponentChildren;
  width?: Width;
  from: Loading<T>;
  children: (data: T) => ComponentChildren;
}

export function Panel<T>({
  title,
  hint,
  tools,
  footer,
  width = 12,
  from,
  children,
}: PanelProps<T>) {
  return (
    <section class={`panel w${width}`} aria-label={title} aria-busy={from.pending}>
      <header>
        <h2>{title}</h2>
        <span class="hint">{hint}</span>
        {tools}
      </header>
      {from.data === undefined ? <Empty>{from.error ?? "Loading…"}</Empty> : children(from.data)}
      {footer}
    </section>
  );
}

export interface Stat {
  label: string;
  /** Undefined if it is not known. */
  value?: string;
  detail?: string;
  tone?: "bad" | "warn";
}

export function Stats({ stats }: { stats: Stat[] }) {
  return (
    <dl class="stats">
      {stats.map(({ label, value, detail, tone }) => (
        <div>
          <dt>{label}</dt>
          <dd class={value === undefined ? "faint" : tone}>
            {value ?? "–"} <small>{detail}</small>
          </dd>
        </div>
      ))}
    </dl>
  );
}
