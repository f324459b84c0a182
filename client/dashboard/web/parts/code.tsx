// Names from the JVM's code.
import type { Stack } from "@api/threads";
import { frameText, splitPackage } from "../data/names";

/** Where room is short, the package gives way first. */
export function Code({ name }: { name: string }) {
  const [prefix, rest] = splitPackage(name);
  return (
    <code class="name" title={name}>
      <span class="package">{prefix}</span>
      <span>{rest}</span>
    </code>
  );
}

function Lines({ lines }: { lines: string[] }) {
  return (
    <ol class="stack" tabIndex={0}>
      {lines.map((line) => (
        <li>
          <Code name={line} />
        </li>
      ))}
    </ol>
  );
}

export function StackLines({ stack }: { stack?: Stack }) {
  if (!stack?.frames.length) return <p class="faint">The stack is unknown.</p>;
  return (
    <Lines lines={[...stack.frames.map(frameText), ...(stack.truncated ? ["[truncated]"] : [])]} />
  );
}

/** One line of a stack, which opens to show all. */
export function Expandable({ lines, shown = "[other]" }: { lines: string[]; shown?: string }) {
  return (
    <details key={lines.join()} class="expandable">
      <summary>
        <Code name={shown} />
      </summary>
      <Lines lines={lines} />
    </details>
  );
}
