import { isFloat } from "../../tensor/dtype.js";
import { secondOperand, twoOperands } from "../phrases.js";
import { call, list } from "../python.js";
import { expect, type Row, type Rows, type Site, view, type Ways } from "../site.js";
import { activation, callable, foreach, pointwise, updating, views, withOut } from "./calls.js";

const FUNCTIONS =
  "Abs Acos Acosh Asin Asinh Atan Atanh Ceil Cos Cosh Exp Expm1 Floor Log Log1p Neg Round Sigmoid Sign Sin Sinh Sqrt Tan Tanh";

/** `operator` also has a form that assigns, such as `+=`. */
const binary =
  (name: string, operator?: string): Row =>
  (s) => {
    const [a, b] = [s.x, secondOperand(s)];
    const assigning = { target: a, text: `${a} ${operator}= ${b}` };
    return [
      operator && { text: twoOperands(s).join(` ${operator} `), inPlace: assigning, isPointwise: true },
      pointwise(name, a, b),
    ];
  };

const unary =
  (name: string): Row =>
  ({ x }) => [pointwise(name, x), isFloat(x.dtype) && !/^a.*h$/.test(name) && foreach(name, x)];

const arithmetic =
  (name: string, operator: string): Row =>
  (s) => [binary(name, operator)(s), foreach(name, s.x, s.inputs[1].number ?? list([s.inputs[1]]))];

/** A sum with a product or a quotient, in one call. */
function addingInOne(s: Site): Ways {
  const [x, addend] = s.inputs;
  const [product, quotient] = ["Mul", "Div"].map((op) => s.operandsOf(addend, op));
  const [a, b] = product ?? quotient ?? [];
  if (!a || !isFloat(x.dtype)) return false;
  const [name, ...rest] =
    product && b.number ? ["add", a, `alpha=${b.number}`] : [product ? "addcmul" : "addcdiv", a, b];
  return (x.mayAlias(a) || x.mayAlias(b) ? callable : updating)(String(name), x, ...rest);
}

const comparison =
  (name: string): Row =>
  (s) =>
    withOut(name, s.x, secondOperand(s));

const logical =
  (name: string): Row =>
  ({ inputs: [a, b] }) =>
    pointwise(name, a, b);

const extreme =
  (name: "max" | "min", bound: string): Row =>
  ({ inputs: [a, b, ...more] }) =>
    b &&
    more.length === 0 && [
      withOut(`${name}imum`, a, b).map((way) => ({ ...way, isPointwise: true })),
      pointwise(`clamp_${bound}`, a, b.number ?? b),
      `torch.${name}(${a}, ${b})`,
      `torch.f${name}(${a}, ${b})`,
    ];

const stacked =
  (reduction: string): Row =>
  ({ inputs, y }) =>
    inputs.every((operand) => operand.isLike(y)) && `torch.stack(${list(inputs)}).${reduction}(0)`;

const gelu = (s: Site): string => call("F.gelu", s.x, s.word("approximate") === "tanh" && 'approximate="tanh"');

const swish = (s: Site): string =>
  s.number("alpha") === 1 ? `F.silu(${s.x})` : `${s.x} * torch.sigmoid(${s.float("alpha")} * ${s.x})`;

function pow(s: Site): Ways {
  const [base, exponent] = s.inputs;
  // PyTorch refuses an integer to a negative power, and makes a float of one to a fraction.
  expect(isFloat(base.dtype) || (!isFloat(exponent.dtype) && !exponent.mayBeNegative), "of an integer to such a power");
  const power = exponent.number ?? s.cast(exponent);
  return [pointwise("pow", base, power), `${base} ** (${power})`];
}

