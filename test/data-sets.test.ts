// One compiled model runs several data sets, and only then do caches and memory plans show.
import { expect, test } from "vitest";
import { runsAt } from "../src/campaign/conditions.js";
import { loadCases } from "../src/cases/feed.js";
import { type Backend, withBackend } from "../src/executor/backend.js";
import { reportOf } from "../src/findings/check.js";
import { firstFailing, minimized } from "../src/findings/minimize.js";
import { generateCase } from "../src/generators/case.js";
import { withDataSets } from "../src/generators/data-sets.js";
import { EVERYTHING } from "../src/generators/space.js";
import { drawSymbols } from "../src/generators/symbols.js";
import { type Case, dataSetsOf, type Graph, isSymbol } from "../src/graph/graph.js";
import { decodeModel } from "../src/onnx/decode.js";
import { encodeModel } from "../src/onnx/encode.js";
import { boundsOf, judge } from "../src/oracles/judge.js";
import { Rng } from "../src/tensor/rng.js";
import { range } from "../src/tensor/shape.js";
import { tensorOf } from "../src/tensor/tensor.js";
import { caseOf, node, saved, vector } from "./support/models.js";
import { plugIn } from "./support/plug-in.js";

const on = <T>(parts: Parameters<typeof plugIn>[0], use: (backend: Backend) => Promise<T>) =>
  withBackend({ backend: plugIn(parts) }, use);

/** Three nodes on a vector of any length, and a data set for each of these. */
function sequence(...vectors: number[][]): Case {
  const sets = vectors.map((values) => new Map([["x", vector("float32", ...values)]]));
  const { model } = caseOf([node("Neg", ["x"], "a"), node("Sin", ["a"], "b"), node("Abs", ["b"], "y")], {
    x: vector("float32", 1),
  });
  const open = (ports: typeof model.inputs) => ports.map((port) => ({ ...port, shape: ["n"] }));
  return {
    model: { ...model, inputs: open(model.inputs), outputs: open(model.outputs) },
    inputs: sets.at(-1)!,
    earlier: sets.slice(0, -1),
  };
}

const FOUR = sequence([1, 2], [3, 4], [5, 6], [7, 8]);
const REPEATS = { onCompile: "let first", onRun: "y.data.set((first ??= y.data.slice()))" };

test("check catches a backend that repeats its first answer, and passes one that doesn't", async () => {
  const sets = loadCases(saved(FOUR));
  expect(await on(REPEATS, (backend) => reportOf(sets, backend))).toMatchObject({
    verdict: "wrong-result",
    judgedBy: "envelope",
    dataSet: 1,
  });
  expect((await on({}, (backend) => reportOf(sets, backend))).verdict).toBe("ok");
});

test("a fault that needs another size before it shrinks to one node and two small data sets", async () => {
  const stale = {
    onCompile: "let size",
    onRun: 'if (has("Sin") && (size ??= y.data.length) < y.data.length) y.data[size] = 9',
  };
  const sets = loadCases(saved(sequence([1, 2, 3, 4], [4, 3, 2, 1], [1, 2, 3, 4, 5, 6, 7], [1])));
  const [{ facts, subject }] = await on(stale, async (backend) =>
    minimized(await firstFailing(sets, backend, false), backend),
  );
  expect([facts.ops, facts.antidotes?.[0].edit, facts.flaky]).toEqual([["Sin"], "history", undefined]);
  expect(facts.blame.text).toContain("an earlier run at other sizes");
  expect(dataSetsOf(subject).map((set) => [...set.values()][0].shape)).toEqual([[1], [2]]);
});

test.each([
  ["that a repeat would hide", "sizes[0] !== size && sizes[1] === size", 2],
  ["of a later set's repeat alone", "sizes[0] === size && sizes[1] < size", 1],
])("a fault %s is caught and shrunk", (_, condition, dataSet) => {
  const sets = loadCases(saved(sequence([1, 2], [1, 2, 3], [3, 4])));
  const onRun = `const size = y.data.length; if (${condition}) y.data[0] = 9; sizes.unshift(size)`;
  return on({ onCompile: "const sizes = []", onRun }, async (backend) => {
    expect(await reportOf(sets, backend)).toMatchObject({ verdict: "wrong-result", dataSet });
    const [diagnosis] = await minimized(await firstFailing(sets, backend, false), backend);
    expect([diagnosis.facts.nodes, diagnosis.facts.flaky]).toEqual([1, undefined]);
  });
});

test.each([
  ["keepsInputs", { onRun: "inputs.x.data[0] += 1" }, "a run changed its inputs"],
  [
    "keepsOutputs",
    { onCompile: "let kept", onRun: "(kept ??= y.data).set(y.data); y.data = kept" },
    "a run changed the outputs of the run before",
  ],
])("a backend that declares %s is held to it, and another isn't", async (promise, fault, message) => {
  const [bound, free] = [
    await on({ ...fault, declares: `${promise}: true` }, (backend) => judge(FOUR, backend)),
    await on(fault, (backend) => judge(FOUR, backend)),
  ];
  expect([bound.faults[0].message, free.verdict]).toEqual([message, "ok"]);
});

