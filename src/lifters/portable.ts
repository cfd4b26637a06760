// The rows that read alike in every language. A language's own row for an operator adds ways before these.
import { storedBy } from "../graph/graph.js";
import { type DType, isFloat, TYPES } from "../tensor/dtype.js";
import { range } from "../tensor/shape.js";
import { elementOf, type Tensor } from "../tensor/tensor.js";
import { along, product, twoOperands } from "./phrases.js";
import { call, dataOf, indexAt, list, literal } from "./python.js";
import { expect, type Row, type Rows, type Site, view } from "./site.js";

const FUNCTIONS = {
  Abs: "abs",
  Acos: "arccos",
  Acosh: "arccosh",
  Asin: "arcsin",
  Asinh: "arcsinh",
  Atan: "arctan",
  Atanh: "arctanh",
  Ceil: "ceil",
  Cos: "cos",
  Cosh: "cosh",
  Exp: "exp",
  Expm1: "expm1",
  Floor: "floor",
  IsNaN: "isnan",
  Log: "log",
  Log1p: "log1p",
  Round: "round",
  Sign: "sign",
  Sin: "sin",
  Sinh: "sinh",
  Sqrt: "sqrt",
  Tan: "tan",
  Tanh: "tanh",
};

const OPERATORS = {
  Add: "+",
  Sub: "-",
  Mul: "*",
  Equal: "==",
  Less: "<",
  LessOrEqual: "<=",
  Greater: ">",
  GreaterOrEqual: ">=",
  And: "&",
  Or: "|",
  Xor: "^",
  BitwiseAnd: "&",
  BitwiseOr: "|",
  BitwiseXor: "^",
};

const infix =
  (operator: string): Row =>
  (s) =>
    twoOperands(s).join(` ${operator} `);

/** The sides of the blocks that DepthToSpace and SpaceToDepth move, and the order that they get. */
function movedBlocks(s: Site, sides: readonly (string | number)[], order: readonly number[], shape: readonly string[]) {
  return view(`${s.language.permuted(`${s.x}.reshape(${list(sides)})`, order)}.reshape(${list(shape)})`);
}

/** A scale or a zero point, for the whole tensor or along its axis. */
function granular(s: Site, position: number): string | undefined {
  const operand = s.inputs[position];
  expect(s.number("block_size", 0) === 0, "in blocks");
  if (!operand) return undefined;
  if (operand.sides.every((side) => side === 1)) return operand.rank === 0 ? operand.text : `${operand}.reshape([])`;
  return along(operand, s.axis(), s.x.rank);
}

/** Whether both languages give an operator on these two types the second one. */
const isPromoted = (from: DType, to: DType): boolean =>
  isFloat(from) === isFloat(to)
    ? TYPES[from].kind === TYPES[to].kind && TYPES[from].bits < TYPES[to].bits
    : isFloat(to) && from !== "bool";

