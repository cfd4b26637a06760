// An operator to the parts that its body names, and back.
import { isDeepStrictEqual } from "node:util";
import type { Node } from "../../graph/graph.js";
import { node, type Value } from "../../ops/draft.js";
import { operandInRole, runsSubgraph } from "../../ops/kin.js";
import { DRAWN_OPS, OPERATORS } from "../../ops/table.js";
import { isBounded } from "../../tensor/envelope.js";
import { sameBits, sameType } from "../../tensor/tensor.js";
import { need } from "../builder.js";
import type { Sketch } from "../sketch.js";
import { algebraic, type Rewrite, type Site, type Surroundings } from "./rewrite.js";

/** A recurrent layer has dozens of parts a step, and compiling is the cost. */
const MOST_PARTS = 160;

/** Adds the parts of `whole`. Each result gets a node of its own, even one that is an operand or another result. */
function partsOf(b: Sketch, site: Site, whole = site.producer!): Value[] {
  const { body, composed } = OPERATORS.get(whole.op)!;
  const operands = site.operandsOf(whole);
  // A body may read a parameter's values, which must then be the same in every run.
  need(
    whole.inputs.every(
      (name, at) => !name || !operandInRole("parameters", whole.op, at, b.opset) || site.around.constantOf(name),
    ),
  );
  need(composed ?? [site.value, ...operands].every((value) => !value || isBounded(value.envelope, 1e30)));
  const before = b.nodes.length;
  const results = [body!(b, site.callOf(whole), operands)].flat().slice(0, whole.outputs.length);
  need(results.length === whole.outputs.length && b.nodes.length - before <= MOST_PARTS);
  const unclaimed = new Set(b.nodes.slice(before).flatMap(({ outputs }) => outputs));
  return results.map((result) => (unclaimed.delete(result.name) ? result : b.op("Identity", [result])));
}

const spellingOut = (when: string, chosen: (op: string) => boolean): Rewrite => ({
  preserves: "reals",
  when,
  ops: DRAWN_OPS.filter((op) => OPERATORS.get(op)!.body && chosen(op)),
  apply: (b, site) => partsOf(b, site),
});

export const spellOut = spellingOut("its parameters are constants", (op) => !runsSubgraph(op));
export const unroll = spellingOut("constants decide what runs, and how often", runsSubgraph);

/** Whether two values are computed alike from the same values and equal constants. `alike` holds those that are. */
function sameComputation(around: Surroundings, a: string, b: string, alike = new Map<string, string>()): boolean {
  if (a === b || alike.get(a) === b) return true;
  const [own, other] = [a, b].map((name) => around.constantOf(name));
  if (own && other) return sameBits(own, other);
  const [first, second] = [a, b].map((name) => name && around.producerOf(name));
  if (!first || !second || first.op !== second.op || first.inputs.length !== second.inputs.length) return false;
  const same =
    first.outputs.indexOf(a) === second.outputs.indexOf(b) &&
    first.inputs.every((name, at) => sameComputation(around, name, second.inputs[at], alike)) &&
    isDeepStrictEqual(first.attrs, second.attrs);
  if (same) alike.set(a, b);
  return same;
}

/** `result`, if the parts of its producer are what computes the site. */
function recognized(b: Sketch, site: Site, result: Value): Value | undefined {
  const whole: Node = site.around.producerOf(result.name)!;
  const part = partsOf(b, site, whole)[whole.outputs.indexOf(result.name)];
  return sameType(result, site.value) && sameComputation(site.around, site.value.name, part.name) ? result : undefined;
}

const fusing = (undoes: string): Rewrite => ({
  preserves: "reals",
  when: `the graph is as ${undoes} left it`,
  undoes,
  apply(b, site, { fused }) {
    const place = fused?.outputs.indexOf(site.value.name) ?? -1;
    need(fused && place >= 0);
    return recognized(b, site, b.add(fused.op, node(site.operandsOf(fused), fused.attrs, fused.outputs.length))[place]);
  },
});

export const fuse = fusing("spellOut");
export const roll = fusing("unroll");

/** Fuses parts from any source. `guess` reads the operands off the site, and adds the one operator that they stand for. */
const recomposition = (last: string, pattern: string, guess: (b: Sketch, site: Site) => Value): Rewrite => ({
  ...algebraic([last], "the whole decomposition is there", (b, site) => recognized(b, site, guess(b, site))),
  pattern,
});

export const collapseLayerNorm = recomposition("Add", "layerNorm", (b, site) => {
  const operands = [site.at(0, 0, 0, 0).value, site.at(0, 1).value, site.at(1).value];
  const [axis, epsilon] = [site.at(0, 0, 0, 1).call.list("axes")[0], site.at(0, 0, 1, 0, 1).scalar];
  return b.op("LayerNormalization", operands, { axis, epsilon });
});

export const collapseBatchNorm = recomposition("Add", "batchNorm", (b, site) => {
  const [x, epsilon] = [site.at(0, 0, 0, 0).value, site.at(0, 0, 1, 0, 1).scalar];
  const parameters = [site.at(0, 1), site.at(1), site.at(0, 0, 0, 1), site.at(0, 0, 1, 0, 0)].map(
    (own) => (x.shape.length > 2 ? own.at(0) : own).value,
  );
  return b.op("BatchNormalization", [x, ...parameters], { epsilon });
});

export const collapseGelu = recomposition("Mul", "gelu", (b, site) => b.op("Gelu", [site.at(0, 0).value]));

export const collapseSoftmax = recomposition("Div", "softmax", (b, site) =>
  b.op("Softmax", [site.at(0, 0, 0).value], { axis: site.at(1).call.list("axes")[0] }),
);

export const collapseReduceMean = recomposition("Div", "reduceMean", (b, site) =>
  b.op("ReduceMean", [site.at(0, 0).value], { axes: site.at(0).call.list("axes") }),
);

export const collapseGemm = recomposition("Add", "matMulBias", (b, site) =>
  b.op("Gemm", [site.at(0, 0).value, site.at(0, 1).value, site.at(1).value]),
);