test("bits that differ inside the envelope are a finding, except with threads", () => {
  const declares = "options: { threads: { default: 1, races: true } }";
  const subject = caseOf([node("Sin", ["x"], "y")], { x: vector("float32", 1) });
  const again = { ...subject, earlier: [subject.inputs] };
  return on(
    { declares, onCompile: "let runs = 0", onRun: "y.data[0] *= 1 + (runs++ % 2) * 2 ** -23" },
    async (backend) => {
      const verdictWith = async (threads: number) =>
        (await judge(again, backend, { runs: 1, options: { threads } })).verdict;
      expect([await verdictWith(1), await verdictWith(4)]).toEqual(["nondeterministic", "ok"]);
    },
  );
});

test("a case runs only in its drawn configurations, unless it fails", async () => {
  const first = [{ side: "model", config: "O3" }] as const;
  await on(
    { onCompile: 'if (has("Cos")) throw Object.assign(new Error("no"), { code: "UNSUPPORTED" })' },
    async (backend) => {
      const judged = (op: string) =>
        judge(caseOf([node(op, ["x"], "y")], { x: vector("float32", 1) }), backend, { first });
      expect([await judged("Sin"), await judged("Cos")]).toMatchObject([
        { verdict: "ok", models: 1 },
        { verdict: "unsupported", models: 2 },
      ]);
    },
  );
  const plan: any = {
    seed: "s",
    configs: {
      plainest: "O0",
      weights: [
        ["O3", 1],
        ["threads", 0.25],
      ],
    },
  };
  const drawn = Array.from({ length: 1000 }, (_, index) => runsAt(plan, index)!).flat();
  const counts = ["O0", "O3", "threads"].map((name) =>
    Math.round(drawn.filter(({ config }) => config === name).length / 200),
  );
  expect(counts).toEqual([2, 8, 2]);
});

test("generated data sets are valid, and their symbols grow, shrink, reach the outputs and feed computed shapes", () => {
  const space = { nodes: 6, support: EVERYTHING };
  const seen = new Set<string>();
  for (let index = 0; index < 250; index++) {
    const { subject } = withDataSets(new Rng(`${index}`), generateCase("sets", index, space), space);
    for (const graph of subject.earlier ? [subject.model, subject.equivalent!] : []) {
      for (const set of subject.earlier!) {
        const { gaps, envelopes } = boundsOf(decodeModel(encodeModel(graph)), set);
        const sizes = new Map<string, number>();
        for (const { name, shape } of [...graph.inputs, ...graph.outputs])
          for (const [axis, dim] of shape!.entries()) {
            const size = (set.get(name) ?? envelopes.get(name))!.shape[axis];
            if (!isSymbol(dim)) expect(typeof dim === "string" || dim === size).toBe(true);
            else expect(sizes.get(dim) ?? sizes.set(dim, size).get(dim)).toBe(size);
            const first = subject.inputs.get(name)?.shape[axis];
            if (dim === "batch")
              seen.add(
                first === undefined
                  ? "output"
                  : size > first
                    ? "larger"
                    : size < first
                      ? `${Math.min(size, 2)}`
                      : "same",
              );
          }
        expect(gaps).toEqual([]);
      }
      if (graph.nodes.some(({ op, outputs }) => op === "Concat" && outputs[0].startsWith("s_"))) seen.add("computed");
    }
  }
  expect([...seen]).toEqual(expect.arrayContaining(["larger", "1", "2", "output", "computed"]));
});

test("a graph whose shapes are computed can be given more symbols, and its names stay apart", () => {
  const space = { nodes: 10, support: EVERYTHING };
  const x = tensorOf("float32", [2, 3, 5], range(30));
  const { model, inputs } = caseOf([node("Reshape", ["x", "s"], "y")], { x }, { s: vector("int64", 2, 3, 5) });
  const symbols = (graph: Graph, seed: string) =>
    drawSymbols(new Rng(seed), { graph, inputs }, graph.inputs, space)?.graph;
  const twice = range(40).flatMap((seed) => {
    const once = symbols(model, `a${seed}`)!;
    const nodes = [...once.nodes, node("Reshape", ["y", "again"], "z")];
    const constants = new Map([...once.constants, ["again", vector("int64", 2, 3, 5)]]);
    const graph = symbols({ ...once, nodes, constants, inputs: model.inputs }, `b${seed}`)!;
    return once.nodes.length > 1 && graph.nodes.length > nodes.length
      ? [graph.nodes.flatMap((own) => own.outputs)]
      : [];
  });
  expect(twice.length).toBeGreaterThan(5);
  for (const names of twice) expect(new Set(names).size).toBe(names.length);
});
