// JAX sums small integers in a wider type, so those rows name the result's.
import { isFloat, TYPES } from "../../tensor/dtype.js";
import { range } from "../../tensor/shape.js";
import {
  along,
  cumulative,
  expectPlainNorm,
  extremePosition,
  geometryOf,
  reduced,
  rowwise,
  twoOperands,
} from "../phrases.js";
import { pythonString } from "../python-text.js";
import { type Argument, call, indexAt, list, truth, tuple } from "../python.js";
import { expect, type Row, type Rows, type Site, type Ways } from "../site.js";

const typed = (s: Site): Argument => !isFloat(s.y.dtype) && `dtype=${s.dtype}`;

const reduction =
  (rule: (x: string, how: Argument[], s: Site) => Ways): Row =>
  (s) => {
    const { x, axes, keeps } = reduced(s);
    return rule(x, [`axis=${tuple(axes)}`, keeps && "keepdims=True"], s);
  };

const sum = (x: string, how: Argument[], s: Site): string => call("jnp.sum", x, ...how, typed(s));
const extreme = (name: string): Row => reduction((x, how, s) => !s.x.isEverEmpty && call(`jnp.${name}`, x, ...how));

const position =
  (name: string): Row =>
  (s) =>
    extremePosition(s, (x, axis, keeps) => call(`jnp.${name}`, x, axis, keeps && "keepdims=True"));

const scan =
  (name: string, combine: string, neutral: "zeros" | "ones"): Row =>
  (s) => [
    cumulative(s, (x, axis) => call(`jnp.${name}`, x, axis, typed(s)), neutral),
    !s.flag("exclusive") && call(`lax.${name}`, s.x, s.axis(), s.flag("reverse") && "reverse=True"),
    cumulative(s, (x, axis) => call("lax.associative_scan", combine, x, `axis=${axis}`), neutral),
  ];

const spatial = ({ x }: Site): Argument[] => [`axis=${tuple(range(x.rank).slice(2))}`, "keepdims=True"];
const gelu = (s: Site): string => call("jax.nn.gelu", s.x, `approximate=${truth(s.word("approximate") === "tanh")}`);
const swish = (s: Site): string =>
  s.number("alpha") === 1 ? `jax.nn.silu(${s.x})` : `${s.x} * jax.nn.sigmoid(${s.float("alpha")} * ${s.x})`;

/** As Flax does it: the moments in float32 at least. */
function normalized(s: Site, axes: readonly number[], isCentered = true): string {
  expectPlainNorm(s);
  const mean = (text: string): string => call("jnp.mean", text, `axis=${tuple(axes)}`, "keepdims=True");
  const isNarrow = TYPES[s.x.dtype].bits < 32;
  const wide = isNarrow ? s.named(s.cast(s.x, "float32")) : s.x.text;
  const centered = isCentered ? s.named(`${wide} - ${mean(wide)}`) : wide;
  const result = `${centered} * lax.rsqrt(${mean(`${centered} ** 2`)} + ${s.float("epsilon")})`;
  return isNarrow ? s.cast(`(${result})`) : result;
}

const channels = (s: Site, position: number): string => along(s.inputs[position], Math.min(1, s.x.rank - 1), s.x.rank);

function pooled(s: Site, x: string, start: string, combine: string, padsCount = false): string {
  const { kernel, stride, dilation, before, after, overhang } = geometryOf(s);
  const whole = (values: readonly number[]): string => tuple([1, 1, ...values]);
  const pads = before.map((count, at) => (padsCount ? [0, overhang[at]] : [count, after[at] + overhang[at]]));
  const padding = list([[0, 0], [0, 0], ...pads].map(tuple));
  return call(
    "lax.reduce_window",
    x,
    start,
    combine,
    whole(kernel),
    whole(stride),
    padding,
    dilation.some((step) => step > 1) && `window_dilation=${whole(dilation)}`,
  );
}

function averagePool(s: Site): Ways {
  const [{ before, after }, countsPads] = [geometryOf(s), s.flag("count_include_pad")];
  const sides = s.x.sizes.map((size, axis) =>
    countsPads && axis > 1 ? `${size} + ${before[axis - 2] + after[axis - 2]}` : size,
  );
  const counts = pooled(s, `jnp.ones(${list(sides)}, ${s.dtype})`, "0.0", "lax.add", countsPads);
  return `${pooled(s, s.x.text, "0.0", "lax.add")} / ${counts}`;
}

function conv(s: Site): Ways {
  const [[x, weights, bias], { stride, dilation, before, after }] = [s.inputs, geometryOf(s)];
  const padding = list(before.map((count, at) => tuple([count, after[at]])));
  const groups = s.number("group") > 1 && `feature_group_count=${s.number("group")}`;
  const result = call(
    "lax.conv_general_dilated",
    x,
    weights,
    tuple(stride),
    padding,
    `rhs_dilation=${tuple(dilation)}`,
    groups,
  );
  return bias ? `${result} + ${channels(s, 2)}` : result;
}

