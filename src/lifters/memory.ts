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

export const isOwnMethod = (write: Spelling["write"]): boolean => write === undefined || write === "unshared";

/** The statements that leave the result of `way` in `target`. */
export function writeTo(
  target: Term,
  way: Way,
  { inputs, language }: Site,
  writes: Required<Language>["writes"],
  write: Spelling["write"],
): string[] {
  const sharing = inputs.filter((operand) => operand?.mayAlias(target));
  const others = sharing.filter(({ text }) => text !== target.text);
  // A kernel may write an element before it has read another one that lies there.
  const isAligned = way.isPointwise && others.length === 0;
  const { inPlace, out } = way;
  if (isOwnMethod(write) && inPlace?.target.text === target.text) {
    if (inPlace.isAliasSafe ?? (isAligned || sharing.length === 1)) return [inPlace.text];
    // An argument's name must go on meaning the caller's memory.
    const areLocal = others.every(({ text }) => !/^[xb]/.test(text));
    if (write === "unshared" && areLocal && (way.isPointwise || others.length === sharing.length - 1))
      return [...others.map(({ text }) => `${text} = ${language.copy(text)}`), inPlace.text];
  }
  if (write === "out" && out && (isAligned || sharing.length === 0)) return [out(target.text)];
  const value = way.isView && sharing.length > 0 ? language.copy(way.text) : way.text;
  return [writes[write === "assignment" ? write : "copy"](target.text, value)];
}
