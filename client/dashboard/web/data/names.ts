// How frames, threads and locks are written.
import { ThreadKind, type Frame, type Lock, type Party } from "@api/threads";

export const methodText = (frame: Frame): string => `${frame.className}.${frame.method}`;
export const frameText = (frame: Frame): string =>
  methodText(frame) + (frame.line ? `:${frame.line}` : "");

export const lockText = (lock: Lock): string =>
  lock.className + (lock.id ? `@${lock.id.toString(16)}` : "");

export function threadText(party?: Party): string {
  const name = party?.threadName || party?.pool || (party?.threadId ? `#${party.threadId}` : "");
  if (party?.kind === ThreadKind.PINNED) return `${name} (pinned)`;
  return party?.kind === ThreadKind.VIRTUAL ? `${name} (virtual)` : name;
}

/** "java.util.Map.get:3" gives "java.util." and "Map.get:3". */
export function splitPackage(name: string): [prefix: string, rest: string] {
  const prefix = /^(?:[a-z][a-z\d_]*\.)+(?=[A-Z$])/.exec(name)?.[0] ?? "";
  return [prefix, name.slice(prefix.length)];
}

/** The shell-style pattern that matches just this text. */
export const exactly = (text: string): string => text.replace(/[*?[\\]/g, "\\$&");

/** "lock_waits" gives "Lock waits". */
export const sentence = (name: string): string =>
  name.charAt(0).toUpperCase() + name.slice(1).replaceAll("_", " ");
