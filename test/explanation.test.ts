// A failure is known only if a record's antidotes cure it.
import { expect, test } from "vitest";
import type { Backend } from "../src/executor/backend.js";
import { curesText } from "../src/findings/antidotes.js";
import type { Case } from "../src/graph/graph.js";
import { range } from "../src/tensor/shape.js";
import { filledTensor, tensorOf } from "../src/tensor/tensor.js";
import { caseOf, node, vector } from "./support/models.js";
import { chainOf, on, outcomeIn, triaged } from "./support/triage.js";

function softmaxOf(shape: number[], axis: number, ...later: string[]) {
  const values = range(shape.reduce((a, b) => a * b)).map((at) => 1 + (at % 5));
  const after = later.map((op, at) => node(op, [`t${at}`], `t${at + 1}`));
  return caseOf([node("Softmax", ["x"], "t0", { axis }), ...after], { x: tensorOf("float32", shape, values) });
}

/** Softmax is wrong where this holds of its `axis` and `shape`. */
const wrongWhere = (condition: string, more = "") => ({
  onRun: `const axis = decodeModel(bytes).nodes.find(({ op }) => op === "Softmax")?.attrs.axis ?? -1, { shape } = y;
    if (has("Softmax") && (${condition})) y.data[0] += 3; ${more}`,
});

const FIRST_AXIS = "axis === 0 && shape.length > 1";
const first = await on(wrongWhere(FIRST_AXIS), (backend) => triaged(softmaxOf([3, 4], 0, "Neg"), backend));
const known = { ...first, isForeign: true, isSettled: true };

const madeOf = async (subject: Case, backend: Backend, record = known) => {
  const { bugs, made } = await outcomeIn(subject, backend, [record]);
  return {
    isKnown: bugs.includes(record.bug),
    fresh: made.filter(({ key, bug }) => key === bug).map(({ facts }) => facts.ops.join()),
  };
};

test("a finding says what cures it", () =>
  expect(curesText(first.subject, first.facts.antidotes!)).toContain(
    "Softmax's axis is the last in place of not the last",
  ));

test("a record explains its bug in another graph, in a few compilations", () =>
  on(wrongWhere(FIRST_AXIS), async (backend) => {
    let compilations = 0;
    backend.onOutcome = () => compilations++;
    expect(await madeOf(softmaxOf([2, 5, 3], 0, "Exp", "Abs"), backend)).toEqual({ isKnown: true, fresh: [] });
    expect(compilations).toBeLessThan(12);
  }));

test("a twin in the same operator that needs another condition is new", () =>
  on(wrongWhere(`${FIRST_AXIS} || shape.length === 3`), async (backend) =>
    expect(await madeOf(softmaxOf([2, 5, 3], 2), backend)).toEqual({ isKnown: false, fresh: ["Softmax"] }),
  ));

test.each([true, false])("a bug that has spread to an antidoted case is new (settled: %s)", (isSettled) =>
  on(wrongWhere("shape.length > 1"), async (backend) =>
    expect((await madeOf(softmaxOf([3, 4], 1), backend, { ...known, isSettled })).fresh).toEqual(["Softmax"]),
  ),
);

test("a record that passes on this build explains nothing", () =>
  on(wrongWhere(`${FIRST_AXIS} && shape[0] > 4`), async (backend) =>
    expect(await madeOf(softmaxOf([6, 4], 0), backend)).toEqual({ isKnown: false, fresh: ["Softmax"] }),
  ));

test("the rest of a case with a known bug is still judged", () =>
  on(wrongWhere(FIRST_AXIS, 'if (has("Sin")) y.data[0] += 5'), async (backend) =>
    expect(await madeOf(softmaxOf([3, 4], 0, "Sin"), backend)).toEqual({ isKnown: true, fresh: ["Sin"] }),
  ));

test("one bug that shows as an error and as a wrong value stands once", async () => {
  const { onRun } = wrongWhere(FIRST_AXIS, `if (has("Softmax", "Sin") && ${FIRST_AXIS}) throw new Error("bad input")`);
  await on({ onRun }, async (backend) =>
    expect(await madeOf(softmaxOf([3, 4], 0, "Sin"), backend)).toEqual({ isKnown: true, fresh: [] }),
  );
});

