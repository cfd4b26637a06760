// Edits change a node freely and keep what evaluates, so a rule must not bound what the spec rules out.
import { expect, test } from "vitest";
import { affordableCandidateOf, candidateOf } from "../../src/edits/candidate.js";
import { specimenOf, withLeaves } from "../../src/edits/reducer.js";
import { edited } from "../../src/edits/table.js";
import { grown } from "../../src/edits/values.js";
import { declaredOn } from "../../src/generators/declaring.js";
import { EVERYTHING } from "../../src/generators/space.js";
import { portOf } from "../../src/graph/graph.js";
import { recipeOf } from "../../src/oracles/recipe.js";
import type { DType } from "../../src/tensor/dtype.js";
import { InputError } from "../../src/tensor/input-error.js";
import { withElementLimit } from "../../src/tensor/shape.js";
import { filledTensor, tensorOf } from "../../src/tensor/tensor.js";
import { caseOf, node, resultOf, vector } from "../support/models.js";

const ones = (...shape: number[]) => filledTensor("float32", shape, 1);
const bytes = (...shape: number[]) => filledTensor("uint8", shape, 1);
const scalar = (dtype: DType, value: number) => tensorOf(dtype, [], [value]);

function isBounded(op: string, operands, attrs = {}, opset?: number) {
  const names = operands.map((operand, at) => (operand ? `x${at}` : ""));
  const given = Object.fromEntries(names.flatMap((name, at) => (name ? [[name, operands[at]]] : [])));
  try {
    return resultOf(caseOf([node(op, names, "y", attrs)], given, {}, opset)) !== undefined;
  } catch (error) {
    if (error instanceof InputError) return false;
    throw error;
  }
}

const mel = (upper: number) => [
  ...[1, 8, 8000].map((n) => scalar("int64", n)),
  scalar("float32", 0),
  scalar("float32", upper),
];
const table = (...rows: number[]) => [filledTensor("int4", [...rows, 16], 1), scalar("int32", 0), ones(...rows, 1)];

test.each<[string, (isValid: boolean) => boolean]>([
  ["Tile's counts aren't negative", (ok) => isBounded("Tile", [ones(0), vector("int64", ok ? 1 : -1)])],
  [
    "Resize has no mode bilinear",
    (ok) => isBounded("Resize", [ones(2), null, null, vector("int64", 2)], { mode: ok ? "linear" : "bilinear" }),
  ],
  [
    "ellipses are equally long",
    (ok) => isBounded("Einsum", [ones(1, 2), ok ? ones(3, 2) : ones(2)], { equation: "...a,...a->..." }),
  ],
  ["mel bands end below the Nyquist frequency", (ok) => isBounded("MelWeightMatrix", mel(ok ? 4000 : 4100))],
  [
    "an activation has no spare parameter",
    (ok) =>
      isBounded("com.microsoft.FusedConv", [ones(1, 1, 1), ones(1, 1, 1)], {
        activation: "HardSigmoid",
        activation_params: ok ? [0.5, 0.5] : [0.5, 0.5, 0.5],
      }),
  ],
  [
    "since opset 25, attention over four axes has no count of heads",
    (ok) => isBounded("Attention", Array(3).fill(ones(1, 1, 1, 1)), { q_num_heads: 1 }, ok ? 24 : 25),
  ],
  [
    "a zero point for a whole vector has no second axis",
    (ok) => isBounded("MatMulInteger", [bytes(1), bytes(1), ok ? bytes(1) : bytes(1, 1)]),
  ],
  [
    "a quantized table has rows",
    (ok) =>
      isBounded("com.microsoft.GatherBlockQuantized", ok ? table(2) : table(), { block_size: 16, quantize_axis: -1 }),
  ],
])("%s", (_, bounds) => expect([bounds(true), bounds(false)]).toEqual([true, false]));

test("no further data set brings a broadcast into an opset that has none", () => {
  const takesLongerX = (opset: number) => {
    const { model, inputs } = caseOf([node("Min", ["x", "c"], "y")], { x: ones(1) }, { c: ones(1) }, opset);
    return declaredOn(model, [inputs, new Map([["x", ones(3)]])], EVERYTHING) !== undefined;
  };
  expect([takesLongerX(7), takesLongerX(8)]).toEqual([false, true]);
});

