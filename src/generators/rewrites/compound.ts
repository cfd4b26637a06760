// An operator to its decomposition, and back.
import { sameShape, range, sizeOf } from "../../tensor/shape.js";
import type { Value } from "../../ops/draft.js";
import { sameBits } from "../../tensor/tensor.js";
import { need } from "../builder.js";
import {
  batchNorm,
  gelu,
  layerNorm,
  perChannel,
  reduceMean,
  rmsNorm,
  softmax,
  standardized,
  tanhGelu,
} from "../decompositions.js";
import { reducedAxes, swapLastAxes } from "./layout.js";
import { algebraic, needFloat, type Rewrite, Site } from "./rewrite.js";
import type { Sketch } from "../sketch.js";

export const expandLayerNorm = algebraic(["LayerNormalization"], "one result", (b, { call }, [x, scale, bias]) =>
  layerNorm(b, x, scale, bias, call.axis(), call.number("epsilon")),
);

export const expandRmsNorm = algebraic(["RMSNormalization"], "always", (b, { call }, [x, scale]) =>
  rmsNorm(b, x, scale, call.axis(), call.number("epsilon")),
);

export const expandBatchNorm = algebraic(["BatchNormalization"], "inference", (b, { call }, [x, ...parameters]) =>
  batchNorm(b, x, parameters, call.number("epsilon")),
);

export const expandInstanceNorm = algebraic(["InstanceNormalization"], "always", (b, { call }, [x, scale, bias]) => {
  const normalized = standardized(b, x, range(x.shape.length).slice(2), call.number("epsilon"));
  return b.op("Add", [b.op("Mul", [normalized, perChannel(b, scale, x)]), perChannel(b, bias, x)]);
});

export const expandGelu = algebraic(["Gelu"], "always", (b, { call }, [x]) =>
  (call.attribute("approximate") === "tanh" ? tanhGelu : gelu)(b, x),
);

export const expandSoftmax = algebraic(["Softmax"], "always", (b, { call }, [x]) =>
  softmax(b, x, b.opset < 13 ? range(x.shape.length).slice(call.axis()) : [call.axis()]),
);

export const expandLogSoftmax = algebraic(["LogSoftmax"], "from opset 13", (b, { call }, [x]) =>
  b.opset < 13 ? undefined : b.op("Sub", [x, b.op("ReduceLogSumExp", [x], { axes: [call.axis()] })]),
);

export const expandHardSwish = algebraic(["HardSwish"], "always", (b, _, [x]) =>
  b.op("Mul", [x, b.op("HardSigmoid", [x], { alpha: 1 / 6, beta: 0.5 })]),
);
export const expandMish = algebraic(["Mish"], "always", (b, _, [x]) =>
  b.op("Mul", [x, b.op("Tanh", [b.op("Softplus", [x])])]),
);

export const expandReduceMean = algebraic(["ReduceMean"], "floats, not empty", (b, site, [x]) => {
  needFloat(x);
  need(sizeOf(x.shape) > 0 && x.shape.length > 0);
  return reduceMean(b, x, { axes: reducedAxes(site), keepdims: site.call.number("keepdims") });
});

export const globalPoolAsReduction = algebraic(["GlobalAveragePool", "GlobalMaxPool"], "always", (b, site, [x]) =>
  b.op(site.node.op === "GlobalMaxPool" ? "ReduceMax" : "ReduceMean", [x], { axes: range(x.shape.length).slice(2) }),
);

export const expandGemm = algebraic(["Gemm"], "always", (b, { call }, [left, right, bias]) => {
  const scaled = (x: Value, name: string): Value => (call.number(name) === 1 ? x : b.op("Mul", [x, call.number(name)]));
  const operands = [
    call.flag("transA") ? swapLastAxes(b, left) : left,
    call.flag("transB") ? swapLastAxes(b, right) : right,
  ];
  const product = scaled(b.op("MatMul", operands), "alpha");
  return bias ? b.op("Add", [product, scaled(bias, "beta")]) : product;
});

/** Whether two values are computed alike from the same values and equal constants. */
function sameComputation(a: Site, b: Site): boolean {
  if (a.value.name === b.value.name) return true;
  const [own, other] = [a, b].map((site) => site.around.constantOf(site.value.name));
  if (own && other) return sameBits(own, other);
  const [first, second] = [a.producer, b.producer];
  if (!first || !second || first.op !== second.op || first.inputs.length !== second.inputs.length) return false;
  return (
    JSON.stringify(first.attrs) === JSON.stringify(second.attrs) &&
    first.inputs.every((_, at) => sameComputation(a.at(at), b.at(at)))
  );
}

/** `guess` reads the operands off the site, and returns their decomposition and the one operator that it stands for. */
const recomposition = (
  last: string,
  pattern: string,
  guess: (b: Sketch, site: Site) => [spelledOut: Value, compound: Value],
): Rewrite => ({
  ...algebraic([last], "the whole decomposition is there", (b, site) => {
    const [spelledOut, compound] = guess(b, site);
    return sameComputation(site, new Site(site.around, spelledOut.name)) && sameShape(compound.shape, site.value.shape)
      ? compound
      : undefined;
  }),
  pattern,
});

export const collapseLayerNorm = recomposition("Add", "layerNorm", (b, site) => {
  const [x, scale, bias] = [site.at(0, 0, 0, 0).value, site.at(0, 1).value, site.at(1).value];
  const [axis, epsilon] = [site.at(0, 0, 0, 1).call.list("axes")[0], site.at(0, 0, 1, 0, 1).scalar];
  need(axis !== undefined);
  return [layerNorm(b, x, scale, bias, axis, epsilon), b.op("LayerNormalization", [x, scale, bias], { axis, epsilon })];
});

export const collapseBatchNorm = recomposition("Add", "batchNorm", (b, site) => {
  const [x, epsilon] = [site.at(0, 0, 0, 0).value, site.at(0, 0, 1, 0, 1).scalar];
  const parameters = [site.at(0, 1), site.at(1), site.at(0, 0, 0, 1), site.at(0, 0, 1, 0, 0)].map(
    (own) => (x.shape.length > 2 ? own.at(0) : own).value,
  );
  return [batchNorm(b, x, parameters, epsilon), b.op("BatchNormalization", [x, ...parameters], { epsilon })];
});

export const collapseGelu = recomposition("Mul", "gelu", (b, site) => [
  gelu(b, site.at(0, 0).value),
  b.op("Gelu", [site.at(0, 0).value]),
]);

export const collapseSoftmax = recomposition("Div", "softmax", (b, site) => {
  const [x, axes] = [site.at(0, 0, 0).value, site.at(1).call.list("axes")];
  need(b.opset >= 13 && axes.length === 1);
  return [softmax(b, x, axes), b.op("Softmax", [x], { axis: axes[0] })];
});

export const collapseReduceMean = recomposition("Div", "reduceMean", (b, site) => {
  const [x, params] = [site.at(0, 0).value, { axes: site.at(0).call.list("axes") }];
  needFloat(x);
  return [reduceMean(b, x, params), b.op("ReduceMean", [x], params)];
});

export const collapseGemm = recomposition("Add", "matMulBias", (b, site) => {
  const operands = [site.at(0, 0).value, site.at(0, 1).value];
  return [b.op("Add", [b.op("MatMul", operands), site.at(1).value]), b.op("Gemm", [...operands, site.at(1).value])];
});
