// Each deadlock as a ring of threads, whose arrows lead from a waiter to the holder of its lock.
import { JvmtapService } from "@api/service";
import type { Deadlock } from "@api/threads";
import { useReply } from "../data/loading";
import { lockText, splitPackage, threadText } from "../data/names";
import { counted, duration } from "../data/units";
import { Code, StackLines } from "../parts/code";
import { missingNotes, Notes, Panel } from "../parts/panel";

const RADIUS = 72;
const NODE = 15;

const clipped = (text: string) => (text.length > 26 ? `${text.slice(0, 25)}…` : text);

function Ring({ links }: Pick<Deadlock, "links">) {
  const radius = Math.max(RADIUS, 10 * links.length);
  const step = (2 * Math.PI) / links.length;
  const gap = (NODE + 6) / radius;
  const at = (angle: number, r = radius) => ({ x: r * Math.sin(angle), y: -r * Math.cos(angle) });
  const outside = (angle: number, distance: number) => {
    const { x, y } = at(angle, radius + distance);
    return { x, y, "text-anchor": Math.abs(x) < 1 ? "middle" : x > 0 ? "start" : "end" };
  };
  const [width, height] = [2 * radius + 380, 2 * radius + 80];
  return (
    <svg
      class="ring"
      viewBox={`${-width / 2} ${-height / 2} ${width} ${height}`}
      role="img"
      aria-label={`A cycle of ${counted(links.length, "thread")}`}
    >
      <marker
        id="arrow"
        viewBox="0 0 8 8"
        refX="6"
        refY="4"
        markerWidth="6"
        markerHeight="6"
        orient="auto"
      >
        <polygon points="0,0 8,4 0,8" />
      </marker>
      {links.map(({ waiter, lock }, i) => {
        const [from, to, centre] = [at(i * step + gap), at((i + 1) * step - gap), at(i * step)];
        const large = Number(step - 2 * gap > Math.PI);
        return (
          <g>
            <path
              d={`M${from.x} ${from.y}A${radius} ${radius} 0 ${large} 1 ${to.x} ${to.y}`}
              marker-end="url(#arrow)"
            />
            <circle cx={centre.x} cy={centre.y} r={NODE} />
            <text {...centre} text-anchor="middle">
              {i + 1}
            </text>
            <text {...outside(i * step, NODE + 12)}>{clipped(threadText(waiter))}</text>
            <text {...outside((i + 0.5) * step, 14)} class="lock">
              {lock && clipped(splitPackage(lock.className)[1])}
            </text>
          </g>
        );
      })}
    </svg>
  );
}

export function Deadlocks() {
  const reply = useReply(JvmtapService.method.listDeadlocks, { pageSize: 20 });
  if (!reply.data?.deadlocks.length) return null;
  return (
    <Panel
      title="Deadlocks"
      hint="as last reported; an arrow leads to the thread that holds the lock"
      from={reply}
    >
      {({ deadlocks, missing, nextPageToken }) => (
        <>
          {deadlocks.map(({ links }) => (
            <div class="pair deadlock">
              <Ring links={links} />
              <ol>
                {links.map(({ waiter, lock, waitNs }, i) => (
                  <li>
                    <details>
                      <summary>
                        <b>{threadText(waiter)}</b> has waited {duration(waitNs)} for{" "}
                        <b>{threadText(links[(i + 1) % links.length]?.waiter)}</b> to release
                        <Code name={lock ? lockText(lock) : ""} />
                      </summary>
                      <StackLines stack={waiter?.stack} />
                    </details>
                  </li>
                ))}
              </ol>
            </div>
          ))}
          <Notes
            notes={[
              ...missingNotes(missing),
              nextPageToken && "There are more: see jvmtap deadlocks.",
            ]}
          />
        </>
      )}
    </Panel>
  );
}
