// PyTorch sums any integers as int64, so those rows name the result's type.
import { isFloat } from "../../tensor/dtype.js";
import { range } from "../../tensor/shape.js";
import { cumulative, extremePosition, reduced, rowwise } from "../phrases.js";
import { pythonString } from "../python-text.js";
import { type Argument, call, list, truth } from "../python.js";
import { expect, type Row, type Rows, type Site, view, type Ways } from "../site.js";
import { callable, inPlace, withOut } from "./calls.js";

const keeping = (keeps: boolean): Argument => keeps && "keepdim=True";
const typed = (s: Site): Argument => !isFloat(s.y.dtype) && `dtype=${s.dtype}`;

/** `rule` gets the operand, and the arguments that say along what. */
const reduction =
  (rule: (x: string, how: Argument[], s: Site) => ReturnType<Row>): Row =>
  (s) => {
    const { x, axes, keeps } = reduced(s);
    return rule(x, [`dim=${axes.length === 1 ? axes[0] : list(axes)}`, keeping(keeps)], s);
  };

const sum = (text: string, how: Argument[], s: Site): string => call(`${text}.sum`, ...how, typed(s));
const norm = (x: string, order: number, how: Argument[]): string => call("torch.linalg.vector_norm", x, order, ...how);

/** What a reduction of a flattened tensor reads, as its function for all elements at once. */
function ofAll(s: Site, name: string, isReduced = true): Ways {
  const whole = s.x.rank === 1 && isReduced && s.operandsOf(s.x, "Reshape")?.[0];
  return whole && `${whole}.${name}()${s.y.rank === 1 ? "[None]" : ""}`;
}

const extreme = (name: string): Row =>
  reduction((x, how, s) => {
    expect(!s.x.isEverEmpty, "of an empty tensor");
    const alongOne = reduced(s).axes.length === 1 && `${call(`${x}.${name}`, ...how)}.values`;
    return [withOut(`a${name}`, x, ...how), alongOne, ofAll(s, name, x === s.x.text)];
  });

const position =
  (name: string): Row =>
  (s) => [
    extremePosition(s, (x, axis, keeps) => call(`torch.arg${name}`, x, axis, keeping(keeps))),
    extremePosition(s, (x, axis, keeps) => `${call(`${x}.${name}`, axis, keeping(keeps))}.indices`),
    ofAll(s, `arg${name}`, !s.flag("select_last_index")),
  ];

const scan =
  (name: string, neutral: "zeros" | "ones"): Row =>
  (s) =>
    s.flag("reverse") || s.flag("exclusive")
      ? cumulative(s, (x, axis) => call(`torch.${name}`, x, axis, typed(s)), neutral)
      : inPlace(withOut(name, s.x, s.axis(), typed(s)), s.x, `${s.x}.${name}_(${s.axis()})`);

const softmax =
  (name: string): Row =>
  (s) => [rowwise(s, (x, axis) => call(`F.${name}`, x, axis)), rowwise(s, (x, axis) => `${x}.${name}(${axis})`)];

const spatial = ({ x }: Site): Argument[] => [`dim=${list(range(x.rank).slice(2))}`, "keepdim=True"];

