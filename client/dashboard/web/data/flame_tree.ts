// The tree of the stacks that client/dashboard/flame_tree.h packs, and the part that is drawn.
import { splitPackage } from "./names";

export interface PackedTree {
  names: string[];
  /** For each: its weight, the frames it shares with the last, how many follow, and their names. */
  stacks: number[];
}

/** One drawn box. */
export interface Box {
  /** The nodes that it stands for, each a child of the last; none for its parent's narrow rest. */
  run: number[];
  /** The innermost of them, or its parent's. */
  node: number;
  name: string;
  value: number;
  children: Box[];
  parent?: Box;
}

const MAX_BOXES = 1200;
const REST = "[narrow frames: click to zoom]";

function mix(hash: number, value: number): number {
  const product = Math.imul(hash ^ value, 0x9e3779b1);
  return (product ^ (product >>> 15)) >>> 0;
}

/** Such as "org.apache"; empty in the default package. */
export const familyOf = (name: string): string => splitPackage(name)[0].split(".", 2).join(".");

/** For each node in preorder: its name, the first node past its subtree, and its weight. */
function unpack({ names: { length: root }, stacks }: PackedTree) {
  const room = stacks.length + 1;
  const [names, ends] = [new Int32Array(room), new Int32Array(room)];
  const weights = new Float64Array(room);
  names[0] = root;
  const open = [0];
  let count = 1;
  let total = 0;
  // An open node holds the total of the stacks before it.
  const closeTo = (depth: number) => {
    while (open.length > depth) {
      const node = open.pop() ?? 0;
      ends[node] = count;
      weights[node] = total - (weights[node] ?? 0);
    }
  };
  for (let at = 0; at < stacks.length;) {
    const weight = stacks[at++] ?? 0;
    closeTo(1 + (stacks[at++] ?? 0));
    for (let left = stacks[at++] ?? 0; left > 0; left--) {
      names[count] = stacks[at++] ?? 0;
      weights[count] = total;
      open.push(count++);
    }
    total += weight;
  }
  closeTo(0);
  return { names, ends, weights };
}

export class FlameTree {
  private readonly names: string[];
  private readonly nameHashes: number[];
  private readonly families: string[];
  private readonly nodes: ReturnType<typeof unpack>;

  constructor(packed: PackedTree) {
    this.names = [...packed.names, "all"];
    this.nameHashes = this.names.map((name) => {
      let hash = 1;
      for (let i = 0; i < name.length; i++) hash = mix(hash, name.charCodeAt(i));
      return hash;
    });
    this.families = this.names.map(familyOf);
    this.nodes = unpack(packed);
  }

  private nameIndex = (node: number): number => this.nodes.names[node] ?? 0;
  private end = (node: number): number => this.nodes.ends[node] ?? node + 1;
  private family = (node: number): string => this.families[this.nameIndex(node)] ?? "";
  name = (node: number): string => this.names[this.nameIndex(node)] ?? "";
  value = (node: number): number => this.nodes.weights[node] ?? 0;

  private children(node: number): number[] {
    const found = [];
    for (let child = node + 1; child < this.end(node); child = this.end(child)) found.push(child);
    return found;
  }

  private extend = (hash: number, node: number): number =>
    mix(hash, this.nameHashes[this.nameIndex(node)] ?? 0);

  /** A short name for the node's path, which also finds it in a later tree. */
  idOf(node: number): string {
    let hash = 0;
    for (let at = 0; at !== node;) {
      for (at++; this.end(at) <= node;) at = this.end(at);
      hash = this.extend(hash, at);
    }
    return node === 0 ? "" : hash.toString(36);
  }

  /** The root if there is no such node. */
  find(id: string): number {
    const wanted = parseInt(id, 36);
    const path = [{ end: this.end(0), hash: 0 }];
    for (let node = 1; id && node < this.end(0); node++) {
      while ((path.at(-1)?.end ?? Infinity) <= node) path.pop();
      const hash = this.extend(path.at(-1)?.hash ?? 0, node);
      if (hash === wanted) return node;
      path.push({ end: this.end(node), hash });
    }
    return 0;
  }

  /** Which nodes' names contain the text, and the weight of the stacks that have one. */
  search(text: string): { has: (node: number) => boolean; weight: number } {
    const found = this.names.map((name) => name.toLowerCase().includes(text.toLowerCase()));
    const has = (node: number) => node > 0 && found[this.nameIndex(node)] === true;
    let weight = 0;
    for (let node = 1; node < this.end(0); node = has(node) ? this.end(node) : node + 1)
      if (has(node)) weight += this.value(node);
    return { has, weight };
  }

  /**
   * The path to `focus` and the widest boxes under it. With `condense`, a run of calls within one
   * family of packages is a single box, named after the innermost, unless a visible part branches off.
   */
  boxes(focus: number, narrowest: number, condense: boolean): Box {
    const least = narrowest * this.value(focus);
    const boxOf = (first: number, parent?: Box): Box => {
      const family = condense && this.family(first);
      const goesOn = (child: number) =>
        this.family(child) === family &&
        (child <= focus
          ? focus < this.end(child)
          : first > focus && this.value(child) > this.value(first) - least);
      const run = [];
      let node = first;
      for (let next: number | undefined = first; next !== undefined;) {
        run.push((node = next));
        next = family ? this.children(node).find(goesOn) : undefined;
      }
      const value = this.value(Math.max(node, focus));
      return { run, node, name: this.name(node), value, children: [], parent };
    };
    const root = boxOf(0);
    const open = [root];
    for (let drawn = 1, box = open.pop(); box; box = open.pop()) {
      const { node, children } = box;
      let rest = 0;
      for (const child of this.children(node)) {
        if (node < focus) {
          if (child <= focus && focus < this.end(child)) children.push(boxOf(child, box));
        } else if (drawn < MAX_BOXES && this.value(child) >= least) {
          children.push(boxOf(child, box));
        } else {
          rest += this.value(child);
        }
      }
      drawn += children.length;
      open.push(...children);
      open.sort((a, b) => a.value - b.value);
      if (rest >= least) children.push({ run: [], node, name: REST, value: rest, children: [] });
    }
    return root;
  }
}
