import { expect, test } from "vitest";
import { drawnList } from "../src/executor/pass-lists.js";
import { opsOf } from "../src/graph/graph.js";
import { cutOut, firstFailingNode, onlyNode } from "../src/edits/cut-out.js";
import { Rng } from "../src/tensor/rng.js";
import { range } from "../src/tensor/shape.js";
import { numbersOf } from "../src/tensor/tensor.js";
import { caseOf, node, vector } from "./support/models.js";

const chain = caseOf([node("Neg", ["x"], "a"), node("Abs", ["a"], "b"), node("Relu", ["b"], "y")], {
  x: vector("float32", 1, -2),
});

test("a node that is cut out leaves both its sides to be judged", () => {
  const { model, inputs } = cutOut(chain, "b")!;
  expect([opsOf(model), model.outputs.map(({ name }) => name)]).toEqual([
    ["Neg", "Relu"],
    ["y", "a"],
  ]);
  expect([...numbersOf(inputs.get("b")!)]).toEqual([1, 2]);
  expect(cutOut(caseOf([node("Neg", ["x"], "y")], { x: vector("float32", 1) }), "y")).toBeUndefined();
});

test.each(["Neg", "Abs", "Relu"])("bisection finds a failing %s", async (op) =>
  expect((await firstFailingNode(chain, async ({ model }) => opsOf(model).includes(op)))?.op).toBe(op),
);

test("passes are drawn in any order within their phase, and phases keep theirs", () => {
  const lists = range(20).map((at) => drawnList([{ a: 1, b: 1, never: 0 }, { last: 1 }], new Rng(String(at))));
  expect(new Set(lists)).toEqual(new Set(["a,b,last", "b,a,last"]));
});

test("a node alone is fed the values that it got in its graph", () => {
  const { model, inputs } = onlyNode(chain, chain.model.nodes[1])!;
  expect([opsOf(model), [...numbersOf(inputs.get("a")!)]]).toEqual([["Abs"], [-1, 2]]);
});
