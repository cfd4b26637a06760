import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { generateCase } from "../src/generators/case.js";
import { Drawing } from "../src/generators/graph.js";
import { PATTERNS } from "../src/generators/patterns/table.js";
import { Rewriting } from "../src/generators/rewrites/apply.js";
import { drawUndoing } from "../src/generators/rewrites/draw.js";
import { REWRITES } from "../src/generators/rewrites/table.js";
import { EVERYTHING } from "../src/generators/space.js";
import { namesOf } from "../src/graph/edit.js";
import { hasFunctions } from "../src/graph/functions.js";
import { type Case, opsOf } from "../src/graph/graph.js";
import { graphText } from "../src/graph/text.js";
import { validate } from "../src/graph/validate.js";
import { decodeModel } from "../src/onnx/decode.js";
import { encodeModel } from "../src/onnx/encode.js";
import { emulate } from "../src/oracles/emulate.js";
import { analyze } from "../src/oracles/envelopes.js";
import { boundsOf } from "../src/oracles/judge.js";
import { firstDisjoint, isExact, middleOf } from "../src/tensor/envelope.js";
import { Rng } from "../src/tensor/rng.js";
import { elementsOf } from "../src/tensor/tensor.js";
import { tightShare } from "../src/tensor/tightness.js";
import { caseOf, node, vector } from "./support/models.js";
import { rowsDefinedIn } from "./support/tables.js";

const space = { nodes: 10, support: EVERYTHING };
const sample = Array.from({ length: 400 }, (_, index) => generateCase("sample", index, space));

test("each model is valid and defined, and survives an ONNX round trip", () => {
  const survives = fc.property(fc.nat(), (index) => {
    const { subject } = generateCase("round-trip", index, space);
    for (const graph of [subject.model, subject.equivalent!]) {
      const decoded = decodeModel(encodeModel(graph));
      const { gaps, envelopes } = boundsOf(decoded, subject.inputs);
      expect(gaps).toEqual([]);
      if (hasFunctions(graph)) {
        // The values inside a function get new names.
        const before = boundsOf(graph, subject.inputs).envelopes;
        expect(decoded.nodes.map(({ op }) => op)).toEqual(graph.nodes.map(({ op }) => op));
        for (const { name } of graph.outputs) expect(envelopes.get(name)!.lo).toEqual(before.get(name)!.lo);
      } else {
        expect(graphText(decoded)).toBe(graphText(graph));
        expect(Buffer.compare(encodeModel({ ...decoded }), encodeModel(graph))).toBe(0);
      }
    }
  });
  fc.assert(survives, { seed: 2, numRuns: 300 });
});

test("cases have the asked-for size, and nine tenths of their outputs are tight", () => {
  const shares = sample.flatMap(({ subject: { model, inputs } }) =>
    model.outputs.map(({ name }) => tightShare(analyze(model, inputs).envelopes.get(name)!)),
  );
  expect(shares.reduce((a, b) => a + b) / shares.length).toBeGreaterThan(0.9);
  // A block has more nodes, and so have an operator that is spelled out and a row of patterns.
  const sizes = sample.map(({ subject }) => subject.model.nodes.length);
  expect(sizes.filter((size) => size === 10).length).toBeGreaterThan(260);
  expect(sizes.filter((size) => size >= 10 && size <= 20).length).toBeGreaterThan(350);
});

test("the operators and types can be narrowed", () => {
  for (let index = 0; index < 30; index++) {
    const { model } = generateCase("narrow", index, { ...space, ops: ["Add", "Tan"], dtypes: ["float16"] }).subject;
    expect(opsOf(model).filter((op) => op !== "Add" && op !== "Tan")).toEqual([]);
    expect([...new Set([...model.inputs, ...model.outputs].map(({ dtype }) => dtype))]).toEqual(["float16"]);
  }
});

/** Pairs that differ by this one rewrite. */
function* pairsBy(name: string): Generator<Case> {
  const { undoes } = REWRITES.get(name)!;
  const { ops, pattern } = REWRITES.get(undoes ?? name)!;
  for (let seed = 0; seed < 1500; seed++) {
    const drawing = new Drawing(new Rng(`${name}:${seed}`), { ...space, nodes: pattern ? 12 : 2 });
    if (pattern) drawing.addPattern(pattern, false);
    else if (ops) drawing.addNode(drawing.rng.pick(ops));
    else drawing.fill();
    const drawn = drawing.finish();
    if (!drawn) continue;
    const undone = undoes && drawUndoing(drawing.rng, drawn.graph, drawn.inputs, drawing.space, undoes);
    if (undone) yield undone.subject;
    const rewriting = new Rewriting(drawn.graph, drawn.inputs, EVERYTHING);
    if (drawing.rng.shuffled([...namesOf(drawn.graph)]).some((at) => rewriting.apply({ rewrite: name, at, seed })))
      yield rewriting.case;
  }
}

test("every rewrite that is defined is tried here", async () =>
  expect([...REWRITES.keys()]).toEqual(await rowsDefinedIn("src/generators/rewrites", (row) => "preserves" in row)));

test.each([...REWRITES])("%s keeps the outputs", (name, { preserves }) => {
  const pairs = pairsBy(name);
  const examples = Array.from({ length: 10 }, () => [pairs.next().value as Case] as [Case]).filter(([pair]) => pair);
  expect(examples.length).toBeGreaterThan(4);
  const keeps = fc.property(fc.constantFrom(...examples.flat()), ({ model, equivalent, inputs }) => {
    validate(equivalent!);
    const [before, after] = [model, equivalent!].map((graph) => boundsOf(graph, inputs).envelopes);
    const [rounded, roundedAfter] = [model, equivalent!].map((graph) => emulate(graph, inputs));
    for (const { name: output } of model.outputs) {
      expect(firstDisjoint(before.get(output)!, after.get(output)!)).toBe(-1);
      if (preserves === "reals" || !(isExact(before.get(output)!) || tightShare(before.get(output)!) === 1)) continue;
      const [a, b] = [rounded, roundedAfter].map((values) =>
        elementsOf(middleOf(values.get(output)!)).map((value) => Number(Number(value).toPrecision(12)) + 0),
      );
      expect(b).toEqual(a);
    }
  });
  fc.assert(keeps, { seed: 3, numRuns: examples.length, examples });
});

test("algebra that would overflow an integer is skipped", () => {
  const applies = (least: number) => {
    const { model, inputs } = caseOf([node("Min", ["a", "b"], "y")], {
      a: vector("int32", least),
      b: vector("int32", 1),
    });
    return new Rewriting(model, inputs, EVERYTHING).apply({ rewrite: "minAsMax", at: "y", seed: 0 });
  };
  expect([applies(-5), applies(-(2 ** 31))]).toEqual([true, false]);
});

describe.each([...PATTERNS.keys()])("the pattern %s", (name) => {
  test.each([false, true])("can be built (near miss: %s)", (nearMiss) => {
    let drawn;
    for (let seed = 0; seed < 400 && !drawn; seed++) {
      const drawing = new Drawing(new Rng(`${seed}`), {
        ...space,
        support: { ...EVERYTHING, domains: ["com.microsoft"] },
      });
      if (drawing.addPattern(name, nearMiss)) drawn = drawing.finish();
    }
    expect(boundsOf(decodeModel(encodeModel(drawn!.graph)), drawn!.inputs).gaps).toEqual([]);
  });
});
