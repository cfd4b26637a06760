// Neighbours in which a node has another parameter.
import { isDeepStrictEqual } from "node:util";
import { type Node, readsOf } from "../graph/graph.js";
import { attributeType, signatureOf } from "../graph/signature.js";
import { inRunOrder } from "../graph/validate.js";
import { OPERATORS } from "../ops/table.js";
import type { Recipe } from "../oracles/recipe.js";
import { range } from "../tensor/shape.js";
import { choice } from "./attribute-settings.js";
import { withParameters } from "./parameters.js";
import { type Specimen, withGraph } from "./reducer.js";
import { nodeAt } from "./setting.js";
import { replacing } from "./structure.js";
import type { Drawer, Variation } from "./variation.js";

const MOST_ELEMENTS = 10;
/** As exporters write "to the end". */
const FAR = 2 ** 63;
const REDRAWS = { whole: 4, single: 4 };

const without = ({ attrs }: Node, name: string): Node["attrs"] =>
  Object.fromEntries(Object.entries(attrs).filter(([own]) => own !== name));

function otherLists(values: readonly number[], name: string): (readonly number[])[] {
  const near = (value: number): number[] =>
    Math.abs(value) >= 2 ** 31 - 1
      ? [1, -1, -value]
      : [0, 1, -1, value + 1, value - 1, -value, ...(/^(starts|ends)$/.test(name) ? [FAR, -FAR] : [])];
  return [
    ...values.slice(0, MOST_ELEMENTS).flatMap((value, at) => near(value).map((other) => values.with(at, other + 0))),
    ...(values.length > 1 ? [values.toReversed(), values.slice(1), values.slice(0, -1)] : []),
    ...[0, 1, 2].map((value) => values.map(() => value)),
  ];
}

/**
 * One number of a list, an axis or a factor is another. Any other whole number may be a code, and is only drawn.
 * A negative epsilon means nothing, so a backend may refuse it.
 */
export const otherNumbers: Variation = function* (specimen) {
  const found: [Node, string, readonly number[]][] = [];
  withParameters(specimen, (values, name, node) => (found.push([node, name, values]), values));
  for (const [node, name, values] of found) {
    const type = name in node.attrs ? attributeType(node, name, specimen.graph.opset) : "ints";
    if (type === "int" && name !== "axis") continue;
    const factors = [0, 1, 2 * values[0], ...(name === "epsilon" ? [] : [-values[0]])];
    const lists = type === "float" ? factors.map((one) => [one]) : otherLists(values, name);
    for (const [text, list] of new Map(lists.map((own) => [own.join(), own])))
      if (text !== values.join())
        yield () => [withParameters(specimen, (old, own, holder) => (holder === node && own === name ? list : old))];
  }
};

/** An attribute is left out, or its default is spelt out. */
export const spelledDefaults: Variation = function* (specimen) {
  for (const node of specimen.graph.nodes) {
    const { defaults = {} } = signatureOf(node.op, specimen.graph.opset) ?? {};
    for (const name of Object.keys(node.attrs))
      yield () => [replacing(specimen, node, { ...node, attrs: without(node, name) })];
    for (const name of Object.keys(defaults).filter((own) => !(own in node.attrs)))
      yield () => [replacing(specimen, node, { ...node, attrs: { ...node.attrs, [name]: defaults[name] } })];
  }
};

/** A word that takes the place of a list, as `auto_pad` does of `pads`. */
export const wordsForLists: Variation = function* (specimen) {
  for (const spot of choice.spots(specimen)) {
    const node = nodeAt(specimen, spot);
    if (typeof signatureOf(node.op, specimen.graph.opset)?.defaults[spot.name!] !== "string") continue;
    const lists = Object.keys(node.attrs).filter((name) => Array.isArray(node.attrs[name]));
    for (const word of choice.values(specimen, spot).filter((own) => own !== choice.valueAt(specimen, spot)))
      for (const list of lists)
        yield () => [replacing(specimen, node, { ...node, attrs: { ...without(node, list), [spot.name!]: word } })];
  }
};

/** Whoever wrote a graph with another word or flag did so in every node of that operator. */
export const choicesThroughout: Variation = function* (specimen) {
  const { nodes } = specimen.graph;
  for (const spot of choice.spots(specimen)) {
    const [first, name] = [nodeAt(specimen, spot), spot.name!];
    const all = nodes.filter(({ op }) => op === first.op);
    if (all.length === 1 || all[0] !== first) continue;
    const isFlag = attributeType(first, name, specimen.graph.opset) === "int";
    for (const word of choice.values(specimen, spot).filter((own) => own !== choice.valueAt(specimen, spot))) {
      const changed = (node: Node): Node => ({
        ...node,
        attrs: { ...node.attrs, [name]: isFlag ? Number(word) : word },
      });
      yield () => [withGraph(specimen, { nodes: nodes.map((node) => (all.includes(node) ? changed(node) : node)) })];
    }
  }
};

/** `fresh` takes the place of `old`, and `drawn` goes. Both may read what was drawn with it. */
function substituted(recipe: Recipe, old: Node, drawn: Node, fresh: Node): Recipe {
  const { graph } = replacing(recipe, old, fresh);
  const gone = old.outputs.filter((name) => !fresh.outputs.includes(name));
  return withGraph(recipe, {
    nodes: inRunOrder(graph.nodes.filter((node) => node !== drawn)),
    outputs: graph.outputs.filter(({ name }) => !gone.includes(name)),
  });
}

/** Several draws, as few of them leave the nodes downstream valid. */
function* drawsAt(specimen: Specimen, node: Node, drawer: Drawer): Generator<readonly [Recipe, Node]> {
  const subject = node.inputs[OPERATORS.get(node.op)?.takes?.position ?? 0];
  for (let tries = 0; subject && tries < 6; tries++) {
    const drawn = drawer.around(specimen, node.op, subject);
    if (drawn) yield drawn;
  }
}

/** The node as its operator would draw it anew, or with just one attribute or operand of such a draw. */
export const redrawnNodes: Variation = function* (specimen) {
  for (const node of specimen.graph.nodes.filter((own) => readsOf(own).length > 0)) {
    const parts = (drawn: Node): Node[] => [
      ...Object.entries(drawn.attrs)
        .filter(([name, value]) => !isDeepStrictEqual(value, node.attrs[name]))
        .map(([name, value]): Node => ({ ...node, attrs: { ...node.attrs, [name]: value } })),
      ...drawn.inputs.flatMap((name, at) =>
        name === node.inputs[at]
          ? []
          : {
              ...node,
              inputs: range(Math.max(node.inputs.length, at + 1)).map((own) =>
                own === at ? name : (node.inputs[own] ?? ""),
              ),
            },
      ),
    ];
    for (const isWhole of [...range(REDRAWS.whole).map(() => true), ...range(REDRAWS.single).map(() => false)])
      yield function* (drawer) {
        for (const [recipe, drawn] of drawsAt(specimen, node, drawer)) {
          const outputs = drawn.outputs.map((name, at) => node.outputs[at] || name);
          const fresh = isWhole ? { ...node, ...drawn, outputs } : drawer.rng.pick(parts(drawn));
          if (fresh) yield substituted(recipe, node, drawn, fresh);
        }
      };
  }
};
