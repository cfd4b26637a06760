// The operators that the generator never draws, as users' models have them.
import type { FedGraph } from "../../src/generators/graph.js";
import type { Attrs } from "../../src/graph/graph.js";
import type { DType } from "../../src/tensor/dtype.js";
import { range, sizeOf } from "../../src/tensor/shape.js";
import { type Tensor, tensorOf } from "../../src/tensor/tensor.js";
import { caseOf, node, vector } from "../support/models.js";

const ramp = (dtype: DType, ...shape: number[]): Tensor =>
  tensorOf(
    dtype,
    shape,
    range(sizeOf(shape)).map((at) => (7 * at + 3) % 11),
  );
const [scale, zero] = [tensorOf("float32", [], [0.11]), tensorOf("uint8", [], [4])];

/** The first operand is fed, and the others are constants. */
function single(op: string, opset: number, [x, ...others]: Tensor[], attrs: Attrs): FedGraph {
  const constants = Object.fromEntries(others.map((tensor, at) => [`c${at}`, tensor]));
  const { model, inputs } = caseOf([node(op, ["x", ...Object.keys(constants)], "y", attrs)], { x }, constants, opset);
  return { graph: model, inputs };
}

const EXAMPLES: Record<string, (variant: number) => [opset: number, operands: Tensor[], attrs: Attrs]> = {
  Scatter: (variant) => [
    10,
    [ramp("float32", 3, 3), tensorOf("int64", [1, 2], [variant, (variant + 1) % 3]), ramp("float32", 1, 2)],
    { axis: variant % 2 },
  ],
  Upsample: (variant) => [
    9,
    [ramp("float32", 1, 2, 2, 3), vector("float32", 1, 1, 2, 1 + variant)],
    { mode: variant % 2 ? "linear" : "nearest" },
  ],
  "com.microsoft.QAttention": (variant) => [
    18,
    [ramp("uint8", 1, 3, 4), ramp("uint8", 4, 12), ramp("float32", 12), scale, scale],
    { num_heads: 2 ** variant, unidirectional: variant % 2 },
  ],
  "com.microsoft.QLinearConv": (variant) => [
    18,
    [ramp("uint8", 1, 3, 3, 3), scale, zero, ramp("uint8", 2, 3, 2, 2), scale, zero, scale, zero],
    { channels_last: variant % 2, strides: [1, 1 + variant] },
  ],
};

/** None for an operator that is drawn. */
export const writtenNodes = (op: string): FedGraph[] =>
  op in EXAMPLES ? range(3).map((variant) => single(op, ...EXAMPLES[op](variant))) : [];
