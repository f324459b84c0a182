import type { LockRow, QueryLocksResponse, SingleWait } from "@api/locks";
import { JvmtapService } from "@api/service";
import { useReply, type Loading } from "../data/loading";
import { lockText, threadText } from "../data/names";
import { msOf } from "../data/time";
import { clock, count, counted, duration, ratio } from "../data/units";
import { currentView, linkTo, type View } from "../data/view";
import { Code, StackLines } from "../parts/code";
import { Choice } from "../parts/inputs";
import { Empty, Panel } from "../parts/panel";
import { figure, Table, withBar, type Column } from "../parts/table";
import { GROUPINGS, hasOwners, ownerless, useLockQuery, type Grouping } from "./lock_query";

const { queryLocks } = JvmtapService.method;
const MAX_ROWS = 400;

export const NO_WAITS = "No wait was recorded in this range, with these filters.";

function keyColumn({ title, value }: Grouping, also: View): Column<LockRow> {
  const textOf = (row: LockRow) => value(row)?.text ?? (row.folded ? "[other]" : "[unknown]");
  const cell = (row: LockRow) => {
    const filter = value(row)?.filter;
    const name = <Code name={textOf(row)} />;
    return filter ? <a href={linkTo({ ...filter, ...also })}>{name}</a> : name;
  };
  return { title, kind: "wide", order: textOf, cell };
}

const waited = (title: string, { total }: QueryLocksResponse) =>
  withBar(
    figure<LockRow>(title, (row) => row.totalNs, duration),
    (row) => ratio(row.totalNs, total?.totalNs ?? 0),
  );

export function OwnerLines() {
  const query = useLockQuery(["owner-in", "owner-pool"]);
  const [line, pool] = [GROUPINGS["owner-line"], GROUPINGS["owner-pool"]];
  const reply = useReply(queryLocks, {
    ...query,
    groupBy: [line.key, pool.key],
    pageSize: MAX_ROWS,
  });
  const samples =
    reply.data && `estimated from ${counted(reply.data.total?.samples ?? 0, "sample")}`;
  const chosen = currentView()["owner-in"];
  return (
    <Panel title="Who held the lock" hint={samples} width={6} from={reply}>
      {(data) => (
        <Table
          name="held"
          rows={data.rows}
          length={5}
          empty={NO_WAITS}
          selected={(row) => Boolean(chosen) && line.value(row)?.filter?.["owner-in"] === chosen}
          columns={[
            keyColumn(line, { owners: undefined, waiters: undefined }),
            keyColumn(pool, {}),
            waited("Waiting caused", data),
          ]}
        />
      )}
    </Panel>
  );
}

export function DrillDown() {
  const query = useLockQuery();
  const choices: [string, Grouping][] = Object.entries(GROUPINGS).filter(
    ([name]) => hasOwners(query.scope) || !name.startsWith("owner"),
  );
  const by = choices.find(([name]) => name === currentView().by)?.[1] ?? GROUPINGS.class;
  const reply = useReply(queryLocks, { ...query, groupBy: [by.key], pageSize: MAX_ROWS });
  const counts = (row: LockRow, value: bigint) => (row.count ? value : undefined);
  return (
    <Panel
      title="Drill down"
      hint={
        reply.data &&
        reply.data.rowCount > MAX_ROWS &&
        `the largest ${MAX_ROWS} of ${count(reply.data.rowCount)}`
      }
      tools={
        <Choice name="by" label="By" options={choices.map(([name, { title }]) => [name, title])} />
      }
      width={hasOwners(query.scope) ? 6 : 12}
      from={reply}
    >
      {(data) => (
        <Table<LockRow>
          name="drill"
          rows={data.rows}
          length={5}
          empty={NO_WAITS}
          columns={[
            keyColumn(by, { by: by.next }),
            figure("Waits", (row) => counts(row, row.count), count),
            figure("p99", (row) => counts(row, row.p99Ns), duration),
            figure("Max", (row) => counts(row, row.maxNs), duration),
            waited("Waited", data),
          ]}
        />
      )}
    </Panel>
  );
}

function Wait({ wait }: { wait: SingleWait }) {
  const owner = ownerless(wait.holding) ?? threadText(wait.owner);
  return (
    <details class="wait">
      <summary>
        <b>{duration(wait.durationNs)}</b>
        <time>{wait.inProgress ? "still waiting" : clock(msOf(wait.startTime), true)}</time>
        <span>{threadText(wait.waiter)}</span>
        <Code name={wait.lock ? lockText(wait.lock) : ""} />
        <span>{wait.owner && `held by ${owner}`}</span>
      </summary>
      <div class="pair">
        <div>
          <h3>Waiter: {threadText(wait.waiter)}</h3>
          <StackLines stack={wait.waiter?.stack} />
        </div>
        <div>
          <h3>Owner: {owner}</h3>
          <StackLines stack={wait.owner?.stack} />
        </div>
      </div>
    </details>
  );
}

export function LongestWaits({ from }: { from: Loading<QueryLocksResponse> }) {
  return (
    <Panel title="Longest waits" hint="open one for its stacks" from={from}>
      {({ longest, total }) =>
        longest.length > 0 ? (
          longest.map((wait) => (
            <Wait key={`${msOf(wait.startTime)} ${wait.waiter?.threadId ?? 0}`} wait={wait} />
          ))
        ) : (
          <Empty>
            {total?.totalNs
              ? "Only a few ended waits are kept singly, and none of those is in this selection."
              : NO_WAITS}
          </Empty>
        )
      }
    </Panel>
  );
}
