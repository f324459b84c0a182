// The bar on top: where the user is, the range of time, refreshing and the theme.
import type { ComponentChildren } from "preact";
import { useContext, useEffect, useState } from "preact/hooks";
import { Clock } from "../data/loading";
import {
  DEFAULT_LENGTH,
  fixedSpan,
  LENGTHS,
  REFRESH_SECONDS,
  viewOf,
  type Span,
} from "../data/time";
import { localIso } from "../data/units";
import { currentView, go, linkTo, linkToPage } from "../data/view";
import { Choice } from "../parts/inputs";
import { switchTheme, Theme } from "../parts/theme";

const MOMENT = /^\d{4}-\d\d-\d\d[ T]\d\d:\d\d(:\d\d)?$/;

function FixedRange({ span }: { span: Span }) {
  const edge = (key: "from" | "to", label: string) => (
    <input
      class="moment"
      aria-label={label}
      title="Local time, as 2027-01-02 03:12:45"
      spellcheck={false}
      key={`${key} ${span.from} ${span.to}`}
      defaultValue={localIso(span[key]).slice(0, 19).replace("T", " ")}
      onChange={({ currentTarget }) => {
        const text = currentTarget.value.trim();
        const time = MOMENT.test(text) ? Date.parse(text.replace(" ", "T")) : NaN;
        const changed = { ...span, [key]: time };
        const isValid = changed.from >= 0 && changed.from < changed.to;
        currentTarget.setCustomValidity(
          isValid ? "" : "Write a time as 2027-01-02 03:12:45, with the start before the end.",
        );
        if (currentTarget.reportValidity()) go(viewOf(changed));
      }}
    />
  );
  const half = (span.to - span.from) / 2;
  const wider = {
    from: Math.max(0, span.from - half),
    to: Math.max(span.to, Math.min(Date.now(), span.to + half)),
  };
  return (
    <>
      {edge("from", "From")}
      {edge("to", "To")}
      <button onClick={() => go(viewOf(wider))}>Zoom out</button>
    </>
  );
}

function CopyLink({ span }: { span?: Span }) {
  const [copied, setCopied] = useState<string>();
  const copy = async () => {
    await navigator.clipboard.writeText(location.origin + "/" + linkTo(span ? viewOf(span) : {}));
    setCopied(location.hash);
  };
  return (
    <button onClick={() => void copy()} title="A link to this view, with its times fixed">
      {copied === location.hash ? "Copied" : "Copy link"}
    </button>
  );
}

interface HeaderProps {
  /** Absent on the fleet page, as is `span`. */
  title?: string;
  span?: Span;
  children?: ComponentChildren;
}

export function Header({ title, span, children }: HeaderProps) {
  const view = currentView();
  const { refresh } = useContext(Clock);
  const dark = useContext(Theme) === "dark";
  const fixed = span && fixedSpan(view);
  useEffect(() => {
    document.title = `${title ?? "Fleet"} · jvmtap`;
  }, [title]);
  const setRange = (last: string) =>
    go(span && last === "fixed" ? viewOf(span) : { last, from: undefined, to: undefined });
  return (
    <header class="top">
      <a class="brand" href={linkToPage({})}>
        <img src="/icon.svg" alt="" /> jvmtap
      </a>
      {title !== undefined && <a href={linkToPage({})}>Fleet</a>}
      {title !== undefined && <span class="faint">/</span>}
      <h1>{title ?? "Fleet"}</h1>
      {children}
      <span class="gap" />
      <select
        aria-label="Range of time"
        value={fixed ? "fixed" : LENGTHS.has(view.last ?? "") ? view.last : DEFAULT_LENGTH}
        onChange={(event) => setRange(event.currentTarget.value)}
      >
        {[...LENGTHS.keys()].map((length) => (
          <option value={length}>Last {length}</option>
        ))}
        {span && <option value="fixed">Fixed range</option>}
      </select>
      {fixed ? (
        <FixedRange span={fixed} />
      ) : (
        <Choice
          name="refresh"
          label="Auto-refresh"
          options={[...REFRESH_SECONDS].map(([key, seconds]) => [
            key,
            seconds ? `${seconds} s` : "off",
          ])}
        />
      )}
      <button onClick={refresh}>Refresh</button>
      <CopyLink span={span} />
      <button onClick={() => switchTheme(dark ? "light" : "dark")}>
        {dark ? "Light" : "Dark"}
      </button>
    </header>
  );
}