export const ARITHMETIC: Rows = {
  Erf: (s) => `lax.erf(${s.floats})`,
  Sigmoid: ({ x }) => [`jax.nn.sigmoid(${x})`, `lax.logistic(${x})`],
  Div: (s) => !isFloat(s.x.dtype) && `lax.div(*jnp.broadcast_arrays(${s.inputs.join(", ")}))`,
  Mod: (s) => s.flag("fmod") && call("jnp.fmod", ...twoOperands(s)),
  Pow(s) {
    const [base, exponent] = s.inputs;
    expect(
      isFloat(base.dtype) || (!isFloat(exponent.dtype) && !exponent.mayBeNegative),
      "of an integer to such a power",
    );
    return [`${base} ** (${exponent.number ?? s.cast(exponent)})`, call("jnp.power", base, s.cast(exponent))];
  },
  Relu: ({ x }) => [`jax.nn.relu(${x})`, `jnp.maximum(${x}, 0)`],
  LeakyRelu: (s) => call("jax.nn.leaky_relu", s.x, s.float("alpha")),
  Elu: (s) => call("jax.nn.elu", s.x, s.float("alpha")),
  Celu: (s) => call("jax.nn.celu", s.x, s.float("alpha")),
  HardSwish: ({ x }) => `jax.nn.hard_swish(${x})`,
  Gelu: gelu,
  Mish: ({ x }) => `jax.nn.mish(${x})`,
  Swish: swish,
  Softplus: ({ x }) => `jax.nn.softplus(${x})`,
  Softsign: ({ x }) => `jax.nn.soft_sign(${x})`,
  SwiGLU: (s) => `${swish(s)} * ${s.inputs[1]}`,
  GeGLU: (s) => TYPES[s.x.dtype].bits > 16 && `${gelu(s)} * ${s.inputs[1]}`,
  BitCast: (s) => ![s.x.dtype, s.y.dtype].includes("bool") && call("lax.bitcast_convert_type", s.x, s.dtype),

  ReduceSum: reduction(sum),
  ReduceMean: reduction((x, how, s) => s.floats && call("jnp.mean", x, ...how)),
  ReduceMax: extreme("max"),
  ReduceMin: extreme("min"),
  ReduceProd: reduction((x, how, s) => call("jnp.prod", x, ...how, typed(s))),
  ReduceL1: reduction((x, how, s) => sum(`jnp.abs(${x})`, how, s)),
  ReduceL2: reduction((x, how, s) => s.floats && `jnp.sqrt(${sum(`${x} * ${x}`, how, s)})`),
  ReduceSumSquare: reduction((x, how, s) => sum(`jnp.square(${x})`, how, s)),
  ReduceLogSum: reduction((x, how, s) => s.floats && `jnp.log(${sum(x, how, s)})`),
  ReduceLogSumExp: reduction((x, how, s) => s.floats && call("jax.nn.logsumexp", x, ...how)),
  ArgMax: position("argmax"),
  ArgMin: position("argmin"),
  CumSum: scan("cumsum", "jnp.add", "zeros"),
  CumProd: scan("cumprod", "jnp.multiply", "ones"),
  TopK(s) {
    const [{ x }, axis, count] = [s, s.axis(), s.number("K")];
    const order = call("jnp.argsort", x, axis, "stable=True", s.flag("largest") && "descending=True");
    const indices = s.named(s.language.cast(`${order}${indexAt(axis, `:${count}`)}`, "int64"));
    const values = call("jnp.take_along_axis", x, indices, axis);
    return s.isSingle ? values : `${values}, ${indices}`;
  },
  Softmax: (s) => !s.x.isEverEmpty && rowwise(s, (x, axis) => call("jax.nn.softmax", x, axis)),
  LogSoftmax: (s) => !s.x.isEverEmpty && rowwise(s, (x, axis) => call("jax.nn.log_softmax", x, axis)),
  Hardmax: (s) =>
    !s.x.isEverEmpty &&
    rowwise(s, (x, axis) =>
      call("jax.nn.one_hot", `jnp.argmax(${x}, ${axis})`, `${x}.shape[${axis}]`, `dtype=${s.dtype}`, `axis=${axis}`),
    ),
  GlobalAveragePool: (s) => call("jnp.mean", s.x, ...spatial(s)),
  GlobalMaxPool: (s) => call("jnp.max", s.x, ...spatial(s)),
  MaxPool: (s) => s.isSingle && pooled(s, s.floats.text, "-jnp.inf", "lax.max"),
  AveragePool: averagePool,
  Conv: conv,
  Einsum: (s) =>
    call(
      "jnp.einsum",
      pythonString(s.word("equation")),
      ...s.inputs,
      !isFloat(s.y.dtype) && `preferred_element_type=${s.dtype}`,
    ),

  LayerNormalization: (s) =>
    `${normalized(s, range(s.x.rank).slice(s.axis()))} * ${s.inputs[1]}${s.inputs[2] ? ` + ${s.inputs[2]}` : ""}`,
  RMSNormalization: (s) => `${normalized(s, range(s.x.rank).slice(s.axis()), false)} * ${s.inputs[1]}`,
  InstanceNormalization: (s) => `${normalized(s, range(s.x.rank).slice(2))} * ${channels(s, 1)} + ${channels(s, 2)}`,
  BatchNormalization(s) {
    expectPlainNorm(s);
    const [scale, bias, mean, variance] = [1, 2, 3, 4].map((at) => channels(s, at));
    return `(${s.x} - ${mean}) / jnp.sqrt(${variance} + ${s.float("epsilon")}) * ${scale} + ${bias}`;
  },
};
