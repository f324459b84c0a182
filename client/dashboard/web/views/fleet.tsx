// All JVMs of all daemons, those that hurt most first.
import { useEffect, useState } from "preact/hooks";
import type { DiagnoseResponse, Vitals } from "@api/diagnose";
import type { Jvm } from "@api/jvm";
import { JvmtapService } from "@api/service";
import { useLoading } from "../data/loading";
import { call, encode, send } from "../data/proxy";
import { hasEnded, lengthOf } from "../data/time";
import { bytes, count, counted, percent, ratio } from "../data/units";
import { currentView, linkTo, linkToPage } from "../data/view";
import { Check, Choice, Search } from "../parts/inputs";
import { Panel, Stats, type Stat } from "../parts/panel";
import { figure, Table, withBar, type Column } from "../parts/table";
import { isFrozen, labelsOf, severityTone, StateBadge } from "./state";

interface Member extends Pick<DiagnoseResponse, "findings" | "vitals" | "ending"> {
  daemon: string;
  jvm: Jvm;
}

interface Survey {
  members: Member[];
  daemons: { daemon: string; error?: string }[];
  /** Daemons were given only a moment to answer. */
  hasty: boolean;
}

async function survey(lastSeconds: number, hasty: boolean): Promise<Survey> {
  const method = JvmtapService.method.listDiagnoses;
  const daemons = await send(
    hasty ? "glance" : "survey",
    method,
    encode(method.input, { lastSeconds }),
  );
  // Several addresses may lead to one JVM.
  const members = new Map<string, Member>();
  for (const { daemon, reply } of daemons) {
    for (let page = reply; page;) {
      for (const { jvm, ...rest } of page.diagnoses)
        if (jvm) members.set(jvm.id, { ...rest, daemon, jvm });
      const pageToken = page.nextPageToken;
      page = pageToken ? await call(daemon, method, { lastSeconds, pageToken }) : undefined;
    }
  }
  return { members: [...members.values()], daemons, hasty };
}

const shareOf = (used?: bigint, most?: bigint) =>
  used !== undefined && most ? ratio(used, most) : undefined;
const heapShare = (vitals?: Vitals) => shareOf(vitals?.heapUsedBytes, vitals?.heapMaxBytes);
const limitShare = (vitals?: Vitals) => shareOf(vitals?.memoryUsedBytes, vitals?.memoryLimitBytes);

/** Frozen JVMs, then those with findings by severity, then the rest by time lost. Ended ones follow. */
function hurt({ jvm, findings, vitals }: Member): number {
  const lost = (vitals?.stoppedShare ?? 0) + (vitals?.lockWaiters ?? 0) / 10;
  const own = findings[0] ? 1 + findings[0].severity : lost / (1 + lost);
  return own + (isFrozen(jvm) ? 3 : hasEnded(jvm) ? -3 : 0);
}

function gauge(
  title: string,
  help: string,
  of: (vitals?: Vitals) => number | undefined,
  format: (value: number) => string,
  warn: number,
  full: number,
): Column<Member> {
  const value = (member: Member) => of(member.vitals);
  const column = withBar(
    figure(title, value, format),
    (member) => (value(member) ?? 0) / full,
    (member) => ((value(member) ?? 0) >= warn ? "bad" : undefined),
  );
  return { ...column, help };
}

// The fleet's figures are of the latest time, so a fixed range would not show what they tell of.
const pageOf = ({ daemon, jvm }: Member) =>
  linkToPage({ daemon, jvm: jvm.id, from: undefined, to: undefined });

const COLUMNS: Column<Member>[] = [
  {
    title: "JVM",
    kind: "wide",
    order: ({ jvm }) => jvm.name,
    cell: (member) => (
      <>
        {/* With a key, a refresh that reorders the rows cannot redirect a click in progress. */}
        <a
          key={member.jvm.id}
          class="strong"
          href={pageOf(member)}
          title={`pid ${member.jvm.pid} at ${member.daemon}`}
        >
          {member.jvm.name}
        </a>
        <small>
          pid {member.jvm.hostPid || member.jvm.pid}
          {labelsOf(member.jvm).map((label) => (
            <a class="label" href={linkTo({ match: label })}>
              {label}
            </a>
          ))}
        </small>
      </>
    ),
  },
  { title: "State", order: ({ jvm }) => jvm.state, cell: ({ jvm }) => <StateBadge jvm={jvm} /> },
  {
    title: "Findings",
    kind: "wide",
    order: ({ findings }) => findings[0]?.severity,
    cell: ({ findings: [worst, ...others], ending }) =>
      worst ? (
        <>
          <span class={severityTone(worst.severity)} title={worst.title}>
            {worst.title}
          </span>
          <small>{others.length > 0 ? `and ${count(others.length)} more` : worst.cost}</small>
        </>
      ) : (
        <span class="faint">{ending?.text ?? "None"}</span>
      ),
  },
  gauge(
    "Paused",
    "The share of time for which all threads were stopped",
    (vitals) => vitals?.stoppedShare,
    percent,
    0.05,
    0.2,
  ),
  gauge(
    "Lock waiters",
    "The mean number of threads that waited for a lock",
    (vitals) => vitals?.lockWaiters,
    count,
    1,
    4,
  ),
  gauge("Heap", "In use, as a share of its maximum", heapShare, percent, 0.9, 1),
  {
    ...figure(
      "Headroom",
      ({ vitals }) =>
        vitals?.memoryLimitBytes &&
        vitals.memoryUsedBytes &&
        vitals.memoryUsedBytes - vitals.memoryLimitBytes,
      () => "",
    ),
    help: "Memory left under the cgroup’s limit, if there is one",
    cell: ({ vitals }) =>
      vitals?.memoryLimitBytes && vitals.memoryUsedBytes ? (
        <span class={(limitShare(vitals) ?? 0) >= 0.9 ? "bad" : undefined}>
          {bytes(vitals.memoryLimitBytes - vitals.memoryUsedBytes)}
        </span>
      ) : (
        <span class="faint">–</span>
      ),
  },
  figure("Resident", ({ vitals }) => vitals?.residentBytes, bytes),
  figure("Cores", ({ vitals }) => vitals?.cpuCores, count),
];

