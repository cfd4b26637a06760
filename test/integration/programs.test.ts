// The lifters' contract, and the compilers that take programs: torch.compile and XLA.
import { cpSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { Backend, withBackend } from "../../src/executor/backend.js";
import { supportOf } from "../../src/executor/support.js";
import { failureOf } from "../../src/findings/diagnosis.js";
import { withItsProgram } from "../../src/findings/sequence.js";
import { probesFor } from "../../src/generators/probes.js";
import { type Case, type Graph, portOf } from "../../src/graph/graph.js";
import { ASPECTS, type Spelling } from "../../src/graph/spelling.js";
import { lifted, liftsOperator } from "../../src/lifters/lift.js";
import { moduleText } from "../../src/lifters/program.js";
import { LANGUAGES } from "../../src/lifters/table.js";
import { DRAWN_OPS } from "../../src/ops/table.js";
import { judge } from "../../src/oracles/judge.js";
import { jobOf } from "../../src/oracles/runner.js";
import { tensorOf } from "../../src/tensor/tensor.js";
import { equifuzz, foldersIn, launch, pythonOf, readJson, scratch } from "../support/cli.js";
import { caseOf, node, saved, spelledCase, vector } from "../support/models.js";

const [TORCH, JAX] = ["torch@2.14.1", "jax@0.12.2"];

const WRITES: Spelling[] = ASPECTS.memory.flatMap((memory) =>
  [undefined, ...ASPECTS.write].map((write) => ({ memory, write })),
);

describe.each([
  { name: TORCH, language: LANGUAGES.torch, draws: 10 },
  // Without `jit`, it compiles each operation by itself.
  { name: JAX, language: LANGUAGES.jax, draws: 2 },
])("$name", ({ name, language, draws }) => {
  let backend: Backend;
  beforeAll(async () => void (backend = await Backend.open({ backend: name, configs: ["eager"] })));
  afterAll(() => backend.close());

  /** Runs each program that these spellings make, and gives those that eager mode doesn't get right. */
  async function faultsOf(subject: Case, spellings: Record<string, Spelling>[]) {
    const programs = new Map<string, Case>();
    for (const own of spellings.map((each) => spelledCase(subject, each))) {
      const program = lifted(own, language);
      if (program.kind === "lifted") programs.set(moduleText(program), own);
    }
    const judgements = await Promise.all([...programs.values()].map((own) => judge(own, backend, { runs: 1 })));
    const faults = [...programs.keys()].flatMap((text, at) =>
      judgements[at].faults.map(({ message }) => `${message}\n${text}`),
    );
    return { faults, count: programs.size };
  }

  test("every way of every row, and every write, is inside its envelope in eager mode", async () => {
    const support = await supportOf(backend);
    const [faults, unrun]: string[][] = [[], []];
    for (const op of DRAWN_OPS.filter((own) => liftsOperator(language, own))) {
      const probes = probesFor(op, support)
        .at(-1)!
        .filter(({ key }) => !support.refused.includes(key))
        .toSorted((a, b) => Number(b.dtype === "float32") - Number(a.dtype === "float32"));
      let runs = 0;
      for (let attempt = 0; runs < draws && attempt < 60 && probes.length > 0; attempt++) {
        const drawn = probes[runs % 2 === 0 ? 0 : attempt % probes.length].draw(attempt);
        if (!drawn) continue;
        const subject = { model: drawn.graph, inputs: drawn.inputs };
        expect(Math.max(0, ...lifted(subject, language).ways), op).toBeLessThanOrEqual(ASPECTS.way.length + 1);
        const [result] = drawn.graph.nodes.findLast((own) => own.op === op)!.outputs;
        const ways = [undefined, ...ASPECTS.way].flatMap((way) =>
          [{}, ...WRITES].map((write) => ({ [result]: { way, ...write } })),
        );
        const found = await faultsOf(subject, ways);
        faults.push(...found.faults.slice(0, 1));
        if (found.count > 0) runs++;
      }
      if (runs === 0) unrun.push(op);
    }
    expect({ faults, unrun }).toEqual({ faults: [], unrun: [] });
  });

  test("every passing hands over the same values", async () => {
    const image = tensorOf("float32", [2, 2, 1, 3], [1, 2, 3, 4, 5, 6, 1, 2, 3, 4, 5, 6]);
    const nodes = [node("Mul", ["x", "w"], "t"), node("Add", ["t", "n"], "s"), node("Sub", ["s", "c"], "y")];
    const subject = caseOf(nodes, { x: image, w: image, n: tensorOf("float32", [], [0.1]) }, { c: image });
    const spellings = ASPECTS.passing.map((passing) => ({
      w: { passing },
      n: { passing },
      c: { passing },
      t: { graphBreak: "before" as const },
    }));
    const { faults, count } = await faultsOf(subject, spellings);
    expect([faults, count > Object.keys(language.passers).length]).toEqual([[], true]);
  });

  test.each([
    [
      "an Einsum of small integers that sums one operand by itself",
      node("Einsum", ["x", "w"], "y", { equation: "abc,a->b" }),
      { x: tensorOf("int32", [2, 1, 2], [1, 2, 3, 4]), w: vector("int32", 1, 2) },
    ],
    [
      "a PRelu of zero with an infinite slope",
      node("PRelu", ["x", "w"], "y"),
      { x: vector("float32", 0), w: vector("float32", -Infinity) },
    ],
    [
      "a Gemm of a NaN with a factor of zero",
      node("Gemm", ["x", "w", "w"], "y", { alpha: 0 }),
      { x: tensorOf("float32", [4, 1], [NaN, 1, 2, 3]), w: tensorOf("float32", [1, 1], [1]) },
    ],
    [
      "a Pad with an int64 that no float holds",
      node("Pad", ["x", "p", "w"], "y"),
      { x: vector("int64", 1), p: vector("int64", 0, 1), w: tensorOf("int64", [], [2n ** 53n + 1n]) },
    ],
  ])("%s is as ONNX defines it", async (_, own, inputs) =>
    expect((await judge(caseOf([own], inputs), backend)).verdict).toBe("ok"),
  );

  test("a short campaign is tight, reaches the compiler's code, and has no fault of ours", async () => {
    const flags = ["--backend", name, "--seed", "ci", "--cases", 60, "--no-shrink", "--out", scratch(), "--json"];
    const { last } = await equifuzz(["fuzz", ...flags]);
    expect(last).toMatchObject({ cases: 60, internalErrors: 0 });
    expect([last.tight > 0.95, last.ran > 30, last.coverage.code.reached > 1000]).toEqual([true, true, true]);
    expect(last.findings.filter(({ config }: any) => config === "eager")).toEqual([]);
  });

  test("the founding case is put down to rounding", async () => {
    const { code, last } = await equifuzz([
      "check",
      "corpus/founding/float16-tan-barrier",
      "--backend",
      name,
      "--json",
    ]);
    expect([code, last.verdict]).toEqual([0, expect.stringMatching(/^(ok|precision)$/)]);
  });
});

const x = tensorOf("float32", [2, 3], [1, 2, 3, 4, 5, 6]);

/** pytorch#198131: the copy of an input is taken after that input has changed. */
function copyThenUpdate(): Case {
  const subject = caseOf([node("Transpose", ["x"], "copy", { perm: [0, 1] }), node("Neg", ["x"], "y")], { x });
  const model = { ...subject.model, outputs: [portOf("copy", x), ...subject.model.outputs] };
  return spelledCase(
    { ...subject, model },
    { copy: { memory: "argument", write: "assignment" }, y: { memory: "operand" } },
  );
}

test("a miscompiled write is blamed, and its repro is the program, with neither ONNX nor equifuzz", async () => {
  const out = scratch();
  await equifuzz(["minimize", saved(copyThenUpdate()), "--backend", TORCH, "--out", out]);
  const folder = readdirSync(out).includes("finding.json") ? out : foldersIn(out)[0];
  expect(readJson(folder, "finding.json")).toMatchObject({
    verdict: "wrong-result",
    config: "inductor",
    blame: { stage: "optimize", passes: ["remove_noop_ops"] },
    antidotes: expect.arrayContaining([expect.objectContaining({ edit: "memory" })]),
  });
  const script = readFileSync(join(folder, "repro.py"), "utf8");
  expect([/onnx|equifuzz/i.test(script), script.includes("b0[...] = ")]).toEqual([false, true]);
  expect(await launch(pythonOf(TORCH), [join(folder, "repro.py")]).done).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("wrong result"),
  });
  expect((await equifuzz(["replay", folder, "--json"])).last).toMatchObject({ verdict: "wrong-result" });
});

