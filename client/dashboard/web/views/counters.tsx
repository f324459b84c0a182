import { useContext } from "preact/hooks";
import { CounterUnit, Variability, type Counter } from "@api/counters";
import { JvmtapService } from "@api/service";
import { Subject, useReply } from "../data/loading";
import { rangeOf } from "../data/time";
import { bytes, count, counted, duration } from "../data/units";
import { currentView, linkTo } from "../data/view";
import { Check, Chip, Search } from "../parts/inputs";
import { missingNotes, Notes, Panel } from "../parts/panel";
import { Table, type Column } from "../parts/table";
import { SeriesPanel } from "./series";

const MAX_CHARTS = 6;

function formatOf({ unit, ns }: Counter): (value: number) => string {
  if (ns !== undefined) return duration;
  if (unit === CounterUnit.HERTZ) return (value) => `${count(value)} Hz`;
  return unit === CounterUnit.BYTES ? bytes : count;
}

function valueText(counter: Counter): string {
  const { value, ns } = counter;
  return value.case === "number"
    ? formatOf(counter)(Number(ns ?? value.value))
    : (value.value ?? "");
}

const changes = (counter: Counter) =>
  counter.value.case === "number" && counter.variability !== Variability.CONSTANT;

function change(
  title: string,
  of: (row: Counter) => number | bigint | undefined,
  suffix = "",
): Column<Counter> {
  const order = (row: Counter) => (of(row) === undefined ? undefined : Number(of(row)));
  const cell = (row: Counter) =>
    of(row) === undefined ? <span class="faint">–</span> : formatOf(row)(Number(of(row))) + suffix;
  return { title, kind: "figure", order, cell };
}

function CounterChart({
  counter,
  without,
  alone,
}: {
  counter: Counter;
  without: string;
  alone: boolean;
}) {
  const format = formatOf(counter);
  const rate = counter.variability === Variability.MONOTONIC;
  return (
    <SeriesPanel
      title={counter.name}
      lines={{ [counter.name]: rate ? "Rate" : "Value" }}
      format={(value) => format(value) + (rate ? "/s" : "")}
      ticks={counter.unit === CounterUnit.BYTES ? "binary" : undefined}
      width={alone ? 12 : 6}
      tools={<Chip text="Remove" without={{ charts: without }} />}
      empty="This counter has no history in this range."
    />
  );
}

export function Counters() {
  const view = currentView();
  const range = rangeOf(useContext(Subject).span);
  const reply = useReply(JvmtapService.method.getCounters, { range });
  const counters = reply.data?.counters ?? [];
  const charted = view.charts?.split(",") ?? [];
  const toggled = (name: string) =>
    (charted.includes(name) ? charted.filter((other) => other !== name) : [...charted, name])
      .slice(-MAX_CHARTS)
      .join(",");
  const words = (view.match ?? "").toLowerCase().split(" ");
  const rows = counters.filter(
    (row) =>
      words.every((word) => row.name.toLowerCase().includes(word)) &&
      (!view.changing || (changes(row) && row.change !== 0n)),
  );
  return (
    <>
      <div class="toolbar">
        <Search name="match" label="Filter counters" />
        <Check name="changing" label="Hide those that stayed the same" />
      </div>
      <Notes notes={missingNotes(reply.data?.missing)} />
      {counters
        .filter((counter) => charted.includes(counter.name))
        .map((counter) => (
          <CounterChart
            key={counter.name}
            counter={counter}
            without={toggled(counter.name)}
            alone={charted.length === 1}
          />
        ))}
      <Panel
        title="Counters"
        hint={`${counted(rows.length, "counter")}; choose one to chart it`}
        from={reply}
      >
        {() => (
          <Table<Counter>
            name="counters"
            rows={rows}
            length={50}
            empty="No counter passes the filter."
            selected={(row) => charted.includes(row.name)}
            columns={[
              {
                title: "Name",
                order: (row) => row.name,
                cell: (row) => (
                  <code>
                    {changes(row) ? (
                      <a href={linkTo({ charts: toggled(row.name) })}>{row.name}</a>
                    ) : (
                      row.name
                    )}
                  </code>
                ),
              },
              {
                title: "Value",
                kind: "wide",
                cell: (row) => <span title={String(row.value.value)}>{valueText(row)}</span>,
              },
              change("Change", (row) => row.change),
              change("Rate", (row) => row.perSecond, "/s"),
            ]}
          />
        )}
      </Panel>
    </>
  );
}
