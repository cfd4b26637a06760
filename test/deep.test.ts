// The oracle for real models, on ONNX Runtime with faults planted in its optimizing configuration.
import { afterAll, describe, expect, test } from "vitest";
import { Backend } from "../src/executor/backend.js";
import { renamed } from "../src/graph/edit.js";
import { type Case, type Graph, type Node, type Port, producerOf } from "../src/graph/graph.js";
import { decodeModel } from "../src/onnx/decode.js";
import { encodeModel } from "../src/onnx/encode.js";
import { PastBudget } from "../src/oracles/budget.js";
import { decide } from "../src/oracles/decide.js";
import { examine } from "../src/oracles/examine.js";
import { explain } from "../src/oracles/explain.js";
import { judge } from "../src/oracles/judge.js";
import { planOf } from "../src/oracles/plan.js";
import type { Runner } from "../src/oracles/runner.js";
import { shrinkable } from "../src/oracles/shrinkable.js";
import { TYPES } from "../src/tensor/dtype.js";
import { range } from "../src/tensor/shape.js";
import { type Tensor, tensorOf } from "../src/tensor/tensor.js";
import { caseOf, node, vector } from "./support/models.js";

const ort = await Backend.open({ backend: "ort", configs: ["disabled"], timeoutSeconds: 60 });
afterAll(() => ort.close());

/** The factor by which a node's result is wrong, if it is. */
type Plant = (node: Node, graph: Graph, config: string) => number | false;

const planting = (plant: Plant): Runner => ({
  configs: ["plain", "fused"],
  run: (jobs) =>
    ort.run(
      jobs.map((job) => {
        const graph = decodeModel(job.model);
        const constants = new Map(graph.constants);
        const nodes = graph.nodes.flatMap((each) => {
          const [factor, [name]] = [plant(each, graph, job.config), each.outputs];
          if (!factor) return [each];
          constants.set(`${name}_factor`, tensorOf("float32", [], [factor]));
          return [{ ...each, outputs: [`${name}_right`] }, node("Mul", [`${name}_right`, `${name}_factor`], name)];
        });
        return { ...job, config: "disabled", model: encodeModel({ ...graph, nodes, constants }) };
      }),
    ),
});

const isOutput = (graph: Graph, name: string): boolean => graph.outputs.some((port) => port.name === name);
const sound = planting(() => false);
/** One more rounding at each Sin, which is legal. */
const jitter: Plant = ({ op }, _, config) => config === "fused" && op === "Sin" && 1 + 2 ** -23;
/** As with a real fusion, the fault is gone once the value between its nodes is an output. */
const fusion: Plant = (each, graph, config) =>
  config === "fused" && each.op === "Tanh" && !isOutput(graph, each.inputs[0]) ? 1.05 : jitter(each, graph, config);

const x = vector("float32", 0.3, 0.7, -0.2, 0.55, -0.9);
const noEnvelope = (from: string, to: string): Node => ({
  ...node("ai.onnx.ml.Scaler", [from], to, { scale: [0.5], offset: [0.25] }),
  attributeTypes: new Map([
    ["scale", "floats"],
    ["offset", "floats"],
  ]),
});

/** Layers of Mul and Sin. With a gain of 9 they are chaotic, and with 1 they are not. */
function chain(length: number, gain: number, last: Record<number, (from: string, to: string) => Node> = {}): Case {
  const nodes = range(length).flatMap((at) => [
    node("Mul", [at ? `s${at - 1}` : "x", `k${at}`], `m${at}`),
    last[at]?.(`m${at}`, `s${at}`) ?? node("Sin", [`m${at}`], `s${at}`),
  ]);
  return caseOf(nodes, { x }, Object.fromEntries(range(length).map((at) => [`k${at}`, vector("float32", gain)])));
}

const tanh = (from: string, to: string): Node => node("Tanh", [from], to);

