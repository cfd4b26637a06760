// The shapes of results that are too large to bound just to learn their shape. Any other operator is evaluated.
import type { Node } from "../graph/graph.js";
import * as activation from "../ops/activation.js";
import * as binary from "../ops/binary.js";
import * as elementary from "../ops/elementary.js";
import { commonShape } from "../ops/interval/layout.js";
import { type Call, demand, normalizedAxes } from "../ops/operator.js";
import { OPERATORS } from "../ops/table.js";
import { sweepsOf } from "../ops/window.js";
import { range, type Shape } from "../tensor/shape.js";

/** The shape of a node's result. It reads the values of parameters, and only the shapes of the rest. */
type ShapeRule = (call: Call, position: number) => Shape;

const broadcast: ShapeRule = ({ inputs }) => commonShape(inputs.filter(Boolean).map(({ shape }) => shape));
const same: ShapeRule = ({ x }) => x.shape;

function product(a: Shape, b: Shape): Shape {
  demand(a.length > 0 && a.at(-1) === b.at(b.length > 1 ? -2 : 0), "the inner dimensions differ");
  return [...commonShape([a.slice(0, -2), b.slice(0, -2)]), ...a.slice(-2, -1), ...b.slice(1).slice(-1)];
}

const windowed = (call: Call, channels: number, kernel: Shape): Shape => [
  call.x.shape[0],
  channels,
  ...sweepsOf(call, call.x.shape.slice(2), kernel).map(({ steps }) => steps),
];

function convolved(call: Call, [filters, channels, ...kernel]: Shape): Shape {
  demand(channels * call.number("group") === call.x.shape[1], "the channels don't match the groups");
  return windowed(call, filters, kernel);
}

function reduced(call: Call): Shape {
  const [{ shape }, given] = [call.x, call.numbers("axes") ?? []];
  const all = given.length === 0 && !call.flag("noop_with_empty_axes");
  const axes = all ? range(shape.length) : normalizedAxes(given, shape.length);
  return shape.flatMap((dim, axis) => (axes.includes(axis) ? (call.flag("keepdims") ? [1] : []) : [dim]));
}

function concatenated(call: Call): Shape {
  const [{ x, inputs }, axis] = [call, call.axis()];
  const rest = (shape: Shape): string => shape.toSpliced(axis, 1).join();
  demand(
    inputs.every(({ shape }) => shape.length === x.shape.length && rest(shape) === rest(x.shape)),
    "the operands differ off the axis",
  );
  return x.shape.with(
    axis,
    inputs.reduce((sum, { shape }) => sum + shape[axis], 0),
  );
}

function gemm(call: Call): Shape {
  const [a, b] = ["transA", "transB"].map((flag, at) =>
    call.flag(flag) ? call.inputs[at].shape.toReversed() : call.inputs[at].shape,
  );
  return product(a, b);
}

/** The first result has every step's state, and the others the last step's. */
function recurrent(call: Call, position: number): Shape {
  const [batchFirst, [directions, , hidden]] = [call.flag("layout"), call.inputs[2].shape];
  const [steps, batch, width] = batchFirst ? [1, 0, 2].map((axis) => call.x.shape[axis]) : call.x.shape;
  demand(call.x.shape.length === 3 && width === call.inputs[1].shape[2], "the weights don't match the input");
  const every = position === 0 ? [steps] : [];
  return batchFirst ? [batch, ...every, directions, hidden] : [...every, directions, batch, hidden];
}

const RULES: readonly (readonly [ops: RegExp, rule: ShapeRule])[] = [
  [/^(Cast|CastLike|QuantizeLinear|DequantizeLinear|Softmax|LogSoftmax|CumSum|Trilu|LRN|\w+Normalization)$/, same],
  [
    /^MatMul(Integer)?$|\.(DynamicQuantizeMatMul|MatMulIntegerToFloat)$/,
    ({ inputs: [a, b] }) => product(a.shape, b.shape),
  ],
  [/\.MatMulNBits$/, (call) => product(call.x.shape, [call.number("K"), call.number("N")])],
  [/^Gemm$/, gemm],
  [/^Conv(Integer)?$/, (call) => convolved(call, call.inputs[1].shape)],
  [/^(Max|Average|Lp)Pool$/, (call) => windowed(call, call.x.shape[1], call.list("kernel_shape"))],
  [/^Global\w+Pool$/, ({ x }) => x.shape.map((dim, axis) => (axis < 2 ? dim : 1))],
  [/^Reduce\w+$/, reduced],
  [/^Concat$/, concatenated],
  [
    /^Transpose$/,
    (call) => (call.numbers("perm") ?? range(call.x.shape.length).reverse()).map((at) => call.x.shape[at]),
  ],
  [/^Expand$/, (call) => commonShape([call.x.shape, call.list("shape")])],
  [/^ConstantOfShape$/, (call) => call.list("input")],
];

const ELEMENTWISE = new Set<unknown>([activation, binary, elementary].flatMap((file) => Object.values(file)));

export function shapeRuleOf({ op, outputs }: Node): ShapeRule | undefined {
  if (/^(LSTM|GRU|RNN)$/.test(op)) return recurrent;
  if (outputs.length !== 1 || !OPERATORS.has(op)) return undefined;
  return ELEMENTWISE.has(OPERATORS.get(op)) ? broadcast : RULES.find(([ops]) => ops.test(op))?.[1];
}
