// Neighbours in which values have other readers.
import { type Node, producerOf, readsOf } from "../graph/graph.js";
import { signatureOf } from "../graph/signature.js";
import { operandInRole } from "../ops/kin.js";
import { OPERATORS } from "../ops/table.js";
import type { Recipe } from "../oracles/recipe.js";
import { isUnsigned, TYPES } from "../tensor/dtype.js";
import { range } from "../tensor/shape.js";
import type { TensorType } from "../tensor/tensor.js";
import { freeName, namerOf, withOutputs } from "./leaves.js";
import { type Specimen, withGraph } from "./reducer.js";
import { nodeAt, operandSpots } from "./setting.js";
import { replacing, withOperator } from "./structure.js";
import type { Drawer, Move, Variation } from "./variation.js";

const DRAWN_READERS = 4;

/** An operator that hides no wrong value, and that no optimizer removes. */
const bystanderFor = ({ dtype }: TensorType): string => (dtype === "bool" ? "Not" : isUnsigned(dtype) ? "Abs" : "Neg");

const unary = (op: string, from: string, to: string, attrs: Node["attrs"] = {}): Node => ({
  op,
  inputs: [from],
  outputs: [to],
  attrs,
});

const readValues = ({ graph, envelopes }: Specimen): string[] =>
  [...new Set(graph.nodes.flatMap(readsOf))].filter((name) => envelopes.has(name));

const endsOf = (specimen: Specimen): string[] =>
  specimen.graph.outputs
    .map(({ name }) => name)
    .filter((name) => specimen.envelopes.has(name) && !readValues(specimen).includes(name));

function readBy(specimen: Specimen, op: string, value: string): Recipe {
  const result = freeName(specimen);
  return withOutputs(withGraph(specimen, { nodes: [...specimen.graph.nodes, unary(op, value, result)] }), [result]);
}

function* readByAny(specimen: Specimen, value: string, drawer: Drawer): Generator<Recipe> {
  for (let tries = 0; tries < 12; tries++) {
    const [recipe, node] = drawer.around(specimen, drawer.operator(), value) ?? [];
    if (recipe) yield withOutputs(recipe, node!.outputs.filter(Boolean));
  }
}

export const secondReaders: Variation = function* (specimen) {
  for (const value of readValues(specimen)) {
    const reading =
      (...ops: string[]): Move =>
      () =>
        ops.map((op) => readBy(specimen, op, value));
    yield reading(bystanderFor(specimen.envelopes.get(value)!), "Identity");
    if (!producerOf(specimen.graph, value)) continue;
    yield reading("Shape");
    yield (drawer) => readByAny(specimen, value, drawer);
  }
};

export const exposedValues: Variation = function* (specimen) {
  const { nodes, outputs } = specimen.graph;
  for (const name of nodes.flatMap((node) => node.outputs))
    if (specimen.envelopes.has(name) && !outputs.some((port) => port.name === name))
      yield () => [withOutputs(specimen, [name])];
};

/** Many rules leave alone a node whose result is an output. */
export function withBystandersAfter(specimen: Specimen): Recipe {
  const fresh = namerOf(specimen);
  const ends = new Map(endsOf(specimen).map((name) => [name, fresh()]));
  const { nodes, outputs } = specimen.graph;
  return withGraph(specimen, {
    nodes: [...nodes, ...[...ends].map(([from, to]) => unary(bystanderFor(specimen.envelopes.get(from)!), from, to))],
    outputs: outputs.map((port) => ({ ...port, name: ends.get(port.name) ?? port.name })),
  });
}

/** One more node after an output. */
export const successors: Variation = function* (specimen) {
  yield () => [withBystandersAfter(specimen)];
  for (const value of endsOf(specimen).flatMap((name) => range(DRAWN_READERS).map(() => name)))
    yield function* (drawer) {
      for (const recipe of readByAny(specimen, value, drawer))
        yield withGraph(recipe, { outputs: recipe.graph.outputs.filter(({ name }) => name !== value) });
    };
};

/** A node before an operand: one that does nothing, which another pass may remove, or one that stays. */
export const nodesBetween: Variation = function* (specimen) {
  for (const spot of operandSpots(specimen)) {
    const node = nodeAt(specimen, spot);
    const operand = node.inputs[spot.operand!];
    const type = specimen.envelopes.get(operand);
    if (!type) continue;
    const through = (op: string, attrs?: Node["attrs"]): Recipe => {
      const result = freeName(specimen);
      const reader = { ...node, inputs: node.inputs.with(spot.operand!, result) };
      return replacing(specimen, node, unary(op, operand, result, attrs), reader);
    };
    yield () => [through("Identity")];
    if (specimen.graph.constants.has(operand)) continue;
    yield () => [through("Cast", { to: TYPES[type.dtype].code })];
    yield () => [through("Dropout")];
    if (type.shape.length > 0) yield () => [through("Transpose", { perm: range(type.shape.length) })];
    if (!producerOf(specimen.graph, operand)) yield () => [through(bystanderFor(type))];
  }
};

/** Two operands swapped, one in both places, or any earlier value of the type in one's place. */
export const otherOperands: Variation = function* (specimen) {
  const { graph, envelopes } = specimen;
  for (const [position, node] of graph.nodes.entries()) {
    const places = range(node.inputs.length).filter(
      (at) => envelopes.has(node.inputs[at]) && !operandInRole("rigid", node.op, at, graph.opset),
    );
    const reading =
      (inputs: readonly string[]): Move =>
      () => [replacing(specimen, node, { ...node, inputs })];
    const earlier = graph.nodes.slice(0, position).flatMap((own) => [...own.inputs, ...own.outputs]);
    for (const [order, at] of places.entries()) {
      const [own, next] = [node.inputs[at], places[order + 1]];
      if (next !== undefined) yield reading(node.inputs.with(at, node.inputs[next]).with(next, own));
      const others = [...new Set([...node.inputs, ...earlier])].filter(
        (name) => name !== own && envelopes.get(name)?.dtype === envelopes.get(own)!.dtype,
      );
      for (const other of others.slice(0, 4)) yield reading(node.inputs.with(at, other));
    }
  }
};

/** An operator that a matcher may take for this one. */
export const siblingOperators: Variation = function* (specimen) {
  for (const node of specimen.graph.nodes)
    for (const op of new Set(OPERATORS.get(node.op)?.siblings)) {
      if (op !== node.op && signatureOf(op, specimen.graph.opset)) yield () => [withOperator(specimen, node, op)];
    }
};
