// Six faults, each with a twin that has its pass, its operator and its symptom, but needs another condition.
const size = ({ lo }) => lo.length;

const PAIRS = {
  softmax: {
    shared: { pass: "LowerSoftmax", at: ["Softmax"], factor: 1.5 },
    first: (x, _, { attrs }) => attrs.axis === 0 && x.shape.length > 1,
    twin: (x) => x.dtype === "float64",
  },
  product: {
    shared: { pass: "FuseTranspose", at: ["Transpose", "MatMul"], factor: 2 },
    first: (x) => x.shape.length === 3,
    twin: (x, _, { constant }) => x.shape.length === 2 && constant[1],
  },
  sum: {
    shared: { pass: "TileReductions", at: ["ReduceSum"], throws: "no tiling for this reduction" },
    first: (x, _, { attrs }) => attrs.keepdims === 0 && x.shape.length === 2,
    twin: (x) => size(x) > 64,
  },
  concat: {
    shared: { pass: "PlanConcat", at: ["Concat"], dies: "SIGSEGV" },
    first: (x, _, { attrs }) => attrs.axis < 0 && x.dtype === "int32",
    twin: (x) => x.shape.length === 4 && x.dtype === "float16",
  },
  difference: {
    shared: { pass: "VectorizeSub", at: ["Sub"], swaps: [0, 1] },
    first: (x, y) => size(x) < size(y),
    twin: (_, y) => y.shape.at(-1) > 16,
  },
  slope: {
    shared: { pass: "LowerLeakyRelu", at: ["LeakyRelu"], factor: 3 },
    first: (x) => x.shape.at(-1) % 2 === 1 && x.shape.at(-1) > 1,
    twin: (x) => x.shape.length === 0,
  },
};

/** By name: `softmax`, `softmax-twin`, and so on. */
export const TWINS = Object.fromEntries(
  Object.entries(PAIRS).flatMap(([name, { shared, first, twin }]) => [
    [name, { ...shared, when: first }],
    [`${name}-twin`, { ...shared, when: twin }],
  ]),
);

export const FIRSTS = Object.keys(PAIRS);

/** Their operators, and a few to stand between them. */
export const TWIN_OPS = [...Object.values(PAIRS).flatMap(({ shared }) => shared.at), "Add", "Mul", "Tanh", "Reshape"];
