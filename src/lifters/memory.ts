// Which tensors a program may overwrite: those in whose memory no value lies that is still needed.
import { type Graph, readsOf } from "../graph/graph.js";
import type { Spelling } from "../graph/spelling.js";
import type { Language } from "./language.js";
import type { Site, Way } from "./site.js";
import type { Term } from "./term.js";

export class Memory {
  /** By value: the position of its last reader. An output is needed to the end. */
  readonly #lastReads = new Map<string, number>();

  constructor(
    graph: Graph,
    readonly terms: ReadonlyMap<string, Term>,
  ) {
    for (const [position, node] of graph.nodes.entries())
      for (const name of readsOf(node)) this.#lastReads.set(name, position);
    for (const { name } of graph.outputs) this.#lastReads.set(name, Infinity);
  }

  /** Whether the node at `position` may write to it. */
  isFree(target: Term, position: number): boolean {
    const { storages, overlaps } = target.holding;
    if (overlaps || storages.length === 0 || !storages.every(({ isWritable }) => isWritable)) return false;
    return [...this.terms].every(([name, term]) => !(this.#lastReads.get(name)! > position && term.mayAlias(target)));
  }
}

/** The statement that leaves the result of `way` in `target`. */
export function writeTo(
  target: Term,
  way: Way,
  { inputs }: Site,
  { writes }: Pick<Required<Language>, "writes">,
  copy: (text: string) => string,
  write: Spelling["write"],
): string {
  const sharing = inputs.filter((operand) => operand?.mayAlias(target));
  // A kernel may write an element before it has read another one that lies there.
  const isAligned = way.isPointwise && sharing.every(({ text }) => text === target.text);
  const { inPlace, out } = way;
  if (!write && inPlace?.target.text === target.text && (inPlace.isAliasSafe ?? (isAligned || sharing.length === 1)))
    return inPlace.text;
  if (write === "out" && out && (isAligned || sharing.length === 0)) return out(target.text);
  const value = way.isView && sharing.length > 0 ? copy(way.text) : way.text;
  return writes[write === "assignment" ? write : "copy"](target.text, value);
}
