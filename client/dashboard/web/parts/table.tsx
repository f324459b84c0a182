// A table whose order and length are part of the view.
import type { ComponentChildren } from "preact";
import { counted } from "../data/units";
import { amend, currentView } from "../data/view";
import { Empty } from "./panel";

export interface Column<Row> {
  title: string;
  cell: (row: Row) => ComponentChildren;
  /** Makes the column sortable. Numbers sort largest first, and unknown values last. */
  order?: (row: Row) => number | string | undefined;
  /** A figure is right-aligned. The others share the spare width, and are cut short or wrapped. */
  kind?: "figure" | "wide" | "prose";
  help?: string;
}

type Figure = number | bigint | undefined;

export function figure<Row>(
  title: string,
  value: (row: Row) => Figure,
  format: (value: number) => string,
): Column<Row> {
  const order = (row: Row) => (value(row) === undefined ? undefined : Number(value(row)));
  const cell = (row: Row) => {
    const known = order(row);
    return known === undefined ? <span class="faint">–</span> : format(known);
  };
  return { title, kind: "figure", order, cell };
}

/** A figure beside a bar of its share. */
export function withBar<Row>(
  column: Column<Row>,
  share: (row: Row) => number | undefined,
  tone: (row: Row) => string | undefined = () => undefined,
): Column<Row> {
  const cell = (row: Row) => (
    <span class="metered">
      {column.cell(row)}
      <span class={`meter ${tone(row) ?? ""}`}>
        <i style={{ width: `${Math.min(100, 100 * Math.abs(share(row) ?? 0))}%` }} />
      </span>
    </span>
  );
  return { ...column, cell };
}

export function text<Row>(title: string, value: (row: Row) => string): Column<Row> {
  const cell = (row: Row) => <span title={value(row)}>{value(row)}</span>;
  return { title, kind: "wide", order: value, cell };
}

function sorted<Row>(rows: Row[], order: Column<Row>["order"], reversed: boolean): Row[] {
  if (!order) return rows;
  return rows.toSorted((first, second) => {
    const [a, b] = [order(first), order(second)];
    if (a === undefined || b === undefined)
      return Number(a === undefined) - Number(b === undefined);
    const sign = typeof a === "number" ? Number(b) - a : a.localeCompare(String(b));
    return reversed ? -sign : sign;
  });
}

interface TableProps<Row> {
  /** The prefix of its keys in the view. */
  name: string;
  rows: Row[];
  columns: Column<Row>[];
  empty: ComponentChildren;
  /** Rows shown at first. */
  length?: number;
  selected?: (row: Row) => boolean;
  /** Rows are gathered under these headings, in the order of each one's first row. */
  group?: (row: Row) => string;
}

export function Table<Row>(props: TableProps<Row>) {
  const { name, columns, length = 10, selected, group } = props;
  if (props.rows.length === 0) return <Empty>{props.empty}</Empty>;
  const view = currentView();
  const sort = view[`${name}.sort`] ?? "";
  const reversed = sort.startsWith("-");
  const by = columns.find(({ title }) => title === sort.replace(/^-/, ""));
  const groups = new Map<string, Row[]>();
  for (const row of sorted(props.rows, by?.order, reversed)) {
    const key = group?.(row) ?? "";
    if (!groups.get(key)?.push(row)) groups.set(key, [row]);
  }
  const limit = Number(view[`${name}.rows`]) || length;
  const share = Math.max(3, Math.ceil(limit / groups.size));
  const shown = [...groups].slice(0, Math.ceil(limit / 3));
  const hidden = shown.reduce(
    (rest, [, rows]) => rest - Math.min(share, rows.length),
    props.rows.length,
  );
  const heading = (column: Column<Row>) => {
    const falling = (column.kind === "figure") !== reversed;
    const next = (column === by && !reversed ? "-" : "") + column.title;
    return (
      <th
        class={column.kind}
        title={column.help}
        aria-sort={column === by ? (falling ? "descending" : "ascending") : undefined}
      >
        {column.order ? (
          <button onClick={() => amend({ [`${name}.sort`]: next })}>{column.title}</button>
        ) : (
          column.title
        )}
      </th>
    );
  };
  return (
    <div class="table">
      <table>
        <thead>
          <tr>{columns.map(heading)}</tr>
        </thead>
        {shown.map(([key, rows]) => (
          <tbody>
            {group && (
              <tr class="group">
                <th colSpan={columns.length} scope="rowgroup">
                  {key} <span class="faint">{rows.length}</span>
                </th>
              </tr>
            )}
            {rows.slice(0, share).map((row) => (
              <tr class={selected?.(row) ? "selected" : undefined}>
                {columns.map((column) => (
                  <td class={column.kind}>{column.cell(row)}</td>
                ))}
              </tr>
            ))}
          </tbody>
        ))}
      </table>
      {hidden > 0 && (
        <button class="more" onClick={() => amend({ [`${name}.rows`]: String(limit * 4) })}>
          Show more ({counted(hidden, "row")} left)
        </button>
      )}
    </div>
  );
}