describe("a deep model", () => {
  test.each([0, 7, 8, 17])("a faulty fusion in layer %i of a chaotic model is proved, and cut out", async (at) => {
    const [subject, runner] = [chain(24, 9, { [at]: tanh }), planting(fusion)];
    const found = await examine(subject, runner);
    expect(found).toMatchObject({ verdict: "wrong-result", judgedBy: "envelope", tight: 0 });
    expect(found.proofs.map(({ stretch }) => stretch.map(({ outputs }) => outputs[0]))).toEqual([[`m${at}`, `s${at}`]]);
    expect((await shrinkable(subject, found, runner)).subject.model.nodes).toHaveLength(2);
  });

  test("chaos is rounding, with or without an envelope, and no single node is blamed for it", async () => {
    const subject = chain(24, 9, { 3: noEnvelope });
    const found = await examine(subject, planting(jitter));
    expect(found).toMatchObject({ verdict: "precision", faults: [] });
    expect(found.difference!.noise).toBeGreaterThan(0.1);
    expect(explain(subject, found.difference!)).toBeUndefined();
    expect((await judge(subject, planting(jitter))).faults).toEqual([]);
  });

  test("every faulty kernel is listed, worst first, also behind an operator without an envelope", async () => {
    const factors: Record<string, number> = { s1: 1.001, s5: 1.5, s8: 1.02 };
    const runner = planting(({ outputs }) => factors[outputs[0]] ?? false);
    const { proofs, judgedBy } = await examine(chain(10, 1, { 3: noEnvelope }), runner);
    expect([judgedBy, proofs.map(({ name }) => name)]).toEqual(["envelope", ["s5", "s8", "s1"]]);
  });

  test("a fault that only our own outputs bring about is not the model's", async () => {
    const runner = planting((each, graph, config) =>
      config === "fused" && each.op === "Tanh" && isOutput(graph, each.inputs[0]) ? 1.5 : jitter(each, graph, config),
    );
    expect((await examine(chain(24, 9, { 7: tanh }), runner)).faults).toEqual([]);
  });

  test("of hundreds of faulty fusions, a few are narrowed down", async () => {
    const subject = chain(120, 1.5, Object.fromEntries(range(120).map((at) => [at, tanh])));
    const { verdict, proofs, models } = await examine(subject, planting(fusion));
    expect([verdict, proofs.length]).toEqual(["wrong-result", 10]);
    expect(models).toBeLessThan(120);
  });

  test("a fault without an envelope is only suspected, and comes with the noise", async () => {
    const subject = chain(8, 1, { 3: noEnvelope });
    const runner = planting(({ op }, _, config) => config === "fused" && op.endsWith("Scaler") && 1.05);
    const { verdict, judgedBy, faults } = await examine(subject, runner);
    expect([verdict, judgedBy]).toEqual(["wrong-result", "tolerance"]);
    expect(faults[0].message).toMatch(/^suspected, not proved.*first part at ai.onnx.ml.Scaler \(s3\)/);
    expect(faults[0].suspicion!.noise).toBeLessThan(1e-5);
    expect(await judge(subject, runner)).toMatchObject({ verdict, judgedBy });
  });

  test("a random operator is not at fault, and what follows it is still judged", async () => {
    const draw = (from: string, to: string): Node => node("RandomUniformLike", [from], to);
    const subject = chain(8, 1, { 1: draw, 5: tanh });
    expect(await examine(subject, sound)).toMatchObject({ verdict: "ok", random: ["RandomUniformLike"] });
    expect(await examine(subject, planting(fusion))).toMatchObject({ verdict: "wrong-result", judgedBy: "envelope" });
  });
});

describe("a backend that is choosy about outputs", () => {
  const subject = chain(12, 1, { 1: (from, to) => node("RandomUniformLike", [from], to) });
  const refusing = (isRefused: (port: Port) => unknown): Runner => ({
    ...sound,
    run: async ([job]) =>
      job.config === "fused" && decodeModel(job.model).outputs.some(isRefused)
        ? [{ kind: "error", message: "not this output" }]
        : sound.run([job]),
  });

  test("gets their types in the configuration that needs them, also behind a random operator", async () => {
    const found = await examine(
      subject,
      refusing(({ verbatimType }) => verbatimType),
    );
    expect(found).toMatchObject({ verdict: "ok", tightNodes: 1 });
  });

  test("is told their shapes only if the types aren't enough", async () => {
    const picky = refusing(({ verbatimType }) => verbatimType);
    const told: Port[] = [];
    const run: Runner["run"] = (jobs) => (told.push(...decodeModel(jobs[0].model).outputs), picky.run(jobs));
    await examine(subject, { ...picky, run });
    expect(told.filter(({ name, shape }) => shape && /^[ms]\d$/.test(name))).toEqual([]);
    expect(
      await examine(
        subject,
        refusing(({ shape }) => !shape),
      ),
    ).toMatchObject({ verdict: "ok", tightNodes: 1 });
  });

  test("is quoted when it takes no more of them, and nothing is said to be judged", async () => {
    const found = await examine(
      subject,
      refusing(({ name }) => name !== "s11"),
    );
    expect(found).toMatchObject({ verdict: "inconclusive", random: undefined });
    expect(found.reason).toMatch(/once its inner values are outputs, with fused: not this output/);
  });
});