/** A word with "=" must be one of the labels; any other may occur anywhere. */
function matches({ jvm, daemon }: Member, words: string[]): boolean {
  const labels = labelsOf(jvm);
  const text = [jvm.name, jvm.pid, daemon, ...labels].join(" ").toLowerCase();
  if (labels.includes(words.join(" "))) return true;
  return words.every((word) =>
    word.includes("=") ? labels.includes(word) : text.includes(word.toLowerCase()),
  );
}

function groupOf(key: string): ((member: Member) => string) | undefined {
  if (key === "name") return ({ jvm }) => jvm.name;
  if (key === "daemon") return ({ daemon }) => daemon;
  const label = /^label:(.*)$/s.exec(key)?.[1];
  if (label === undefined) return undefined;
  return ({ jvm }) => labelsOf(jvm).find((pair) => pair.startsWith(`${label}=`)) ?? `no ${label}`;
}

function stats({ members, daemons, hasty }: Survey): Stat[] {
  const tally = (label: string, tone: Stat["tone"], test: (member: Member) => boolean): Stat => {
    const found = members.filter(test).length;
    return { label, value: count(found), tone: found > 0 ? tone : undefined };
  };
  const silent = daemons.filter(({ error }) => error !== undefined).length;
  return [
    tally("Live JVMs", undefined, ({ jvm }) => !hasEnded(jvm)),
    tally("With findings", "warn", ({ jvm, findings }) => !hasEnded(jvm) && findings.length > 0),
    tally("Frozen", "bad", ({ jvm }) => isFrozen(jvm)),
    tally("Ended", undefined, ({ jvm }) => hasEnded(jvm)),
    {
      label: hasty && silent > 0 ? "Daemons yet to answer" : "Unreachable daemons",
      value: count(silent),
      detail: `of ${count(daemons.length)}`,
      tone: silent > 0 ? "bad" : undefined,
    },
  ];
}

export function Fleet() {
  const view = currentView();
  const seconds = lengthOf(view) / 1000;
  const [hasty, setHasty] = useState(true);
  const fleet = useLoading(`${seconds} ${String(hasty)}`, () => survey(seconds, hasty));
  const { members = [], daemons = [] } = fleet.data ?? {};
  const silent = daemons.filter(({ error }) => error !== undefined);
  useEffect(() => {
    if (silent.length > 0) setHasty(false);
  }, [silent.length]);
  const words = (view.match ?? "").split(" ");
  const rows = members
    .filter((member) => matches(member, words) && !(view.live && hasEnded(member.jvm)))
    .sort((a, b) => hurt(b) - hurt(a));
  const labelKeys = [...new Set(members.flatMap(({ jvm }) => Object.keys(jvm.labels)))].sort();
  return (
    <>
      {fleet.data && <Stats stats={stats(fleet.data)} />}
      {silent.length > 0 && !fleet.data?.hasty && (
        <Panel title="Unreachable daemons" hint="their JVMs are not listed" from={fleet}>
          {() => (
            <Table
              name="daemons"
              rows={silent}
              length={3}
              empty=""
              columns={[
                { title: "Daemon", cell: ({ daemon }) => <span class="badge bad">{daemon}</span> },
                { title: "Why", kind: "prose", cell: ({ error }) => error },
              ]}
            />
          )}
        </Panel>
      )}
      <div class="toolbar">
        <Search name="match" label="Filter by name or key=value" />
        <Choice
          name="group"
          label="Group by"
          options={[
            ["", "nothing"],
            ["name", "name"],
            ["daemon", "daemon"],
            ...labelKeys.map((key) => [`label:${key}`, `label ${key}`] as const),
          ]}
        />
        <Check name="live" label="Hide ended JVMs" />
      </div>
      <Panel
        title="JVMs"
        hint={`${counted(rows.length, "JVM")}${view["jvms.sort"] ? "" : ", worst first"}`}
        from={fleet}
      >
        {() => (
          <Table
            name="jvms"
            rows={rows}
            columns={COLUMNS}
            length={60}
            group={groupOf(view.group ?? "")}
            empty={
              members.length > 0
                ? "No JVM passes the filter."
                : "No daemon has reported a JVM. Start one with jvmtap run -- java …"
            }
          />
        )}
      </Panel>
    </>
  );
}