test("a bug that shows with its operands wired the other way round stands once", () =>
  on(
    {
      onCompile: `const { nodes, inputs } = decodeModel(bytes), [first] = nodes.at(-1).inputs;
      const source = nodes.find(({ outputs }) => outputs[0] === first)?.inputs[0] ?? first;
      if (has("Transpose", "MatMul") && inputs.find(({ name }) => name === source)?.shape.length === 3) throw new Error("no batches")`,
    },
    async (backend) => {
      const productOf = (a: number[], b: number[], ...operands: string[]) =>
        caseOf([node("Transpose", ["a"], "t"), node("MatMul", operands, "y")], {
          a: filledTensor("float32", a, 1),
          b: filledTensor("float32", b, 2),
        });
      const record = {
        ...(await triaged(productOf([1, 1, 1], [1], "t", "b"), backend)),
        isForeign: true,
        isSettled: true,
      };
      expect(await madeOf(productOf([1], [1, 1, 1], "b", "t"), backend, record)).toEqual({ isKnown: true, fresh: [] });
    },
  ));

test("two errors are two bugs, although one edit cures both", () =>
  on(
    {
      onCompile: `const { nodes: [{ op, attrs }], inputs: [{ shape }] } = decodeModel(bytes);
      if (op === "Softmax" && shape.length > 1) throw new Error(attrs.axis === 0 ? "no strides" : "no batches")`,
    },
    async (backend) => {
      const record = { ...(await triaged(softmaxOf([3, 4], 0), backend)), isForeign: true, isSettled: false };
      expect(await madeOf(softmaxOf([3, 4], 1), backend, record)).toEqual({ isKnown: false, fresh: ["Softmax"] });
    },
  ));

test("an operator that is always wrong has a record that covers all of it", () =>
  on({ onRun: 'if (has("Sin")) y.data[0] = 7' }, async (backend) => {
    const record = await triaged(chainOf("Neg", "Sin"), backend);
    expect(curesText(record.subject, record.facts.antidotes!)).toContain("every such failure of these operators");
    expect(await outcomeIn(chainOf("Exp", "Sin", "Abs"), backend, [record])).toMatchObject({
      bugs: [record.bug],
      made: [],
    });
  }));

test("errors in the same words from two places are bugs of their own", async () => {
  const preamble = 'function a() { throw new Error("bad layout"); } function b() { throw new Error("bad layout"); }';
  const onCompile = 'if (has("Sin")) a(); if (has("Cos")) b()';
  await on({ preamble, onCompile }, async (backend) => {
    const { made } = await outcomeIn(chainOf("Sin", "Cos"), backend);
    expect(
      made
        .filter(({ key, bug }) => key === bug)
        .map(({ facts }) => facts.ops.join())
        .sort(),
    ).toEqual(["Cos", "Sin"]);
  });
});

const THROWS = 'if (has("Tanh", "Sin")) throw new Error("can\'t fuse")';

test("a failure isn't put down to a fault that only shrinking brought in, and both are kept", async () => {
  const onRun = 'if (has("Tanh") && y.shape.length === 0) y.data[0] = 7';
  const { bugs, made } = await on({ onCompile: THROWS, onRun }, (backend) =>
    outcomeIn(chainOf("Neg", "Tanh", "Sin"), backend),
  );
  expect(made.map(({ bug, facts }) => [facts.verdict, facts.ops.join(), bugs.includes(bug)])).toEqual([
    ["wrong-result", "Tanh", false],
    ["error", "Sin,Tanh", true],
  ]);
});

test("a failure is put down to an earlier fault that its own case has", async () => {
  const { facts } = await on({ onCompile: THROWS, onRun: 'if (has("Tanh")) y.data[0] = 7' }, (backend) =>
    triaged(chainOf("Neg", "Tanh", "Sin"), backend),
  );
  expect([facts.verdict, facts.ops]).toEqual(["wrong-result", ["Tanh"]]);
});

test("a failure that no edit applies to is compared with the records, and kept", () =>
  on(
    { onCompile: 'if (has("Exp") && decodeModel(bytes).inputs[0]?.shape.length === 1) throw new Error("no strides")' },
    async (backend) => {
      const branch = (name: string, ...values: number[]) =>
        caseOf([node("Constant", [], name, { value: vector("float32", ...values) })], {}).model;
      const nodes = [
        node("Exp", ["x"], "e"),
        node("Greater", ["e", "bound"], "flag"),
        node("If", ["flag"], "y", { then_branch: branch("a", 1), else_branch: branch("b", 1, 2) }),
      ];
      const clear = caseOf(nodes, { x: vector("float32", 0) }, { bound: vector("float32", Math.E) });
      // On the earlier data set, the branch depends on a rounding.
      const undecided = { ...clear, earlier: [new Map([["x", vector("float32", 1)]])] };
      const record = await triaged(clear, backend);
      expect((await outcomeIn(undecided, backend, [record])).made).toHaveLength(1);
    },
  ));
