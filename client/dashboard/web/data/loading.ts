// Hooks that keep a panel's data current.
import type { DescMessage, MessageInitShape, MessageShape } from "@bufbuild/protobuf";
import { createContext } from "preact";
import { useContext, useLayoutEffect, useRef, useState } from "preact/hooks";
import { call, encode, only, send, type Method } from "./proxy";
import type { Span } from "./time";

/** The moment that the page shows. Every query is repeated when it moves on. */
export const Clock = createContext<{ now: number; refresh: () => void }>({
  now: 0,
  refresh: () => undefined,
});

/** The JVM and the time that a page is about. */
export const Subject = createContext<{ daemon: string; jvm: string; span: Span }>({
  daemon: "",
  jvm: "",
  span: { from: 0, to: 0 },
});

export interface Loading<T> {
  data?: T;
  error?: string;
  /** `data` answers an earlier question. */
  pending: boolean;
}

export const messageOf = (error: unknown): string =>
  error instanceof Error ? error.message : String(error);

/** Runs `load` whenever `key` or the clock changes; with an empty key, never. */
export function useLoading<T>(key: string, load: () => Promise<T>): Loading<T> {
  const { now } = useContext(Clock);
  const question = key && `${now} ${key}`;
  const [state, setState] = useState<{ data?: T; error?: string; question?: string }>({});
  const latest = useRef(load);
  latest.current = load;
  // Before the page is painted, so that the answer is on its way meanwhile.
  useLayoutEffect(() => {
    let wanted = true;
    if (question) {
      latest.current().then(
        (data) => wanted && setState({ data, question }),
        (error: unknown) => wanted && setState({ error: messageOf(error), question }),
      );
    }
    return () => {
      wanted = false;
    };
  }, [question]);
  return question ? { ...state, pending: state.question !== question } : { pending: false };
}

/** A read about the page's JVM. Without a request, nothing is asked. */
export function useReply<I extends DescMessage, O extends DescMessage>(
  method: Method<I, O>,
  request: MessageInitShape<I> | undefined,
): Loading<MessageShape<O>> {
  const { daemon, jvm } = useContext(Subject);
  const body = request ? encode<I>(method.input, { jvm, ...request }) : "";
  return useLoading(body, async () => only(await send("call", method, body, daemon)));
}

export interface Control {
  /** Resolves to undefined if the call failed. */
  run: <I extends DescMessage, O extends DescMessage>(
    method: Method<I, O>,
    request: MessageInitShape<I>,
  ) => Promise<MessageShape<O> | undefined>;
  busy: boolean;
  done?: boolean;
  error?: string;
}

/** Makes control calls on the page's JVM, and refreshes the page after each. */
export function useControl(): Control {
  const { daemon, jvm } = useContext(Subject);
  const { refresh } = useContext(Clock);
  const [state, setState] = useState<Omit<Control, "run">>({ busy: false });
  return {
    ...state,
    run: async (method, request) => {
      setState({ busy: true });
      try {
        const reply = await call(daemon, method, { jvm, ...request });
        setState({ busy: false, done: true });
        refresh();
        return reply;
      } catch (error) {
        setState({ busy: false, error: messageOf(error) });
        return undefined;
      }
    },
  };
}