test("a kernel that is compiled again for other sizes may round otherwise", async () => {
  const one = vector("float32", 1);
  const normalized = [node("GroupNormalization", ["x", "c", "c"], "y", { num_groups: 1 })];
  const { model, inputs } = caseOf(
    normalized,
    { x: tensorOf("float32", [2, 1, 3], [1, 1, 3, 4, 5, 6]) },
    { c: one },
    21,
  );
  const open = (ports: Graph["inputs"]) => ports.map((port) => ({ ...port, shape: [2, 1, "n"] }));
  const earlier = [inputs, new Map([["x", tensorOf("float32", [2, 1, 2], [2, 2, 5, 6])]])];
  const subject = { model: { ...model, inputs: open(model.inputs), outputs: open(model.outputs) }, inputs, earlier };
  const { verdict } = await withBackend({ backend: TORCH }, (backend) => judge(subject, backend));
  expect(verdict).toBe("ok");
});

test("a failure keeps the later data sets, if its program would be another without them", async () => {
  const { model, inputs } = caseOf([node("Reshape", ["x", "s"], "y")], { x, s: vector("int64", -1) });
  const whole = { model, earlier: [inputs], inputs: new Map(inputs).set("s", vector("int64", 6)) };
  const options = { capture_data_dependent: true };
  await withBackend({ backend: TORCH, configs: ["eager", "aot_eager"] }, async (backend) => {
    const cut = failureOf(whole, await judge(whole, backend, { options }), options);
    const kept = await withItsProgram(cut, [inputs, whole.inputs], backend);
    const verdictOf = async ({ subject }: typeof cut) => (await judge(subject, backend, { options })).verdict;
    expect([await verdictOf(cut), await verdictOf(kept)]).toEqual(["ok", "error"]);
  });
});

