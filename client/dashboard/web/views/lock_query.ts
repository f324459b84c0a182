// The filters of the locks page, as keys of the view and as a query.
import { useContext } from "preact/hooks";
import { Holding, LockKey, WaitScope, type LockRow } from "@api/locks";
import type { Party } from "@api/threads";
import { Subject } from "../data/loading";
import { exactly, frameText, lockText, methodText, threadText } from "../data/names";
import { rangeOf } from "../data/time";
import { currentView, type View } from "../data/view";

export const SCOPES = new Map([
  ["", { scope: WaitScope.UNSPECIFIED, text: "for locks" }],
  ["reentry", { scope: WaitScope.REENTRY, text: "to get a lock back" }],
  ["other", { scope: WaitScope.OTHER, text: "for conditions, futures and pools" }],
  ["idle", { scope: WaitScope.IDLE, text: "of idle workers" }],
]);

export const FILTERS = {
  class: "lock class",
  lock: "lock id",
  waiter: "waiter",
  "waiter-pool": "waiter pool",
  "waiter-in": "waiter in",
  owner: "owner",
  "owner-pool": "owner pool",
  "owner-in": "owner in",
};

/** The query for the page's range and filters, less those in `except`. */
export function useLockQuery(except: (keyof typeof FILTERS)[] = []) {
  const { span } = useContext(Subject);
  const view = currentView();
  const pattern = (key: keyof typeof FILTERS) =>
    except.includes(key) ? "" : exactly(view[key] ?? "");
  const thread = (key: "waiter" | "owner") =>
    pattern(key) || pattern(`${key}-pool`).replaceAll("#", "[0-9#]*");
  return {
    range: rangeOf(span),
    scope: SCOPES.get(view.scope ?? "")?.scope ?? WaitScope.UNSPECIFIED,
    filter: {
      lockClass: pattern("class"),
      lockIds: pattern("lock") ? [parseInt(pattern("lock"), 16) >>> 0] : [],
      waiterThread: thread("waiter"),
      waiterFrame: pattern("waiter-in"),
      ownerThread: thread("owner"),
      ownerFrame: pattern("owner-in"),
    },
  };
}

export const hasOwners = (scope: WaitScope): boolean =>
  scope === WaitScope.UNSPECIFIED || scope === WaitScope.REENTRY;

/** A row's value for one key, and the filter that selects it. Markers such as [other] have none. */
export interface KeyValue {
  text: string;
  filter?: View;
}

export interface Grouping {
  key: LockKey;
  title: string;
  value: (row: LockRow) => KeyValue | undefined;
  /** Where a click on a row leads. */
  next: string;
}

export function ownerless(holding: Holding): string | undefined {
  if (holding === Holding.HAND_OVER) return "[hand-over]";
  return holding === Holding.OWNED || holding === Holding.RELEASED ? undefined : "[unattributed]";
}

function ofParty(side: "waiter" | "owner", value: (party: Party) => KeyValue | undefined) {
  return (row: LockRow) => {
    const marker = side === "owner" && ownerless(row.holding);
    return marker ? { text: marker } : row[side] && value(row[side]);
  };
}

const thread = (side: "waiter" | "owner") =>
  ofParty(side, (party) =>
    party.threadId ? { text: threadText(party), filter: { [side]: party.threadName } } : undefined,
  );
const pool = (side: "waiter" | "owner") =>
  ofParty(side, (party) =>
    party.kind ? { text: threadText(party), filter: { [`${side}-pool`]: party.pool } } : undefined,
  );
const frame = (side: "waiter" | "owner") =>
  ofParty(
    side,
    ({ frame }) =>
      frame && { text: frameText(frame), filter: { [`${side}-in`]: methodText(frame) } },
  );

export const GROUPINGS = {
  class: {
    key: LockKey.LOCK_CLASS,
    title: "Lock class",
    value: ({ lock }) => lock && { text: lock.className, filter: { class: lock.className } },
    next: "lock",
  },
  lock: {
    key: LockKey.LOCK,
    title: "Lock",
    value: ({ lock }) =>
      lock && {
        text: lockText(lock),
        filter: { class: lock.className, lock: lock.id ? lock.id.toString(16) : undefined },
      },
    next: "waiter-line",
  },
  "waiter-line": {
    key: LockKey.WAITER_FRAME,
    title: "Waiter’s line",
    value: frame("waiter"),
    next: "waiter-pool",
  },
  "waiter-pool": {
    key: LockKey.WAITER_POOL,
    title: "Waiter’s pool",
    value: pool("waiter"),
    next: "waiter",
  },
  waiter: { key: LockKey.WAITER_THREAD, title: "Waiter", value: thread("waiter"), next: "owner" },
  "owner-line": {
    key: LockKey.OWNER_FRAME,
    title: "Owner’s line",
    value: frame("owner"),
    next: "owner-pool",
  },
  "owner-pool": {
    key: LockKey.OWNER_POOL,
    title: "Owner’s pool",
    value: pool("owner"),
    next: "owner",
  },
  owner: { key: LockKey.OWNER_THREAD, title: "Owner", value: thread("owner"), next: "waiter" },
} satisfies Record<string, Grouping>;
