// What the agent records, with switches. The daemon decides who may use them.
import { EventService, type EventKind } from "@api/events";
import { JvmtapService } from "@api/service";
import type { Feature } from "@api/jvm";
import { useControl, useReply, type Control } from "../data/loading";
import { sentence } from "../data/names";
import { nsOf } from "../data/time";
import { counted, duration } from "../data/units";
import { Panel, Problem } from "../parts/panel";
import { Table } from "../parts/table";

function stateOf(kind: EventKind): string {
  if (kind.unavailable) return kind.unavailable;
  const state = kind.enabled
    ? "On"
    : kind.enabledThreads
      ? `On for ${counted(kind.enabledThreads, "thread")}`
      : "Off";
  const left = kind.defaultTimeLeft ? `, ${duration(nsOf(kind.defaultTimeLeft))} left` : "";
  const callers = kind.subscriptions.map(({ caller }) => caller).join(", ");
  const why = state !== "Off" && !kind.defaultOn ? "on request" : kind.defaultSetBy + left;
  return `${state} (${why})${callers && `; wanted by ${callers}`}`;
}

function Switch({ kind, control }: { kind: EventKind; control: Control }) {
  const change = { [kind.defaultOn ? "disable" : "enable"]: [kind.name], caller: "dashboard" };
  return (
    <button
      role="switch"
      aria-label={kind.name}
      aria-checked={kind.defaultOn}
      disabled={Boolean(kind.unavailable)}
      onClick={() => void control.run(EventService.method.setEventDefaults, change)}
    />
  );
}

export function Events() {
  const reply = useReply(EventService.method.listEventKinds, {});
  const status = useReply(JvmtapService.method.getStatus, {});
  const control = useControl();
  return (
    <>
      <Panel
        title="Events"
        hint="switching needs an admin; a kind that is turned on stays on for an hour"
        from={reply}
      >
        {({ kinds }) => (
          <>
            <Problem text={control.error} />
            <Table<EventKind>
              name="kinds"
              rows={kinds.filter((kind) => !kind.isWatch)}
              length={50}
              empty="This JVM has no agent: start it with jvmtap run, or use jvmtap attach."
              columns={[
                { title: "On", cell: (kind) => <Switch kind={kind} control={control} /> },
                { title: "Kind", cell: (kind) => <code>{kind.name}</code> },
                { title: "Records", kind: "prose", cell: (kind) => kind.summary },
                { title: "Cost", kind: "prose", cell: (kind) => kind.cost },
                { title: "State", kind: "prose", cell: stateOf },
              ]}
            />
          </>
        )}
      </Panel>
      <Panel title="What this JVM does not provide" from={status}>
        {({ features }) => (
          <Table<Feature>
            name="features"
            rows={features.filter((feature) => feature.unavailable)}
            length={50}
            empty="Every feature works."
            columns={[
              { title: "Feature", cell: (feature) => sentence(feature.name) },
              { title: "Why not", kind: "prose", cell: (feature) => feature.unavailable },
            ]}
          />
        )}
      </Panel>
    </>
  );
}
