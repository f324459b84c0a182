// How G1's workers shared one pause.
import { useContext } from "preact/hooks";
import type { GcPause, GcWorker, GetGcResponse } from "@api/gc";
import { JvmtapService } from "@api/service";
import { useControl, type Loading } from "../data/loading";
import { msOf } from "../data/time";
import { clock, duration, percent, ratio } from "../data/units";
import { Empty, Panel, Problem } from "../parts/panel";
import { seriesColor, Theme } from "../parts/theme";

const PHASES: [string, (worker: GcWorker) => bigint][] = [
  ["Root scan", (worker) => worker.rootScanNs],
  ["Remembered sets", (worker) => worker.rememberedSetNs],
  ["Copy", (worker) => worker.copyNs],
  ["Waiting for the others", (worker) => worker.terminationNs],
];

const totalOf = (worker: GcWorker) => PHASES.reduce((sum, [, of]) => sum + Number(of(worker)), 0);

function Bars({ workers }: { workers: GcWorker[] }) {
  const theme = useContext(Theme);
  const longest = Math.max(...workers.map(totalOf));
  return (
    <figure class="chart">
      <ol class="bars">
        {workers.map((worker, number) => (
          <li>
            <span>Worker {number}</span>
            <div>
              {PHASES.map(([phase, of], i) => (
                <i
                  title={`${phase}: ${duration(of(worker))}`}
                  style={{
                    width: `${100 * ratio(of(worker), longest)}%`,
                    background: seriesColor(i, theme),
                  }}
                />
              ))}
            </div>
            <b>{duration(totalOf(worker))}</b>
          </li>
        ))}
      </ol>
      <figcaption>
        {PHASES.map(([phase, of], i) => (
          <span>
            <i style={{ background: seriesColor(i, theme) }} />
            {phase} <b>{duration(workers.reduce((sum, worker) => sum + of(worker), 0n))}</b>
          </span>
        ))}
      </figcaption>
    </figure>
  );
}

export function Workers({ from, pause }: { from: Loading<GetGcResponse>; pause?: GcPause }) {
  const control = useControl();
  const { workers = [], workerImbalance = 0 } = pause?.evacuation ?? {};
  const record = () =>
    void control.run(JvmtapService.method.setGcDetail, { duration: { seconds: 600n } });
  return (
    <Panel
      title="Workers in one pause"
      hint={pause && clock(msOf(pause.startTime), true)}
      tools={
        from.data?.collector === "G1" && (
          <button disabled={control.busy} onClick={record} title="Adds about 0.3 ms to each pause">
            Record for 10 min
          </button>
        )
      }
      width={5}
      from={from}
    >
      {({ collector }) => (
        <>
          <Problem text={control.error} />
          {workers.length > 0 ? (
            <>
              <p class="faint">
                The busiest worked {percent(workerImbalance)} longer than the mean.
              </p>
              <Bars workers={workers} />
            </>
          ) : (
            <Empty>
              {collector !== "G1"
                ? "Only G1 reports its workers’ times: -XX:+UseG1GC."
                : control.done
                  ? "Recording. The next young pause will appear here."
                  : "Workers’ times were not recorded. The button above, or jvmtap gc --detail 10m, records them for later young pauses."}
            </Empty>
          )}
        </>
      )}
    </Panel>
  );
}
