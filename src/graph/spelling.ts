// A spelling says how a program writes a value, among ways that all mean the same. It is a wish: a lifter follows it
// only where the language has it and no value would change, so no spelling can make a case invalid.
import type { Graph } from "./graph.js";

/** Each aspect with its values. Findings store these names. */
export const ASPECTS = {
  /** Which of the language's functions for the operator. A row that has fewer goes round. */
  way: ["second", "third", "fourth", "fifth", "sixth", "seventh", "eighth"],
  /** Whose memory takes the result: an operand's, an input's, that of a further argument, or an empty tensor's. */
  memory: ["operand", "input", "argument", "empty"],
  /** How it gets there, if not by the operator's own method alone. `unshared` first copies the other operands that lie there. */
  write: ["out", "copy", "assignment", "unshared"],
  graphBreak: ["before"],
  /** How an input or a constant is handed to the program. */
  passing: ["number", "tensor", "offset", "strided", "transposed", "channelsLast", "expanded", "shared", "donated"],
} as const;

export type Aspect = keyof typeof ASPECTS;
export type Spelling = { readonly [A in Aspect]?: (typeof ASPECTS)[A][number] };

export const NODE_ASPECTS = ["way", "memory", "write", "graphBreak"] as const;

/** Those that are in force, by input, constant or a node's first result. */
export function spellingsOf({ spellings, inputs, constants, nodes }: Graph): Map<string, Spelling> {
  const own = (name: string, aspects: readonly Aspect[]): [string, Spelling][] => {
    const given = spellings?.get(name) ?? {};
    const entries = aspects.flatMap((aspect) => (given[aspect] ? [[aspect, given[aspect]]] : []));
    return entries.length > 0 ? [[name, Object.fromEntries(entries) as Spelling]] : [];
  };
  if (!spellings?.size) return new Map();
  return new Map([
    ...[...inputs.map(({ name }) => name), ...constants.keys()].flatMap((name) => own(name, ["passing"])),
    ...nodes.flatMap(({ outputs }) => own(outputs[0], NODE_ASPECTS)),
  ]);
}

/** An aspect that is `undefined` is taken off. */
export const spelled = (graph: Graph, name: string, change: Spelling): Graph => ({
  ...graph,
  spellings: new Map(graph.spellings).set(name, { ...graph.spellings?.get(name), ...change }),
});

export const spellingText = (spelling: Spelling): string =>
  Object.entries(spelling)
    .map(([aspect, value]) => `${aspect}=${value}`)
    .join(" ");
