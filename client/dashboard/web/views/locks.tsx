import { useContext } from "preact/hooks";
import { LockKey, QueryLocksRequestSchema, WaitScope, type QueryLocksResponse } from "@api/locks";
import { JvmtapService } from "@api/service";
import type { PackedTree } from "../data/flame_tree";
import { Subject, useLoading, useReply } from "../data/loading";
import { encode, only, post } from "../data/proxy";
import { count, duration } from "../data/units";
import { currentView } from "../data/view";
import { Flame } from "../parts/flame";
import { Check, Chip, Choice, Search } from "../parts/inputs";
import { Empty, missingNotes, Notes, Panel } from "../parts/panel";
import { Deadlocks } from "./deadlocks";
import { coverageNote } from "./durations";
import { FILTERS, hasOwners, SCOPES, useLockQuery } from "./lock_query";
import { DrillDown, LongestWaits, NO_WAITS, OwnerLines } from "./lock_tables";
import { CHARTS, SeriesPanel } from "./series";

const ALL_ROWS = 2 ** 32 - 1;

function useFlame(key: LockKey, query: ReturnType<typeof useLockQuery>) {
  const { daemon, jvm } = useContext(Subject);
  const body = encode(QueryLocksRequestSchema, {
    jvm,
    ...query,
    groupBy: [key],
    pageSize: ALL_ROWS,
  });
  return useLoading(body, async () => only(await post<PackedTree>("/flame", body, daemon)));
}

function Owners() {
  const tree = useFlame(LockKey.OWNER_STACK, useLockQuery(["owner-in"]));
  const onZoom = (frame = "[") => ({
    "owner-in": frame.startsWith("[") ? undefined : frame.replace(/:\d+$/, ""),
    waiters: undefined,
  });
  return (
    <Panel title="Owners" hint="click a frame to see whom it blocked" width={6} from={tree}>
      {(packed) =>
        packed.stacks.length > 0 ? (
          <Flame name="owners" packed={packed} hues="warm" format={duration} onZoom={onZoom} />
        ) : (
          <Empty>{NO_WAITS}</Empty>
        )
      }
    </Panel>
  );
}

function Waiters() {
  const query = useLockQuery();
  const tree = useFlame(LockKey.WAITER_STACK, query);
  const owner = currentView()["owner-in"];
  return (
    <Panel
      title="Waiters"
      hint={owner ? `blocked by owners in ${owner}` : "where threads waited"}
      width={hasOwners(query.scope) ? 6 : 12}
      from={tree}
    >
      {(packed) =>
        packed.stacks.length > 0 ? (
          <Flame name="waiters" packed={packed} hues="cool" format={duration} />
        ) : (
          <Empty>{NO_WAITS}</Empty>
        )
      }
    </Panel>
  );
}

function caveats({ events, missing, undecidedNs, pinnedNs }: QueryLocksResponse) {
  const lost = events
    ? events.droppedNoBuffer + events.droppedNoSlot + events.droppedInTransit
    : 0n;
  return [
    ...missingNotes(missing),
    lost > 0 &&
      `${count(lost)} of ${count(events?.observed ?? 0)} events since the JVM started were lost; jvmtap status says why.`,
    undecidedNs > 0 &&
      `${duration(undecidedNs)} of small waits are left out, because what the filters ask about was not kept.`,
    pinnedNs > 0 && `${duration(pinnedNs)} of this waiting kept the carriers of virtual threads.`,
  ];
}

export function Locks() {
  const view = currentView();
  const { span } = useContext(Subject);
  const query = useLockQuery();
  const whole = useReply(JvmtapService.method.queryLocks, query);
  const unzoomed = { owners: undefined, waiters: undefined };
  return (
    <>
      <div class="toolbar">
        <Choice
          name="scope"
          label="Waits"
          options={[...SCOPES].map(([name, { text }]) => [name, text])}
          also={{ ...unzoomed, owner: undefined, "owner-pool": undefined, "owner-in": undefined }}
        />
        {whole.data?.range && (
          <b class="total">
            {whole.data.sampled && "about "}
            {duration(whole.data.total?.totalNs ?? 0)} in all
          </b>
        )}
        {Object.entries(FILTERS).map(
          ([key, label]) =>
            view[key] && (
              <Chip text={`${label} ${view[key]}`} without={{ [key]: undefined, ...unzoomed }} />
            ),
        )}
        <span class="gap" />
        <Check name="frames" label="All frames" />
        <Search name="find" label="Search frames" />
      </div>
      {whole.data && (
        <Notes notes={[coverageNote("Waits", span, whole.data.range), ...caveats(whole.data)]} />
      )}
      <Deadlocks />
      {whole.error ? (
        <Panel title="Locks" from={whole}>
          {() => null}
        </Panel>
      ) : (
        <>
          <SeriesPanel {...CHARTS.locks} width={12} height={90} />
          {hasOwners(query.scope) && <OwnerLines />}
          <DrillDown />
          {hasOwners(query.scope) && <Owners />}
          <Waiters />
          {query.scope !== WaitScope.REENTRY && <LongestWaits from={whole} />}
        </>
      )}
    </>
  );
}
