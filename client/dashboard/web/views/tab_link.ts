import { useContext } from "preact/hooks";
import { Subject } from "../data/loading";
import { linkToPage, type View } from "../data/view";

/** Makes links to other pages about the same JVM. */
export function useTabLink(): (page: View) => string {
  const { daemon, jvm } = useContext(Subject);
  return (page) => linkToPage({ daemon, jvm, ...page });
}
