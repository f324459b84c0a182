// A daemon of the test's own, with real JVMs and a dashboard. Paths are those of Bazel's runfiles.
import { execFileSync, spawn, type ChildProcessWithoutNullStreams } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

export const PATIENCE_MS = 90_000;

export async function eventually(what: string, holds: () => unknown): Promise<void> {
  const end = Date.now() + PATIENCE_MS;
  while (!(await holds())) {
    if (Date.now() > end) throw new Error(`gave up waiting for ${what}`);
    await sleep(100);
  }
}

export class Child {
  readonly process: ChildProcessWithoutNullStreams;
  output = "";

  constructor(program: string, args: string[]) {
    this.process = spawn(program, args);
    for (const stream of [this.process.stdout, this.process.stderr])
      stream.on("data", (text: Buffer) => (this.output += text.toString()));
  }

  async said(text: string): Promise<this> {
    await eventually(text, () => {
      if (this.process.exitCode !== null) throw new Error(`it has exited: ${this.output}`);
      return this.output.includes(text);
    });
    return this;
  }

  async finish(): Promise<void> {
    this.process.stdin.end();
    await once(this.process, "exit");
  }
}

const JVMTAP = resolve("prefix/bin/jvmtap");
const JDK = process.env.JVMTAP_JDKS?.split("=").at(-1) ?? "";

export class Rig {
  readonly dir = mkdtempSync("/tmp/jvmtap-test-");
  private readonly children: Child[] = [];

  private start(program: string, args: string[]): Child {
    const child = new Child(program, args);
    this.children.push(child);
    return child;
  }

  /** `dir` is under the rig's. */
  daemon(dir: string, flags: string[] = []): Promise<Child> {
    const args = ["--dir", this.dir + dir, "--discover", "none", ...flags];
    return this.start(resolve("prefix/bin/jvmtapd"), args).said("serving agents");
  }

  /** Starts the Troubled workload on the newest JDK. */
  java(agentOptions: string, faults: string[] = [], flags: string[] = []): Promise<Child> {
    const agent = `-agentpath:${resolve("prefix/lib/libjvmtap.so")}=dir=${this.dir},${agentOptions}`;
    const main = ["-cp", "test/workloads/workloads.jar", "Troubled"];
    return this.start(`${JDK}/bin/java`, [agent, "-Xmx64m", ...flags, ...main, ...faults]).said(
      "planted",
    );
  }

  dashboard(servers: string[]): Promise<Child> {
    const args = [...servers.flatMap((server) => ["--server", server]), "dashboard", "--port", "0"];
    return this.start(JVMTAP, args).said("Ctrl-C");
  }

  cli(...args: string[]): string {
    return execFileSync(JVMTAP, ["--dir", this.dir, ...args], { encoding: "utf8", stdio: "pipe" });
  }

  stop(): void {
    for (const child of this.children) child.process.kill("SIGKILL");
    rmSync(this.dir, { recursive: true, maxRetries: 10 });
  }
}

/** The address that has not been used yet. */
export const addressOf = (dashboard: Child): URL =>
  new URL(dashboard.output.match(/http:\S+/g)?.at(-1) ?? "");
