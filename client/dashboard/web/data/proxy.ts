// Calls to the daemons, through the jvmtap process that serves the page.
import { create, fromJson, toJsonString } from "@bufbuild/protobuf";
import type { DescMessage, DescMethod, JsonValue } from "@bufbuild/protobuf";
import type { MessageInitShape, MessageShape } from "@bufbuild/protobuf";
import { amend, currentView } from "./view";

export type Method<I extends DescMessage, O extends DescMessage> = DescMethod & {
  input: I;
  output: O;
};

/** One daemon's reply, or why there is none. */
export interface Answer<T> {
  daemon: string;
  reply?: T;
  error?: string;
}

// Not a cookie, which the browser would also send to other users' servers on other local ports.
const KEY = "jvmtap-key";
export const LOCKED_OUT = "jvmtap-locked-out";

let inFlight = 0;
export const isBusy = (): boolean => inFlight > 0;

/** Trades a one-time token in the address for this browser's key. Tells whether there is a key. */
export async function signIn(token = currentView().token): Promise<boolean> {
  if (token) {
    const headers = { Authorization: `Bearer ${encodeURIComponent(token)}` };
    const response = await fetch("/session", { method: "POST", headers });
    if (response.ok) localStorage.setItem(KEY, await response.text());
    amend({ token: undefined });
  }
  return localStorage.getItem(KEY) !== null;
}

export async function post<T>(path: string, body: string, daemon = ""): Promise<Answer<T>[]> {
  const key = localStorage.getItem(KEY);
  const headers = {
    Authorization: `Bearer ${key ?? ""}`,
    "Jvmtap-Daemon": String.fromCharCode(...new TextEncoder().encode(daemon)),
  };
  inFlight++;
  try {
    const response = await fetch(path, { method: "POST", headers, body }).catch(() => {
      throw new Error("jvmtap dashboard does not answer: has it been stopped?");
    });
    if (response.status === 401 && key === localStorage.getItem(KEY)) {
      localStorage.removeItem(KEY);
      dispatchEvent(new Event(LOCKED_OUT));
    }
    if (!response.ok) throw new Error(await response.text());
    return (await response.json()) as Answer<T>[];
  } finally {
    inFlight--;
  }
}

export function only<T>([answer]: Answer<T>[]): T {
  if (answer?.reply === undefined) throw new Error(answer?.error);
  return answer.reply;
}

export function encode<I extends DescMessage>(type: I, request: MessageInitShape<I>): string {
  return toJsonString(type, create(type, request));
}

export async function send<I extends DescMessage, O extends DescMessage>(
  verb: "call" | "survey" | "glance",
  method: Method<I, O>,
  body: string,
  daemon?: string,
): Promise<Answer<MessageShape<O>>[]> {
  const path = `/${verb}/${method.parent.typeName}.${method.name}`;
  const output: O = method.output;
  return (await post<JsonValue>(path, body, daemon)).map(({ reply, ...rest }) => ({
    ...rest,
    reply: reply === undefined ? undefined : fromJson(output, reply, { ignoreUnknownFields: true }),
  }));
}

export async function call<I extends DescMessage, O extends DescMessage>(
  daemon: string,
  method: Method<I, O>,
  request: MessageInitShape<I>,
): Promise<MessageShape<O>> {
  return only(await send("call", method, encode<I>(method.input, request), daemon));
}