test("open sides don't hide branches of two shapes from an opset that has none", () => {
  const takes = (opset: number) => {
    const branch = (from: string, name: string) => ({
      ...caseOf([node("Identity", [from], name)], { [from]: ones(1) }, {}, opset).model,
      inputs: [],
      outputs: [{ name, dtype: "float32", shape: [""] }],
    });
    const chosen = node("If", ["flag"], "y", { then_branch: branch("a", "t"), else_branch: branch("b", "e") });
    const { model, inputs } = caseOf([chosen], { flag: scalar("bool", 0), a: ones(1), b: ones(2) }, {}, opset);
    return declaredOn(model, [inputs], EVERYTHING) !== undefined;
  };
  expect([takes(9), takes(11)]).toEqual([false, true]);
});

test("no branch gives a sequence where the other gives a tensor", () => {
  const takes = (op: string) => {
    const branch = (own: string, name: string) => ({
      ...caseOf([node("Identity", ["x"], name)], { x: ones(1) }).model,
      nodes: [node(own, ["x"], name)],
      inputs: [],
      outputs: [{ name, dtype: "float32", verbatimType: new Uint8Array() }],
    });
    const chosen = node("If", ["flag"], "y", { then_branch: branch("Neg", "t"), else_branch: branch(op, "e") });
    const { model, inputs } = caseOf([chosen], { flag: scalar("bool", 1), x: ones(1) });
    return declaredOn(model, [inputs], EVERYTHING) !== undefined;
  };
  expect([takes("Abs"), takes("SequenceConstruct")]).toEqual([true, false]);
});

test("a Loop's omitted condition keeps its place", () => {
  const { model } = caseOf([node("Identity", ["on"], "more"), node("Neg", ["round"], "each")], {
    round: scalar("int64", 0),
    on: scalar("bool", 1),
  });
  const body = { ...model, outputs: [portOf("more", scalar("bool", 1)), portOf("each", scalar("int64", 0))] };
  const takes = (...rest: null[]) => isBounded("Loop", [scalar("int64", 2), ...rest], { body });
  expect([takes(null), takes()]).toEqual([true, false]);
});

test("no edit costs an earlier data set its envelopes", () => {
  const conv = node("com.microsoft.FusedConv", ["x", "w", "", "z"], "y");
  const subject = caseOf([conv], { x: ones(1, 1, 2), z: ones(1, 1, 2) }, { w: ones(1, 1, 1) });
  const specimen = specimenOf(recipeOf(subject))!;
  const after = (side: number) =>
    candidateOf(specimen, {
      ...specimen,
      earlier: [
        new Map([
          ["x", ones(1, 1, 3)],
          ["z", ones(1, 1, side)],
        ]),
      ],
    });
  expect([after(3) !== undefined, after(2)]).toEqual([true, undefined]);
});

test("another record's antidote may ask for the rank of a parameter, which no valid case has", () => {
  const subject = caseOf([node("Reshape", ["x", "shape"], "y")], { x: ones(1, 2) }, { shape: vector("int64", 2) });
  expect([...edited(specimenOf(recipeOf(subject))!, { edit: "rank", node: 0, operand: 1 }, "2")]).toEqual([]);
});

test("an edit can't grow a tensor past the limit in force, however many axes grow at once", () => {
  const longer = (side: number) => () => withElementLimit(1000, () => grown(ones(1, 1, 1), [side, side, side]));
  expect(longer(10)).not.toThrow();
  expect(longer(11)).toThrow("past the limit");
});

test("an edit is given up before it bounds a convolution of billions of products", () => {
  const small = specimenOf(
    recipeOf(caseOf([node("Conv", ["x", "w"], "y")], { x: ones(1, 1, 2, 2), w: ones(1, 1, 1, 1) })),
  )!;
  const grownTo = (side: number) =>
    affordableCandidateOf(
      small,
      withLeaves(small, [
        ["x", ones(1, 1, 2 * side, 2 * side)],
        ["w", ones(1, 1, side, side)],
      ]),
    );
  expect([16, 256].map((side) => grownTo(side)?.envelopes.get("y")?.shape)).toEqual([[1, 1, 17, 17], undefined]);
});
