// The part of d3-flame-graph that is used here; the package has no types.
declare module "d3-flame-graph" {
  interface Drawn<T> {
    data: T;
  }
  interface FlameGraph<T> {
    (selection: unknown): void;
    width(pixels: number): this;
    height(pixels: number): this;
    cellHeight(pixels: number): this;
    inverted(rootOnTop: boolean): this;
    getName(name: (node: Drawn<T>) => string): this;
    label(title: (node: Drawn<T>) => string): this;
    setColorMapper(color: (node: Drawn<T>) => string): this;
  }
  export default function flamegraph<T>(): FlameGraph<T>;
}
