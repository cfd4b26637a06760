// The CPU time that bounding a 512 x 512 product takes, by operator and type, for exact operands and for intervals.
// Each figure is the median of three runs.
import { evaluateNode, storedEnvelope } from "../dist/oracles/envelopes.js";
import { isFloat } from "../dist/tensor/dtype.js";
import { exactly } from "../dist/tensor/envelope.js";
import { Rng } from "../dist/tensor/rng.js";
import { sizeOf } from "../dist/tensor/shape.js";
import { tensorOf } from "../dist/tensor/tensor.js";
import { median } from "./cli.mjs";

const OPSET = 22;
const SIDE = 512;
const rng = new Rng("envelopes");

function operand(dtype, shape, wide) {
  const draw = () => (isFloat(dtype) ? rng.unit() * 2 - 1 : rng.below(100) - (dtype[0] === "u" ? 0 : 50));
  const exact = storedEnvelope(tensorOf(dtype, shape, Array.from({ length: sizeOf(shape) }, draw)));
  return wide ? { ...exact, hi: exact.hi.map((value) => value + (isFloat(dtype) ? 1e-6 : 1)) } : exact;
}

const plain = (a, b) => [a, b];
function quantized(a, b) {
  const parameters = ({ dtype }) => [exactly("float32", [], [0.01]), exactly(dtype, [], [3])];
  return [a, ...parameters(a), b, ...parameters(b), ...parameters(a)];
}

const matrices = [
  [SIDE, SIDE],
  [SIDE, SIDE],
];
// The same number of products, as windows of 32 channels by 4 by 4.
const image = [
  [1, 32, 19, 35],
  [SIDE, 32, 4, 4],
];
const MATMUL_TYPES = ["float16", "float32", "float64", "int32", "int64", "uint32", "uint64"];
const ROWS = [
  ...MATMUL_TYPES.map((dtype) => ["MatMul", dtype, matrices, plain]),
  ["Gemm", "float32", matrices, plain],
  ["MatMulInteger", "uint8", matrices, plain],
  ["QLinearMatMul", "int8", matrices, quantized],
  ["Conv", "float32", image, plain],
  ["QLinearConv", "uint8", image, quantized],
];

function cpuSeconds(work) {
  const start = process.cpuUsage();
  work();
  const { user, system } = process.cpuUsage(start);
  return (user + system) / 1e6;
}

console.log(`${"CPU seconds".padEnd(24)} exact  intervals`);
for (const [op, dtype, shapes, operands] of ROWS) {
  const seconds = [false, true].map((wide) => {
    const inputs = operands(...shapes.map((shape) => operand(dtype, shape, wide)));
    const node = { op, inputs: Object.keys(inputs), outputs: ["y"], attrs: {} };
    return median([1, 2, 3].map(() => cpuSeconds(() => evaluateNode(node, OPSET, (name) => inputs[name])))).toFixed(2);
  });
  console.log(`${[op, dtype].map(String).join(" ").padEnd(24)} ${seconds.join("   ")}`);
}
