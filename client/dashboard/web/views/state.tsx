// A JVM's state, which must be plain to see wherever its name is.
import { JvmState, type Jvm } from "@api/jvm";
import { nsOf } from "../data/time";
import { duration } from "../data/units";

export const isFrozen = (jvm: Jvm): boolean =>
  jvm.state === JvmState.SILENT || jvm.state === JvmState.PAUSED;

export function StateBadge({ jvm }: { jvm: Jvm }) {
  const age = duration(Math.round(nsOf(jvm.dataAge) / 1e9) * 1e9);
  switch (jvm.state) {
    case JvmState.SILENT:
      return (
        <span class="badge bad" title="Nothing arrives: it is stopped or starved">
          Frozen for {age}
        </span>
      );
    case JvmState.PAUSED:
      return <span class="badge bad">In a pause for {duration(nsOf(jvm.pausedFor))}</span>;
    case JvmState.VANISHED:
      return (
        <span class="badge warn" title="It ended without notice">
          Vanished {age} ago
        </span>
      );
    case JvmState.EXITED:
      return <span class="badge">Exited {age} ago</span>;
    case JvmState.RECORDED:
      return <span class="badge">From a bundle</span>;
    default:
      return <span class="badge good">Running</span>;
  }
}

export const labelsOf = (jvm: Jvm): string[] =>
  Object.entries(jvm.labels)
    .map(([key, value]) => `${key}=${value}`)
    .sort();

export const severityTone = (severity: number): "bad" | "warn" =>
  severity >= 0.25 ? "bad" : "warn";
