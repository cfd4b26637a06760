// Reducers for attributes, and for the constant operands that stand for attributes in later opsets.
import type { Attribute, Node } from "../graph/graph.js";
import { attributeType, signatureOf } from "../graph/signature.js";
import { parameterName } from "../ops/kin.js";
import { isFloat } from "../tensor/dtype.js";
import { isLong } from "../tensor/shape.js";
import { numbersOf, type Tensor, tensorOf } from "../tensor/tensor.js";
import type { Recipe } from "../oracles/recipe.js";
import { leavesOf, type Reducer, withGraph, withLeaves } from "./reducer.js";
import { replacing } from "./structure.js";

/** The names of the values that serve as parameters. */
export const parametersOf = ({ graph }: Recipe): Set<string> =>
  new Set(
    graph.nodes.flatMap((node) => node.inputs.filter((_, position) => parameterName(node, position, graph.opset))),
  );

type Change = (values: readonly number[], name: string, node: Node) => readonly number[];

const INT64_END = 2n ** 63n - 1n;

/** Changes every list of numbers that parameterizes a node, be it an attribute or an operand. */
export function withParameters(recipe: Recipe, change: Change): Recipe {
  const { graph } = recipe;
  const leaves = new Map(leavesOf(recipe));
  const changed = new Map<string, Tensor>();
  const nodes = graph.nodes.map((node) => {
    node.inputs.forEach((operand, position) => {
      const [name, tensor] = [parameterName(node, position, graph.opset), leaves.get(operand)];
      if (!name || !tensor) return;
      const old = [...numbersOf(tensor)];
      const values = change(old, name, node);
      if (values.join() === old.join()) return;
      const shape = values.length === old.length ? tensor.shape : [values.length];
      changed.set(
        operand,
        tensorOf(
          tensor.dtype,
          shape,
          values.map((value) => (value >= 2 ** 63 ? INT64_END : value)),
        ),
      );
    });
    const attrs = Object.entries(node.attrs).flatMap(([name, value]): [string, Attribute][] => {
      const isList = Array.isArray(value) && typeof value[0] === "number";
      if (!isList && typeof value !== "number") return [[name, value]];
      const values = change(isList ? (value as number[]) : [value as number], name, node);
      return values.length === 0 ? [] : [[name, isList ? values : values[0]]];
    });
    const same =
      attrs.length === Object.keys(node.attrs).length &&
      attrs.every(
        ([name, value]) => value === node.attrs[name] || JSON.stringify(value) === JSON.stringify(node.attrs[name]),
      );
    return same ? node : { ...node, attrs: Object.fromEntries(attrs) };
  });
  return withLeaves(withGraph(recipe, { nodes }), changed);
}

const enlarged = ([name, tensor]: [string, Tensor]): [string, Tensor][] =>
  isFloat(tensor.dtype)
    ? [
        [
          name,
          tensorOf(
            tensor.dtype,
            tensor.shape,
            numbersOf(tensor).map((value) => value * 256),
          ),
        ],
      ]
    : [];

export const dropAttributes: Reducer = function* (specimen) {
  for (const node of specimen.graph.nodes) {
    for (const name of Object.keys(node.attrs)) {
      const without = replacing(specimen, node, {
        ...node,
        attrs: Object.fromEntries(Object.entries(node.attrs).filter(([other]) => other !== name)),
      });
      yield without;
      // A threshold may only have let small values through.
      if (attributeType(node, name, specimen.graph.opset) === "float")
        yield withLeaves(without, leavesOf(without).flatMap(enlarged));
    }
  }
};

/** Makes a parameter that is fed at run time a constant. */
export const fixParameters: Reducer = function* (specimen) {
  const { graph, inputs } = specimen;
  const parameters = parametersOf(specimen);
  for (const { name } of graph.inputs.filter((port) => parameters.has(port.name))) {
    yield withGraph(specimen, {
      inputs: graph.inputs.filter((port) => port.name !== name),
      constants: new Map(graph.constants).set(name, inputs.get(name)!),
    });
  }
};

const UNORDERED = new Set(["perm", "to", "dtype", "stash_type", "num_outputs"]);
const AT_LEAST_ONE = new Set([
  "strides",
  "dilations",
  "kernel_shape",
  "repeats",
  "steps",
  "K",
  "sizes",
  "shape",
  "scales",
  "ends",
]);

export const leastOf = (name: string): number => (AT_LEAST_ONE.has(name) ? 1 : 0);

export const lowerParameters: Reducer = function* (specimen) {
  const found: [Node, string, readonly number[]][] = [];
  withParameters(specimen, (values, name, node) => (found.push([node, name, values]), values));
  for (const [node, name, values] of found) {
    const defaults = signatureOf(node.op, specimen.graph.opset)?.defaults ?? {};
    if (UNORDERED.has(name) || (name in defaults && name !== "axis" && typeof node.attrs[name] === "number")) continue;
    const set = (next: readonly number[]): Recipe =>
      withParameters(specimen, (old, own, holder) => (holder === node && own === name ? next : old));
    const least = leastOf(name);
    const rank = specimen.envelopes.get(node.op === "Unsqueeze" ? node.outputs[0] : node.inputs[0])?.shape.length ?? 0;
    if (/^ax[ie]s$/.test(name)) yield set(values.map((axis) => (axis < 0 ? axis + rank : axis)));
    yield set(values.map(() => least));
    // Two counts may have to stay equal, as those of query and key heads do.
    const isTwin = (other: readonly number[], holder: Node): boolean =>
      holder === node && other.length === 1 && other[0] === values[0] && other[0] > 1;
    if (found.filter(([holder, , other]) => isTwin(other, holder)).length > 1)
      yield withParameters(specimen, (old, _, holder) => (isTwin(old, holder) ? [1] : old));
    if (name === "axes" && values.length > 1) for (const at of values.keys()) yield set(values.toSpliced(at, 1));
    for (const [at, value] of values.slice(0, 12).entries()) {
      for (const lower of [least, least + 1])
        if (Math.abs(value) > lower || value < 0) yield set(values.with(at, lower));
      // A long count, such as of repeats, comes down by halving the gap.
      for (let gap = value >> 1; gap > 0 && isLong(value) && name !== "indices"; gap >>= 1)
        yield set(values.with(at, value - gap));
    }
  }
};
