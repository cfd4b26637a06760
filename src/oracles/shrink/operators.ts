// One fault often shows through many operators: in the code that a family shares, or after any bystander. Trying the
// plainest relative makes those one finding.
import { signatureOf } from "../../graph/signature.js";
import type { Reducer } from "./reducer.js";
import { replacing } from "./structure.js";

/** The plainest first. */
const FAMILIES = [
  "ReduceSum ReduceMax ReduceMin ReduceMean ReduceProd ReduceL1 ReduceL2 ReduceSumSquare ReduceLogSum ReduceLogSumExp",
  "ArgMax ArgMin",
  "Add Sub Mul Max Min Div Sum Mean Pow Mod PRelu BitwiseAnd BitwiseOr BitwiseXor",
  "Less Greater Equal LessOrEqual GreaterOrEqual",
  "And Or Xor",
  "Softmax LogSoftmax Hardmax",
  "MaxPool AveragePool LpPool",
  "GlobalMaxPool GlobalAveragePool GlobalLpPool",
  "CumSum CumProd",
  `Neg Abs Relu Sigmoid Tanh Exp Sqrt Log Floor Ceil Round Sign Reciprocal Erf Sin Cos Tan Asin Acos Atan Sinh Cosh Asinh Acosh Atanh
   LeakyRelu Elu Selu Celu HardSigmoid HardSwish Softplus Softsign Mish Gelu Swish ThresholdedRelu Shrink`,
].map((family) => family.split(/\s+/));

const TRIED_RELATIVES = 3;

export const familyOf = (op: string): readonly string[] => FAMILIES.find((family) => family.includes(op)) ?? [op];

export const plainOperators: Reducer = function* (specimen) {
  const { nodes, opset } = specimen.graph;
  for (const node of nodes.filter(({ domain }) => !domain).slice(-12)) {
    const family = familyOf(node.op);
    // A lone elementwise node has a kernel of its own, and two such faults on one input are still two.
    if (nodes.length === 1 && (family[0] === "Neg" || family[0] === "Add")) continue;
    for (const op of family.slice(0, Math.min(TRIED_RELATIVES, family.indexOf(node.op)))) {
      const attrs = Object.entries(node.attrs).filter(([name]) => signatureOf(op, opset)?.attrs.has(name));
      yield replacing(specimen, node, { ...node, op, attrs: Object.fromEntries(attrs) });
    }
  }
};