describe("a value that is computed twice", () => {
  /** Each Sub reads a second Exp, which is off by two roundings. The cancellation makes that far more than its own. */
  const recomputing = (configs: string[], plant: Plant = () => false): Runner => ({
    configs: ["plain", "fused"],
    run: (jobs) =>
      planting((each, ...rest) => (each.outputs[0].endsWith("_again") ? 1 + 2 ** -23 : plant(each, ...rest))).run(
        jobs.map((job) => {
          const graph = decodeModel(job.model);
          const nodes = graph.nodes.flatMap((each) => {
            const source = each.op === "Sub" && configs.includes(job.config) && producerOf(graph, each.inputs[0]);
            if (!source) return [each];
            const again = `${source.outputs[0]}_again`;
            return [
              { ...source, outputs: [again] },
              { ...each, inputs: each.inputs.with(0, again) },
            ];
          });
          return { ...job, model: encodeModel({ ...graph, nodes }) };
        }),
      ),
  });
  const layers = range(12).flatMap((at) => [
    node("Mul", [at ? `s${at - 1}` : "x", "gain"], `m${at}`),
    node("Sin", [`m${at}`], `n${at}`),
    node("Exp", [`n${at}`], `e${at}`),
    node("Sub", [`e${at}`, "one"], `d${at}`),
    node("Sin", [`d${at}`], `s${at}`),
  ]);
  const subject = caseOf(layers, { x }, { gain: vector("float32", 9), one: vector("float32", 1) });

  test.each([[["plain", "fused"]], [["fused"]]])("in %j accuses no node", async (configs) => {
    const { faults, tightNodes } = await examine(subject, recomputing(configs));
    expect([faults, tightNodes]).toEqual([[], 1]);
  });

  test("excuses no node that is wrong from further up too, though it is right when cut out", async () => {
    const inContext: Plant = ({ outputs }, graph) => outputs[0] === "d5" && graph.nodes.length > 30 && 1.01;
    const { proofs } = await examine(subject, recomputing(["plain", "fused"], inContext));
    expect(proofs.map(({ name }) => name)).toEqual(["d5"]);
  });

  test("excuses no node that is wrong when cut out, however slightly", async () => {
    const slightly: Plant = ({ outputs }) => outputs[0].startsWith("d5") && 1 + 2 ** -21;
    const { proofs } = await examine(subject, recomputing([], slightly));
    expect(proofs.map(({ name }) => name)).toEqual(["d5"]);
  });
});

