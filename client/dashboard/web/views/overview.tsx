// One JVM at a glance: findings, then charts.
import { useContext } from "preact/hooks";
import { EndingKind, FindingKind, type Finding } from "@api/diagnose";
import { JvmtapService } from "@api/service";
import { Subject, useReply } from "../data/loading";
import { rangeOf } from "../data/time";
import { counted } from "../data/units";
import { missingNotes, Notes, Panel } from "../parts/panel";
import { CHARTS, SeriesPanel } from "./series";
import { isFrozen, severityTone } from "./state";
import { useTabLink } from "./tab_link";

function pageOf(kind: FindingKind): { tab: string; scope?: string; match?: string } {
  switch (kind) {
    case FindingKind.DEADLOCK:
    case FindingKind.HOT_LOCK:
    case FindingKind.PINNED_THREADS:
      return { tab: "locks" };
    case FindingKind.STARVED_POOL:
      return { tab: "locks", scope: "other" };
    case FindingKind.GC_OVERHEAD:
    case FindingKind.PREMATURE_PROMOTION:
    case FindingKind.EVACUATION_FAILURE:
    case FindingKind.HUMONGOUS_CHURN:
    case FindingKind.UNBALANCED_WORKERS:
    case FindingKind.ALLOCATION_STALLS:
      return { tab: "gc" };
    case FindingKind.SLOW_SAFEPOINTS:
      return { tab: "safepoints" };
    case FindingKind.CPU_THROTTLING:
      return { tab: "counters", match: "cgroup" };
    case FindingKind.FROZEN:
      return { tab: "counters", match: "process" };
    default:
      return { tab: "memory" };
  }
}

function FindingCard({ finding }: { finding: Finding }) {
  const link = useTabLink();
  return (
    <article class={`finding ${severityTone(finding.severity)}`}>
      <h3>
        <a href={link(pageOf(finding.kind))}>{finding.title}</a> <span>{finding.cost}</span>
      </h3>
      <div class="pair">
        <ul>
          {finding.evidence.map((line) => (
            <li>{line}</li>
          ))}
        </ul>
        <p>
          {finding.advice} <code>{finding.command}</code>
        </p>
      </div>
    </article>
  );
}

export function Overview() {
  const reply = useReply(JvmtapService.method.diagnose, {
    range: rangeOf(useContext(Subject).span),
  });
  return (
    <>
      <Panel title="Findings" from={reply}>
        {({ jvm, findings, notChecked, ending }) => (
          <>
            {jvm && isFrozen(jvm) && (
              <article class="finding bad">
                <h3>The JVM is standing still</h3>
                <p>The figures below end where it stopped.</p>
              </article>
            )}
            {ending && (
              <article class={`finding ${ending.kind === EndingKind.EXIT ? "" : "bad"}`}>
                <h3>How it ended</h3>
                <p>{ending.text}</p>
              </article>
            )}
            {findings.map((finding) => (
              <FindingCard finding={finding} />
            ))}
            {findings.length === 0 && (
              <article class={`finding ${ending || (jvm && isFrozen(jvm)) ? "faint" : "good"}`}>
                <h3>No findings in this range</h3>
              </article>
            )}
            <details class="unchecked">
              <summary>{counted(notChecked.length, "thing")} not checked</summary>
              <Notes notes={missingNotes(notChecked)} />
            </details>
          </>
        )}
      </Panel>
      {Object.values(CHARTS).map((chart) => (
        <SeriesPanel {...chart} width={4} height={150} />
      ))}
    </>
  );
}
