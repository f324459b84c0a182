// A flame graph, root on top. The library draws; zoom and search work on the packed tree, so that
// the cost of drawing does not grow with the number of stacks.
import flamegraph from "d3-flame-graph";
import { select, selection } from "d3-selection";
import { useContext, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { familyOf, FlameTree, type Box, type PackedTree } from "../data/flame_tree";
import { splitPackage } from "../data/names";
import { percent, ratio } from "../data/units";
import { currentView, go, type View } from "../data/view";
import { Code } from "./code";
import { useHeld } from "./held";
import { useWidth } from "./size";
import { Theme } from "./theme";

const ROW = 20;
const NARROWEST_PIXELS = 2;
const HUES = { warm: 4, cool: 192 };

// The library animates each box even when told to take no time. That is much of the cost of
// drawing, and a flicker at each refresh, so a transition is made the selection itself.
for (const method of ["transition", "duration", "delay", "ease"])
  (selection.prototype as Record<string, unknown>)[method] = function (this: unknown) {
    return this;
  };

interface FlameProps {
  /** The key of its zoom in the view. Search and condensing are under "find" and "frames". */
  name: string;
  packed: PackedTree;
  hues: keyof typeof HUES;
  format: (weight: number) => string;
  /** What else changes with a zoom to this frame, or back to the root. */
  onZoom?: (frame?: string) => View;
}

const depthOf = (box: Box): number => 1 + Math.max(0, ...box.children.map(depthOf));
const flatten = (box: Box): Box[] => [box, ...box.children.flatMap(flatten)];
const boxOf = (element: Element): Box => select<Element, { data: Box }>(element).datum().data;

function labelOf({ name, run }: Box, figure: string): string {
  if (run.length === 0) return name;
  return `${splitPackage(name)[1]}${run.length > 1 ? `  +${run.length - 1}` : ""}  (${figure})`;
}

function neighbour(box: Box, key: string): Box | undefined {
  const under = (parent?: Box) => parent?.children.filter(({ run }) => run.length > 0) ?? [];
  const siblings = under(box.parent);
  if (key === "ArrowUp") return box.parent;
  if (key === "ArrowDown") return under(box).sort((a, b) => b.value - a.value)[0];
  return siblings[siblings.indexOf(box) + (key === "ArrowLeft" ? -1 : 1)];
}

export function Flame({ name, packed, hues, format, onZoom }: FlameProps) {
  const { [name]: zoom = "", find = "", frames } = currentView();
  const dark = useContext(Theme) === "dark";
  const element = useRef<HTMLDivElement>(null);
  const width = useWidth(element);
  const [pointed, setPointed] = useState<number>();
  const [held, onMouseDown] = useHeld(packed);
  const tree = useMemo(() => new FlameTree(held), [held]);
  const focus = useMemo(() => tree.find(zoom), [tree, zoom]);
  const matches = useMemo(() => (find ? tree.search(find) : undefined), [tree, find]);
  const root = useMemo(
    () => tree.boxes(focus, NARROWEST_PIXELS / width, !frames),
    [tree, focus, width, frames],
  );

  useLayoutEffect(() => {
    if (!element.current || width === 0) return;
    const colorOf = (box: Box) => {
      if (matches && box.run.some(matches.has)) return "hsl(300 75% 76%)";
      if (matches || box.node < focus || box.node === 0 || box.name.startsWith("["))
        return `hsl(220 9% ${dark ? 60 : 86}%)`;
      const key = familyOf(box.name) || box.name.replace(/[.$].*/, "");
      const hash = Array.from(key).reduce(
        (sum, letter) => (sum * 31 + letter.charCodeAt(0)) % 997,
        0,
      );
      return `hsl(${HUES[hues] + (hash % 48)} ${dark ? "64% 68%" : "82% 78%"})`;
    };
    const graph = flamegraph<Box>()
      .width(width)
      .height(ROW * depthOf(root))
      .cellHeight(ROW)
      .inverted(true)
      .getName(({ data }) => labelOf(data, format(tree.value(data.node))))
      .label(({ data }) => data.name)
      .setColorMapper(({ data }) => colorOf(data));
    element.current.replaceChildren();
    select(element.current).datum(root).call(graph);
    // Labels without room are hidden, but their frames would still be laid out.
    for (const label of element.current.querySelectorAll<HTMLElement>("foreignObject > div"))
      if (label.style.display === "none") label.parentElement?.remove();
  }, [tree, root, width, matches, dark, hues, focus, format]);

  const current = flatten(root).find((box) => box.node === (pointed ?? focus)) ?? root;
  useLayoutEffect(() => {
    for (const frame of element.current?.querySelectorAll("g") ?? [])
      frame.classList.toggle("pointed", pointed !== undefined && boxOf(frame) === current);
  });

  const zoomTo = ({ node }: Box) =>
    go({ [name]: tree.idOf(node), ...onZoom?.(node === 0 ? undefined : tree.name(node)) });
  const under = (event: Event, act: (box: Box) => void) => {
    event.stopPropagation();
    const frame = (event.target as Element).closest("g");
    if (frame) act(boxOf(frame));
  };
  const onKey = (event: KeyboardEvent) => {
    if (event.key === "Enter") zoomTo(current);
    else if (event.key === "Escape") zoomTo(root);
    else if (!event.key.startsWith("Arrow")) return;
    else setPointed((neighbour(current, event.key) ?? current).node);
    event.preventDefault();
  };
  const share = (weight: number) => `${format(weight)} · ${percent(ratio(weight, tree.value(0)))}`;
  return (
    <div class="flame">
      <p aria-live="polite">
        <Code name={current.name} />
        <b>{share(tree.value(current.node))}</b>
        {matches && <mark>found: {share(matches.weight)}</mark>}
        {focus > 0 && <button onClick={() => zoomTo(root)}>Reset zoom</button>}
      </p>
      <div
        ref={element}
        tabIndex={0}
        role="application"
        aria-label="Flame graph. Arrow keys move, Enter zooms in and Escape zooms out."
        onMouseDown={onMouseDown}
        onClickCapture={(event) => under(event, zoomTo)}
        onMouseOver={(event) => under(event, (box) => setPointed(box.node))}
        onMouseLeave={() => setPointed(undefined)}
        onKeyDown={onKey}
      />
    </div>
  );
}
