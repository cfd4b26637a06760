// Where a model can be cut. A compiler must store a value that is an output, so exposing one ends every fusion there.
import { type Graph, type Node, readsOf } from "../../graph/graph.js";
import { isMatrixProduct } from "../budget.js";

/** Over more levels than this, an envelope is likely to be blind. */
const SHALLOW_LEVELS = 12;

/** From the first level up to, but not including, the second. */
export type Span = readonly [number, number];

/** A graph's nodes in levels, each as late as its readers allow. The nodes of a fusion then lie on neighbouring levels. */
export class Levels {
  /** The values that follow from constants and shapes alone. Compilers fold them, so they are never cut. */
  readonly fixed: ReadonlySet<string>;
  /** The nodes that compute on the inputs' data. */
  readonly flowing: readonly Node[];
  readonly count: number;
  readonly #producers = new Map<string, Node>();
  readonly #places: ReadonlyMap<Node, number>;
  readonly #levels = new Map<Node, number>();
  /** The level of each value's last reader. */
  readonly #lastReads = new Map<string, number>();

  constructor(
    readonly graph: Graph,
    unfoldable: readonly Node[] = [],
  ) {
    const [fixed, varying] = [new Set(graph.constants.keys()), new Set(unfoldable)];
    const isFixed = (node: Node): boolean =>
      node.op === "Shape" ||
      node.op === "Size" ||
      (!varying.has(node) && readsOf(node).every((name) => fixed.has(name)));
    for (const node of graph.nodes) {
      for (const name of node.outputs.filter(Boolean)) {
        this.#producers.set(name, node);
        if (isFixed(node)) fixed.add(name);
      }
    }
    this.fixed = fixed;
    this.#places = new Map(graph.nodes.map((node, at) => [node, at]));
    this.flowing = graph.nodes.filter((node) => !isFixed(node));

    const [heights, needed] = [new Map<Node, number>(), new Map<string, number>()];
    let count = 0;
    for (const node of graph.nodes.toReversed()) {
      const height = Math.max(0, ...node.outputs.map((name) => needed.get(name) ?? 0)) + (isFixed(node) ? 0 : 1);
      heights.set(node, height);
      count = Math.max(count, height);
      for (const name of readsOf(node)) needed.set(name, Math.max(needed.get(name) ?? 0, height));
    }
    this.count = count;
    for (const node of this.flowing) {
      const level = count - heights.get(node)!;
      this.#levels.set(node, level);
      for (const name of readsOf(node)) this.#lastReads.set(name, Math.max(this.#lastReads.get(name) ?? 0, level));
    }
    for (const { name } of graph.outputs) this.#lastReads.set(name, count);
  }

  producerOf(name: string): Node | undefined {
    return this.#producers.get(name);
  }

  /** The level of the node that computes a value. Inputs and fixed values come before all levels. */
  of(name: string): number {
    return this.ofNode(this.#producers.get(name)!);
  }

  ofNode(node: Node): number {
    return this.#levels.get(node) ?? -1;
  }

  /** The levels that these nodes lie on, with `margin` more at each end. */
  spanOf(nodes: readonly Node[], margin = 0): Span {
    const own = nodes.map((node) => this.ofNode(node)).filter((level) => level >= 0);
    if (own.length === 0) return [0, 0];
    const [least, most] = [own.reduce((a, b) => Math.min(a, b)), own.reduce((a, b) => Math.max(a, b))];
    return [Math.max(0, least - margin), Math.min(this.count, most + 1 + margin)];
  }

  isShallow(nodes = this.flowing): boolean {
    const [start, end] = this.spanOf(nodes);
    return end - start <= SHALLOW_LEVELS;
  }

  /** Whether an envelope over these nodes is wide only where it allows something, and not from worst cases piling up. */
  staysSighted(nodes = this.flowing): boolean {
    return this.isShallow(nodes) && new Set(nodes.filter(isMatrixProduct).map((node) => this.ofNode(node))).size <= 1;
  }

  /** The values that are computed before a level that `isCut` picks, and read at or after it. */
  crossing(isCut: (level: number) => boolean): string[] {
    const cutsUpTo = [0];
    for (let level = 1; level <= this.count; level++) cutsUpTo.push(cutsUpTo[level - 1] + Number(isCut(level)));
    return this.flowing
      .flatMap(({ outputs }) => outputs)
      .filter((name) => this.#lastReads.has(name) && cutsUpTo[this.#lastReads.get(name)!] > cutsUpTo[this.of(name)]);
  }

  /** The stretch of nodes that computes `targets` from the values that are given, in the order of the graph. */
  stretchOf(targets: readonly string[], isGiven: (name: string) => boolean): Node[] {
    const nodes = new Set<Node>();
    for (const open = [...targets]; open.length > 0;) {
      const node = this.#producers.get(open.pop()!);
      if (node && nodes.size < nodes.add(node).size) open.push(...readsOf(node).filter((name) => !isGiven(name)));
    }
    return [...nodes].sort((a, b) => this.#places.get(a)! - this.#places.get(b)!);
  }
}
