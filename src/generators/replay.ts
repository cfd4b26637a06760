// Building again what has been built before.
import { hasSubgraphs, type Node } from "../graph/graph.js";
import { node, type Value } from "../ops/draft.js";
import { isFloat } from "../tensor/dtype.js";
import { middleOf } from "../tensor/envelope.js";
import { elementsOf, sameType, type Tensor, tensorOf } from "../tensor/tensor.js";
import { need } from "./builder.js";
import type { Sketch } from "./sketch.js";

/** Adds `nodes` on the operands that `values` names, and adds their results to it. What no longer fits is left out. */
function replay(sketch: Sketch, nodes: readonly Node[], values: Map<string, Value>): void {
  for (const old of nodes) {
    const { op, inputs, attrs, outputs } = old;
    const results = sketch.attempt(() => {
      need(!hasSubgraphs(old) && inputs.every((name) => !name || values.has(name)));
      const operands = inputs.map((name) => values.get(name));
      const omitted = outputs.flatMap((name, at) => (name ? [] : [at]));
      return sketch.add(op, { ...node(operands, attrs, outputs.length), omitted });
    });
    outputs.filter(Boolean).forEach((name, at) => results && values.set(name, results[at]));
  }
}

/**
 * Adds `nodes` a second time, as models repeat their layers: on their own `result`, or beside it on other data. The two
 * share their constants or have equal ones, which an optimizer will merge, and may differ in their weights.
 */
export function repeated(sketch: Sketch, nodes: readonly Node[], result: Value): Value {
  const { rng } = sketch;
  const shuffled = (tensor: Tensor): Tensor => tensorOf(tensor.dtype, tensor.shape, rng.shuffled(elementsOf(tensor)));
  const [copies, retrains] = [rng.chance(0.5), rng.chance(0.6)];
  const made = new Set(nodes.flatMap(({ outputs }) => outputs));
  const read = new Set(nodes.flatMap(({ inputs }) => inputs).filter((name) => !made.has(name)));
  const operands = sketch.values.filter(({ name }) => read.has(name));
  const entry = operands.find(({ name }) => !sketch.constants.has(name));
  const counterpartOf = (value: Value): Value => {
    if (value === entry)
      return sameType(value, result) && rng.chance(0.5) ? result : sketch.input(shuffled(middleOf(value.envelope)));
    const tensor = sketch.constants.get(value.name);
    if (tensor && retrains && isFloat(tensor.dtype) && tensor.data.length > 1) return sketch.stored(shuffled(tensor));
    return tensor && copies ? sketch.stored(tensor) : value;
  };
  const values = new Map(operands.map((value) => [value.name, counterpartOf(value)]));
  replay(sketch, nodes, values);
  const again = values.get(result.name);
  need(again);
  return again;
}