test("Inductor stops at its C++ text, and says which of its passes had work to do", async () => {
  const backend = await Backend.open({ backend: TORCH });
  const job = { ...jobOf(copyThenUpdate()), runs: 1, logPasses: true, until: backend.greeting.screening!.until };
  const outcomes = await backend.run(["inductor", "aot_eager"].map((config) => ({ ...job, config })));
  await backend.close();
  expect(outcomes[0]).toMatchObject({ stopped: true, passes: expect.arrayContaining(["remove_noop_ops"]) });
  expect(outcomes[1]).toMatchObject({ kind: "ran", outputs: { size: 2 } });
});

/** An environment with the installed PyTorch, but for one edited file of Inductor. */
async function editedTorch(file: string, from: string, to: string) {
  const [folder, python] = [scratch(), pythonOf(TORCH)];
  const asked = async (own: string) =>
    (await launch(own, ["-c", "import sysconfig; print(sysconfig.get_path('purelib'))"]).done).stdout.trim();
  await launch(python, ["-m", "venv", "--system-site-packages", "--without-pip", folder]).done;
  const [theirs, ours] = [join(await asked(python), "torch"), join(await asked(join(folder, "bin/python")), "torch")];
  mkdirSync(ours);
  for (const entry of readdirSync(theirs))
    if (entry === "_inductor") cpSync(join(theirs, entry), join(ours, entry), { recursive: true });
    else symlinkSync(join(theirs, entry), join(ours, entry));
  const path = join(ours, "_inductor", file);
  expect(readFileSync(path, "utf8")).toContain(from);
  writeFileSync(path, readFileSync(path, "utf8").replace(from, to));
  return folder;
}

test("a fault in a team's own Inductor is a regression, whatever was compiled before", async () => {
  const head = await editedTorch("codegen/cpp.py", "std::cos(", "std::sin(");
  const subject = saved(caseOf([node("Cos", ["x"], "y")], { x: vector("float32", 1, 2) }));
  const builds = ["--backend", "torch", "--python", head, "--baseline-python", dirname(dirname(pythonOf(TORCH)))];
  const { code, last } = await equifuzz(["check", subject, ...builds, "--json"]);
  expect([code, last]).toMatchObject([1, { verdict: "wrong-result", regression: true }]);
});