export const PORTABLE: Rows = {
  ...Object.fromEntries(
    Object.entries(FUNCTIONS).map(([op, name]) => [op, ({ lib, x }: Site) => `${lib}.${name}(${x})`]),
  ),
  ...Object.fromEntries(Object.entries(OPERATORS).map(([op, operator]) => [op, infix(operator)])),
  Neg: ({ x }) => `-${x}`,
  Not: ({ x }) => `~${x}`,
  BitwiseNot: ({ x }) => `~${x}`,
  Reciprocal: ({ x }) => `1 / ${x}`,
  Div: (s) => isFloat(s.x.dtype) && infix("/")(s),
  Mod: (s) => !s.flag("fmod") && infix("%")(s),
  BitShift: (s) => infix(s.word("direction") === "LEFT" ? "<<" : ">>")(s),
  Sum: (s) => s.inputs.join(" + "),
  Mean: (s) => `(${s.inputs.join(" + ")}) / ${s.inputs.length}`,
  Max: ({ lib, inputs }) => inputs.map(String).reduce((a, b) => call(`${lib}.maximum`, a, b)),
  Min: ({ lib, inputs }) => inputs.map(String).reduce((a, b) => call(`${lib}.minimum`, a, b)),
  Where: ({ lib, inputs: [condition, a, b] }) => call(`${lib}.where`, condition, a, b.number ?? b),
  IsInf(s) {
    const [negative, positive] = [s.flag("detect_negative"), s.flag("detect_positive")];
    if (!negative && !positive) return call(`${s.lib}.zeros_like`, s.x, `dtype=${s.dtype}`);
    return `${s.lib}.is${negative && positive ? "" : negative ? "neg" : "pos"}inf(${s.x})`;
  },

  LeakyRelu: (s) => `${s.lib}.where(${s.x} < 0, ${s.x} * ${s.float("alpha")}, ${s.x})`,
  PRelu: ({ lib, inputs: [x, slope] }) => `${lib}.where(${x} < 0, ${x} * ${slope}, ${x})`,
  Selu: (s) => `${s.float("gamma")} * ${s.lib}.where(${s.x} < 0, ${s.float("alpha")} * ${s.lib}.expm1(${s.x}), ${s.x})`,
  ThresholdedRelu: (s) => `${s.lib}.where(${s.x} > ${s.float("alpha")}, ${s.x}, 0)`,
  HardSigmoid: (s) => `${s.lib}.clip(${s.x} * ${s.float("alpha")} + ${s.float("beta")}, 0, 1)`,
  Shrink(s) {
    const [{ lib, floats: x }, bias, lambda] = [s, s.float("bias"), s.float("lambd")];
    return `${lib}.where(${x} < -${lambda}, ${x} + ${bias}, ${lib}.where(${x} > ${lambda}, ${x} - ${bias}, 0))`;
  },
  Clip(s) {
    const bounds = [s.inputs[1], s.inputs[2]];
    const areNumbers = bounds.every((bound) => !bound || bound.number);
    const texts = bounds.map((bound) =>
      !bound ? "None" : areNumbers ? bound.number : bound.rank ? `${bound}.reshape([])` : bound,
    );
    return bounds.some(Boolean) ? call(`${s.lib}.clip`, s.x, ...texts) : view(s.x.text);
  },
  Identity: ({ x }) => [view(x.text), view(`${x}[...]`)],
  Dropout: (s) => view(s.isSingle ? s.x.text : `${s.x}, ${s.lib}.ones_like(${s.x}, dtype=${s.language.dtype("bool")})`),
  Cast(s) {
    const way = view(s.language.cast(s.x.text, s.y.dtype));
    return [way, isPromoted(s.x.dtype, s.y.dtype) && { ...way, uncast: s.x.text }];
  },
  CastLike: (s) => view(s.language.cast(s.x.text, s.y.dtype)),

  Reshape(s) {
    const copies = s.flag("allowzero") ? [] : s.fixed((own) => own.list("shape").map((side) => side === 0));
    return view(
      `${s.x}.reshape(${list(s.items("shape").map((side, axis) => (copies[axis] ? s.x.size(axis) : side)))})`,
    );
  },
  Flatten(s) {
    const [{ sizes }, axis] = [s.x, s.number("axis")];
    return view(`${s.x}.reshape(${product(sizes.slice(0, axis))}, ${product(sizes.slice(axis))})`);
  },
  Unsqueeze(s) {
    const axes = s.operand("axes")?.rank === 0 ? [(s.number("axes") + s.y.rank) % s.y.rank] : s.axes("axes", s.y.rank)!;
    return view(
      `${s.x}${axes.length > 0 ? list(range(Math.max(...axes) + 1).map((at) => (axes.includes(at) ? "None" : ":"))) : ""}`,
    );
  },
  Transpose: (s) => view(s.language.permuted(s.x.text, s.numbers("perm") ?? range(s.x.rank).reverse())),
  Expand(s) {
    const shape =
      s.y.isFixed && s.operand("shape")!.holding.isConstant
        ? list(s.y.sizes)
        : `${s.lib}.broadcast_shapes(${s.x}.shape, ${list(s.items("shape"))})`;
    return view(call(`${s.lib}.broadcast_to`, s.x, shape), { overlaps: true });
  },
  Tile: (s) => call(`${s.lib}.tile`, s.x, list(s.items("repeats"))),
  Concat: (s) => s.language.concatenated(s.inputs, s.number("axis")),
  Split(s) {
    const [axis, parts] = [s.axis(), s.results.map(({ sides }) => sides[s.axis()])];
    expect(!parts.includes(undefined), "into parts whose sizes differ between the data sets");
    const starts = parts.map((_, at) => parts.slice(0, at).reduce((sum: number, size) => sum + size!, 0));
    return view(starts.map((start, at) => `${s.x}${indexAt(axis, `${start}:${start + parts[at]!}`)}`).join(", "));
  },
  Trilu: (s) => call(`${s.lib}.${s.flag("upper") ? "triu" : "tril"}`, s.x, s.inputs[1] && s.number("k")),
  DepthToSpace(s) {
    const [size, [n, , h, w]] = [s.number("blocksize"), s.x.sizes];
    const c = `${s.x.size(1)} // ${size * size}`;
    const shape = [n, c, `${h} * ${size}`, `${w} * ${size}`];
    return s.word("mode") === "CRD"
      ? movedBlocks(s, [n, c, size, size, h, w], [0, 1, 4, 2, 5, 3], shape)
      : movedBlocks(s, [n, size, size, c, h, w], [0, 3, 4, 1, 5, 2], shape);
  },
  SpaceToDepth(s) {
    const [size, [n, c]] = [s.number("blocksize"), s.x.sizes];
    const [h, w] = [2, 3].map((axis) => `${s.x.size(axis)} // ${size}`);
    const order = s.word("mode") === "CRD" ? [0, 1, 3, 5, 2, 4] : [0, 3, 5, 1, 2, 4];
    return movedBlocks(s, [n, c, h, size, w, size], order, [n, `${c} * ${size * size}`, h, w]);
  },
  // A scalar index gives a view.
  Gather: (s) => view(`${s.x}${indexAt(s.axis(), s.inputs[1].number ?? s.inputs[1])}`),
  GatherND(s) {
    const [x, indices] = s.inputs;
    expect(s.number("batch_dims", 0) === 0, "with batch_dims");
    return view(
      `${x}${list(range(s.fixed(({ inputs }) => inputs[1].shape.at(-1)!)).map((at) => `${indices}[..., ${at}]`))}`,
    );
  },
  OneHot(s) {
    const [{ lib, x, inputs }, depth, axis] = [s, Math.trunc(s.number("depth")), s.axis(s.y.rank)];
    const indices = s.named(`${s.cast(x, "int64")}${indexAt(axis, "None")}`);
    const classes = s.named(along(`${lib}.arange(${depth})`, axis, s.y.rank));
    return `${lib}.where((${indices} == ${classes}) | (${indices} == ${classes} - ${depth}), ${inputs[2]}[1], ${inputs[2]}[0])`;
  },

  Constant(s) {
    const tensor = storedBy(s.node);
    return tensor && s.language.tensor(dataOf(tensor), tensor.dtype);
  },
  ConstantOfShape(s) {
    const value = s.node.attrs.value as Tensor | undefined;
    const filler = literal(s.y.dtype, value ? elementOf(value, 0) : 0);
    return call(`${s.lib}.full`, list(s.items("input")), filler, `dtype=${s.dtype}`);
  },
  Range(s) {
    expect(!s.y.isEverEmpty && TYPES[s.y.dtype].bits >= 32, "that is empty, or of 16 bits");
    return call(`${s.lib}.arange`, ...["start", "limit", "delta"].map((name) => s.scalar(name)), `dtype=${s.dtype}`);
  },
  EyeLike(s) {
    const [rows, columns] = s.x.sizes.map((size) => `${s.lib}.arange(${size})`);
    return s.cast(`(${rows}[:, None] + ${s.number("k")} == ${columns})`);
  },

  MatMul: ({ inputs: [a, b] }) => `${a} @ ${b}`,
  Gemm(s) {
    const [a, b] = ["transA", "transB"].map(
      (flag, at) => `${s.inputs[at]}${s.flag(flag) && s.inputs[at].rank > 1 ? ".mT" : ""}`,
    );
    const scaled = (text: string, name: string): string =>
      s.number(name) === 1 ? text : `${isFloat(s.x.dtype) ? s.float(name) : s.number(name)} * (${text})`;
    const bias = s.inputs[2] && s.number("beta") !== 0 ? ` + ${scaled(s.inputs[2].text, "beta")}` : "";
    return scaled(`${a} @ ${b}`, "alpha") + bias;
  },
  QuantizeLinear(s) {
    const [scale, zero] = [granular(s, 1), granular(s, 2)];
    expect([s.x, s.inputs[1]].every(({ dtype }) => dtype === "float32") && !s.number("precision", 0), "but in float32");
    const shifted = `${s.lib}.round(${s.x} / ${scale})${zero ? ` + ${s.cast(zero, "float32")}` : ""}`;
    return s.cast(call(`${s.lib}.clip`, shifted, ...TYPES[s.y.dtype].range));
  },
  DequantizeLinear(s) {
    const [scale, zero] = [granular(s, 1), granular(s, 2)];
    expect(
      [s.y, s.inputs[1]].every(({ dtype }) => dtype === "float32"),
      "but in float32",
    );
    return `${zero ? `(${s.cast(s.x)} - ${s.cast(zero)})` : s.cast(s.x)} * ${scale}`;
  },
};