export const REDUCTIONS: Rows = {
  ReduceSum: reduction((x, how, s) => withOut("sum", x, ...how, typed(s))),
  ReduceMean: reduction((x, how, s) => s.floats && withOut("mean", x, ...how)),
  ReduceMax: extreme("max"),
  ReduceMin: extreme("min"),
  ReduceProd(s) {
    const { x, axes, keeps } = reduced(s);
    return axes
      .toSorted((a, b) => b - a)
      .reduce((text, axis) => call(`${text}.prod`, axis, keeping(keeps), typed(s)), x);
  },
  ReduceL1: reduction((x, how, s) => [sum(`${x}.abs()`, how, s), isFloat(s.x.dtype) && norm(x, 1, how)]),
  ReduceL2: reduction((x, how, s) => s.floats && [norm(x, 2, how), `${sum(`${x}.square()`, how, s)}.sqrt()`]),
  ReduceSumSquare: reduction((x, how, s) => [sum(`${x}.square()`, how, s), sum(`(${x} * ${x})`, how, s)]),
  ReduceLogSum: reduction((x, how, s) => s.floats && `${sum(x, how, s)}.log()`),
  ReduceLogSumExp: reduction((x, how, s) => s.floats && withOut("logsumexp", x, ...how)),
  ArgMax: position("max"),
  ArgMin: position("min"),
  CumSum: scan("cumsum", "zeros"),
  CumProd: scan("cumprod", "ones"),
  LogCumSumExp: (s) => callable("logcumsumexp", s.x, s.axis()),
  // `topk` leaves the order of equal values open, and ONNX doesn't.
  TopK(s) {
    const [{ x }, axis, count, largest] = [s, s.axis(), s.items("K")[0], truth(s.flag("largest"))];
    const sorted = s.named(call("torch.sort", x, `dim=${axis}`, `descending=${largest}`, "stable=True"));
    const [values, indices] = ["values", "indices"].map((part) => call(`${sorted}.${part}.narrow`, axis, 0, count));
    const tops = [`${call("torch.topk", x, count, axis, `largest=${largest}`)}.values`, values];
    return tops.map((top) => (s.isSingle ? top : `${top}, ${indices}`));
  },
  Softmax: softmax("softmax"),
  LogSoftmax: softmax("log_softmax"),
  Hardmax: (s) =>
    !s.x.isEverEmpty &&
    rowwise(s, (x, axis) => `torch.zeros_like(${x}).scatter(${axis}, ${x}.argmax(${axis}, keepdim=True), 1)`),
  GlobalAveragePool: (s) => [
    call(`${s.x}.mean`, ...spatial(s)),
    s.x.rank <= 5 && !s.x.isEverEmpty && `F.adaptive_avg_pool${s.x.rank - 2}d(${s.x}, 1)`,
  ],
  GlobalMaxPool: (s) => [
    call(`${s.x}.amax`, ...spatial(s)),
    s.x.rank <= 5 && !s.x.isEverEmpty && `F.adaptive_max_pool${s.x.rank - 2}d(${s.x}, 1)`,
  ],
  GlobalLpPool: (s) => norm(s.x.text, s.number("p"), spatial(s)),
  LpNormalization(s) {
    const length = s.named(norm(s.x.text, s.number("p"), [`dim=${s.axis()}`, "keepdim=True"]));
    return `torch.where(${length} == 0, 0, ${s.x} / ${length})`;
  },

  MatMul({ inputs: [a, b] }) {
    const name = a.rank === b.rank && { 1: "dot", 2: "mm" }[a.rank];
    return [withOut("matmul", a, b), name && withOut(name, a, b), b.rank === 2 && `F.linear(${a}, ${b}.T)`];
  },
  Gemm(s) {
    const [a, b] = ["transA", "transB"].map((flag, at) => `${s.inputs[at]}${s.flag(flag) ? ".T" : ""}`);
    const [bias, scales] = [s.inputs[2], ["alpha", "beta"].filter((name) => s.number(name) !== 1)];
    const rest = [a, b, ...scales.map((name) => `${name}=${s.float(name)}`)];
    // As in BLAS, a product whose factor is 0 isn't computed, and so gives no NaN.
    const isAsDefined = s.number("alpha") !== 0 || s.inputs.slice(0, 2).every(({ isSurelyFinite }) => isSurelyFinite);
    return (
      s.floats.rank === 2 && [
        bias && isAsDefined && inPlace(withOut("addmm", bias, ...rest), bias, call(`${bias}.addmm_`, ...rest)),
        scales.length === 0 && (!bias || bias.rank === 1) && call("F.linear", a, `${b}.T`.replace(".T.T", ""), bias),
      ]
    );
  },
  Einsum(s) {
    const summed = (operands: string[]): string => call("torch.einsum", pythonString(s.word("equation")), ...operands);
    // It widens an integer operand that it sums by itself, and then can't multiply that with the others.
    const isNarrow = !isFloat(s.y.dtype) && s.y.dtype !== "int64";
    return view(
      isNarrow ? `${summed(s.inputs.map((x) => `${x}.long()`))}.to(${s.dtype})` : summed(s.inputs.map(String)),
    );
  },
  Det: ({ x }) => `torch.linalg.det(${x})`,
};