describe("a pair", () => {
  const model = chain(10, 1.5, { 1: noEnvelope });
  const withGain = (name: string, gain: number): Graph => ({
    ...model.model,
    constants: new Map(model.model.constants).set(name, vector("float32", gain)),
  });

  test("that isn't equivalent is refused with the first value at which it parts", async () => {
    const equivalent = withGain("k6", 1.1);
    await expect(examine({ ...model, equivalent }, sound)).rejects.toThrow(/not equivalent.*part at Mul \(m6\)\./);
    // The same names, each for another value.
    const shifted = renamed(equivalent, (name) => name.replace(/^m(\d)$/, (_, at) => `m${(Number(at) + 1) % 10}`));
    await expect(examine({ ...model, equivalent: shifted }, sound)).rejects.toThrow(/Mul \(m6\), which is m7 in/);
  });

  test("that is chaotic is refused too, unless only a name has changed its meaning", async () => {
    const chaotic = chain(30, 9);
    const changed = { ...chaotic.model, constants: new Map(chaotic.model.constants).set("k20", vector("float32", 8)) };
    await expect(examine({ ...chaotic, equivalent: changed }, sound)).rejects.toThrow(/part at Mul \(m20\)/);
    // A factor moves from one node to the next, and rounds otherwise.
    const scale = (from: string, to: string): Node => node("Mul", [from, "k29"], to);
    const a = chain(30, 9, { 2: scale });
    const moved = new Map(a.model.constants).set("k2", vector("float32", 27)).set("k3", vector("float32", 3));
    const found = await examine({ ...a, equivalent: { ...a.model, constants: moved } }, sound);
    expect(found).toMatchObject({ verdict: "precision", agreement: { within: "rounding" } });
  });

  test("of a model and its float16 form agrees, unless the conversion has spoilt a weight", async () => {
    const single = chain(20, 1.5);
    const halved = (spoilt?: string): Graph => ({
      ...single.model,
      constants: new Map(
        [...single.model.constants.keys()].map((name) => [name, vector("float16", name === spoilt ? -0.7 : 1.5)]),
      ),
      nodes: [
        node("Cast", ["x"], "half", { to: TYPES.float16.code }),
        ...renamed(single.model, (name) => ({ x: "half", s19: "last" })[name] ?? name).nodes,
        node("Cast", ["last"], "s19", { to: TYPES.float32.code }),
      ],
    });
    expect((await examine({ ...single, equivalent: halved() }, sound)).agreement).toMatchObject({ within: "rounding" });
    await expect(examine({ ...single, equivalent: halved("k18") }, sound)).rejects.toThrow(/part at Mul \(m18\)/);
  });

  test("that the envelopes tell apart is too", async () => {
    const [a, b] = [chain(3, 1), chain(3, 1, { 1: tanh })];
    await expect(examine({ ...a, equivalent: b.model }, sound)).rejects.toThrow(/part at Sin \(s1\)/);
  });

  test("that differs by a rounding agrees, and says by how much", async () => {
    const { verdict, agreement } = await examine({ ...model, equivalent: withGain("k9", 1.5 + 2 ** -21) }, sound);
    expect([verdict, agreement!.within]).toEqual(["ok", "rounding"]);
    expect(agreement!.distance).toBeGreaterThan(0);
    expect(agreement!.noise).toBeLessThan(1e-5);
  });

  test("that is known to be equivalent casts its suspicion on the backend", async () => {
    const found = await examine({ ...model, equivalent: withGain("k6", 1.1) }, sound, { isDerived: true });
    expect(found).toMatchObject({ verdict: "wrong-result", judgedBy: "tolerance", proofs: [] });
  });
});

describe("evidence", () => {
  test("stored outputs are a witness where there is no envelope", async () => {
    const subject = caseOf([noEnvelope("x", "y")], { x: vector("float32", 1.25, 2.25) });
    const verdictWith = async (answer?: Tensor): Promise<string> =>
      (await examine(subject, sound, { answers: answer && new Map([["y", answer]]) })).verdict;
    expect(await verdictWith()).toBe("inconclusive");
    expect(await verdictWith(vector("float32", 0.5, 1))).toBe("ok");
    expect(await verdictWith(vector("float32", 0.5, 2))).toBe("wrong-result");
  });

  test("a NaN that only a cancelling formula allows is not ok", () => {
    const row = (value: number): Tensor => tensorOf("float32", [1, 64], Array<number>(64).fill(value));
    const subject = caseOf([node("LayerNormalization", ["x", "scale"], "y")], { x: row(1234.5) }, { scale: row(1) });
    const judgement = decide(planOf(subject, { configs: ["plain"] }), [
      { kind: "ran", outputs: new Map([["y", row(NaN)]]) },
    ]);
    expect(judgement).toMatchObject({ verdict: "precision", difference: { againstExact: true } });
  });
});

describe("the budget", () => {
  test("a model that is past it is refused before anything runs", async () => {
    const { model } = caseOf([node("Expand", ["x", "shape"], "y")], { x }, { shape: vector("int64", 1, 5) });
    const constants = new Map([["shape", vector("int64", 2 ** 24, 5)]]);
    const huge = { ...model, constants, outputs: [{ name: "y", dtype: "float32" } as const] };
    const runner = { configs: ["plain"], run: () => Promise.reject(new Error("it ran")) };
    await expect(examine({ model: huge, inputs: new Map([["x", x]]) }, runner)).rejects.toThrow(PastBudget);
  });

  test("a few costly nodes are left out and counted, and the rest is judged in several runs", async () => {
    const { model, inputs } = chain(12, 1);
    const nodes = [...model.nodes, node("Expand", ["s11", "shape"], "wide")];
    const subject = caseOf(nodes, Object.fromEntries(inputs), {
      ...Object.fromEntries(model.constants),
      shape: vector("int64", 100, 5),
    });
    const runner = planting(({ outputs }) => outputs[0] === "s10" && 1.01);
    const found = await examine(subject, runner, { budget: { seconds: 1, megabytes: 0.001 } });
    expect([found.nodes, found.proofs.map(({ name }) => name)]).toEqual([{ judged: 24, pastBudget: 1 }, ["s10"]]);
    expect(found.models).toBeGreaterThan(4);
  });
});
