// The whole view is a set of named strings in the address's fragment, so that a link reproduces it.
import { useEffect, useState } from "preact/hooks";

export type View = Readonly<Partial<Record<string, string>>>;

/** What stays when the user moves to another page. */
const LASTING = ["last", "from", "to", "refresh"];

export function currentView(): View {
  return Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
}

function toLink(view: View): string {
  const pairs = Object.entries(view).filter((pair): pair is [string, string] => Boolean(pair[1]));
  return `#${new URLSearchParams(pairs).toString()}`;
}

/** The link to this view with some changes. An empty or undefined value removes its key. */
export function linkTo(changes: View): string {
  return toLink({ ...currentView(), ...changes });
}

/** The link to another page over the same time. */
export function linkToPage(page: View): string {
  const view = currentView();
  return toLink({ ...Object.fromEntries(LASTING.map((key) => [key, view[key]])), ...page });
}

export function go(changes: View): void {
  location.hash = linkTo(changes);
}

/** As `go`, but without a step in the browser's history, as suits typing. */
export function amend(changes: View): void {
  history.replaceState(null, "", linkTo(changes));
  dispatchEvent(new HashChangeEvent("hashchange"));
}

export function useView(): View {
  const [hash, setHash] = useState(location.hash);
  useEffect(() => {
    const update = () => setHash(location.hash);
    addEventListener("hashchange", update);
    update();
    return () => removeEventListener("hashchange", update);
  }, [hash]);
  return currentView();
}