export const ELEMENTWISE: Rows = {
  ...Object.fromEntries(FUNCTIONS.split(" ").map((op) => [op, unary(op.toLowerCase())])),
  Reciprocal: (s) => [unary("reciprocal")(s), s.operandsOf(s.x, "Sqrt")?.map((root) => `torch.rsqrt(${root})`)],
  Erf: (s) => pointwise("erf", s.floats),
  Not: ({ x }) => pointwise("logical_not", x),
  BitwiseNot: ({ x }) => pointwise("bitwise_not", x),
  IsNaN: ({ x }) => [callable("isnan", x), `${x} != ${x}`],

  Add: (s) => [arithmetic("add", "+")(s), addingInOne(s)],
  Sub: arithmetic("sub", "-"),
  Mul: arithmetic("mul", "*"),
  Div(s) {
    const [a, b] = s.inputs;
    return isFloat(a.dtype) ? arithmetic("div", "/")(s) : pointwise("div", a, b.number ?? b, 'rounding_mode="trunc"');
  },
  Mod: (s) => binary(s.flag("fmod") ? "fmod" : "remainder")(s),
  Pow: pow,
  Max: extreme("max", "min"),
  Min: extreme("min", "max"),
  Sum: stacked("sum"),
  Mean: stacked("mean"),
  Equal: comparison("eq"),
  Less: comparison("lt"),
  LessOrEqual: comparison("le"),
  Greater: comparison("gt"),
  GreaterOrEqual: comparison("ge"),
  And: logical("logical_and"),
  Or: logical("logical_or"),
  Xor: logical("logical_xor"),
  BitwiseAnd: binary("bitwise_and", "&"),
  BitwiseOr: binary("bitwise_or", "|"),
  BitwiseXor: binary("bitwise_xor", "^"),
  BitShift: (s) => binary(`bitwise_${s.word("direction").toLowerCase()}_shift`)(s),
  Where: ({ inputs: [condition, a, b], y }) => [
    {
      text: call("torch.where", condition, a, b),
      out: (target) => call("torch.where", condition, a, b, `out=${target}`),
    },
    a.rank === 0 && b.isLike(y) && updating("masked_fill", b, condition, a.number ?? a),
    b.rank === 0 && a.isLike(y) && updating("masked_fill", a, `~${condition}`, b.number ?? b),
    `${a}.where(${condition}, ${b})`,
  ],

  Relu: ({ x }) => [activation("relu", x), updating("relu", x), pointwise("clamp_min", x, 0)],
  LeakyRelu: (s) => activation("leaky_relu", s.x, s.float("alpha")),
  Elu: (s) => activation("elu", s.x, s.float("alpha")),
  Celu: (s) => activation("celu", s.x, s.float("alpha")),
  // Its constants have more digits than ONNX's, which float64 shows.
  Selu: (s) => Object.keys(s.node.attrs).length === 0 && s.x.dtype !== "float64" && activation("selu", s.x),
  HardSigmoid: (s) =>
    s.number("alpha") === Math.fround(1 / 6) &&
    s.number("beta") === 0.5 &&
    s.x.dtype !== "float64" &&
    activation("hardsigmoid", s.x),
  HardSwish: ({ x }) => [activation("hardswish", x), `${x} * F.relu6(${x} + 3) / 6`],
  Gelu: gelu,
  Mish: ({ x }) => activation("mish", x),
  Swish: (s) => (s.number("alpha") === 1 ? activation("silu", s.x) : swish(s)),
  // Past its threshold it gives the argument, and the usual one of 20 is too early for float64.
  Softplus: ({ x }) => call("F.softplus", x, x.dtype === "float64" && "threshold=40"),
  Softsign: ({ x }) => `F.softsign(${x})`,
  ThresholdedRelu: (s) => activation("threshold", s.x, s.float("alpha"), 0),
  Shrink: (s) =>
    s.number("lambd") >= 0 && [
      s.number("bias") === 0 && call("F.hardshrink", s.floats, s.float("lambd")),
      s.number("bias") === s.number("lambd") && call("F.softshrink", s.floats, s.float("lambd")),
    ],
  PRelu({ floats: x, inputs: [, slope] }) {
    const sides = [...Array<number>(x.rank - slope.rank).fill(1), ...slope.sides];
    const isByChannel = sides.every((side, axis) => side === 1 || (axis === 1 && side));
    // It multiplies a zero by the slope too, which ONNX doesn't.
    return isByChannel && slope.isSurelyFinite && `F.prelu(${x}, ${slope}.flatten())`;
  },
  Clip({ inputs: [x, least, most] }) {
    const bounds = [least, most].filter(Boolean);
    const areNumbers = bounds.every(({ number }) => number);
    const [min, max] = [least, most].map((bound) => bound && (areNumbers ? bound.number : bound.text));
    return (
      bounds.length > 0 &&
      bounds.every(({ rank }) => rank === 0) &&
      pointwise("clamp", x, min && `min=${min}`, max && `max=${max}`)
    );
  },
  SwiGLU: (s) => `${swish(s)} * ${s.inputs[1]}`,
  GeGLU: (s) => s.x.dtype !== "float16" && s.x.dtype !== "bfloat16" && `${gelu(s)} * ${s.inputs[1]}`,

  Identity: ({ x }) => [`${x}.clone()`, view(`${x}.view_as(${x})`), view(`${x}.contiguous()`), view(`${x}.detach()`)],
  Dropout: (s) => s.isSingle && view(call("F.dropout", s.x, "training=False")),
  Cast: (s) => [
    view(s.language.cast(s.x.text, s.y.dtype)),
    `${s.x}.to(${s.dtype}, copy=True)`,
    view(`${s.x}.type(${s.dtype})`),
  ],
  CastLike: ({ inputs: [x, like] }) => views([{ text: `${x}.type_as(${like})` }, { text: `${x}.to(${like}.dtype)` }]),
  BitCast: (s) => view(`${s.x}.view(${s.dtype})`),
};
