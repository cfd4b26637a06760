// Real compilers. `.ci/run` installs them, and a missing one fails these tests.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { describe, expect, test } from "vitest";
import { loadCases } from "../../src/cases/feed.js";
import { withBackend } from "../../src/executor/backend.js";
import { failureOf } from "../../src/findings/diagnosis.js";
import { Explainer } from "../../src/findings/explanation.js";
import { LiveRecords } from "../../src/findings/live-records.js";
import { soundRecordsIn } from "../../src/findings/store.js";
import type { Case } from "../../src/graph/graph.js";
import { judge } from "../../src/oracles/judge.js";
import { encodeModel } from "../../src/onnx/encode.js";
import type { Job } from "../../src/oracles/runner.js";
import { equifuzz, foldersIn, launch, PYTHON, pythonOf, readJson, scratch, start, until } from "../support/cli.js";
import { caseOf, node, saved, vector } from "../support/models.js";
import { plugIn } from "../support/plug-in.js";

const [TVM, IREE] = ["tvm@0.27.0.post1", "iree@3.14.0"];
const FOUNDING = foldersIn("corpus/founding");
const verdictsOn = async (...flags: string[]) =>
  Object.fromEntries(
    (await equifuzz(["check", ...FOUNDING, ...flags, "--json"])).lines.map((line) => [
      basename(line.case),
      line.verdict,
    ]),
  );

function ran(backend: string, name: string, job: Partial<Job>, python?: string) {
  const [{ subject }] = loadCases(join("corpus/founding", name));
  return withBackend({ backend, python }, async (opened) => {
    const inputs = new Map(subject.model.inputs.map((port) => [port.name, subject.inputs.get(port.name)!]));
    return (await opened.run([{ model: encodeModel(subject.model), inputs, runs: 1, config: "", ...job }]))[0];
  });
}

async function reproOf(path: string, python: string, flags: string[] = []) {
  const { last } = await equifuzz(["minimize", path, ...flags, "--out", scratch(), "--json"]);
  const { code, stdout, stderr } = await launch(python, [join(last.path, "repro.py")]).done;
  return { code, stdout, stderr };
}

describe("tvm", () => {
  test("the founding cases are clean", async () =>
    expect(Object.values(await verdictsOn("--backend", TVM))).toEqual(FOUNDING.map(() => "ok")));

  test("only the fused configurations fuse", async () => {
    const [unfused, fused] = [
      await ran(TVM, "float16-tan-barrier", { config: "unfused", logPasses: true }),
      await ran(TVM, "float16-tan-barrier", { config: "fused", logPasses: true }),
    ];
    expect(unfused).toMatchObject({ passes: expect.not.arrayContaining(["FuseOps"]) });
    expect(fused).toMatchObject({ passes: expect.arrayContaining(["FuseOps", "FuseTIR"]) });
  });

  test("the kernel comparison keeps int32, and follows fused kernels", async () => {
    expect(await ran(TVM, "relu-int32", { config: "fused", compareKernels: true })).toMatchObject({
      kernel: expect.stringMatching(/^No kernel differs.*relu\w*\(int32, int32\)\.$/),
    });
    expect(await ran(TVM, "float16-tan-barrier", { config: "fused", compareKernels: true })).toMatchObject({
      kernel: expect.stringMatching(/(Compared:|build is) fused_add_\w*tan/),
    });
  });

  test("a finding's repro.py fails on it", async () => {
    const { code, stderr } = await reproOf(
      saved(caseOf([node("ReduceMean", ["x"], "y")], { x: vector("int32", 2, 4) })),
      pythonOf(TVM),
      ["--backend", TVM],
    );
    expect([code, stderr]).toEqual([1, expect.stringContaining("wrong type")]);
  });
});

test("an older TVM, whose companion must be older too, runs", async () =>
  expect(await ran("tvm@0.25.0", "relu-int32", { config: "fused" })).toMatchObject({ kind: "ran" }));

// PyPI no longer has any release with Relay, so these need a build from source. docs/backends.md says how.
describe.runIf(process.env.RELAY_PYTHON)("tvm@0.9.0", () => {
  const python = process.env.RELAY_PYTHON!;

  test("the founding cases are clean", async () =>
    expect(Object.values(await verdictsOn("--backend", "tvm@0.9.0", "--python", python))).toEqual(
      FOUNDING.map(() => "ok"),
    ));

  test("the sparse configuration uses sparse_conv2d", async () => {
    expect(await ran("tvm@0.9.0", "sparse-conv-1x1", { config: "sparse-O3", logPasses: true }, python)).toMatchObject({
      passes: expect.arrayContaining(["sparse_conv2d"]),
    });
  });
});

test("iree runs the founding cases", async () => {
  const verdicts = await verdictsOn("--backend", IREE);
  expect([verdicts["relu-int32"], verdicts["sparse-conv-1x1"], verdicts["fused-reshape-transpose-split"]]).toEqual([
    "ok",
    "ok",
    "ok",
  ]);
});

describe("bugs that look alike", () => {
  const minimized = async (path: string, backend: string) => {
    const { last } = await equifuzz(["minimize", path, "--backend", backend, "--out", scratch(), "--json"]);
    return { ...readJson(last.path, "finding.json"), path: last.path };
  };

  test.for<[string, string, () => string]>([
    [
      IREE,
      "iree-error-undefined-symbol-527783",
      () => saved(caseOf([node("Tanh", ["x"], "y")], { x: vector("float64", 1) })),
    ],
    [
      "ort@1.26.0",
      "ort-error-simplifiedlayernormfusion-06fab2",
      () => "corpus/user-bugs/two-float16-layernorms-fail-to-load",
    ],
  ])("on %s, another bug is not taken for %s", async ([backend, confirmed, other], { skip }) => {
    const hasHalves = /\b(avx512_fp16|fphp)\b/.test(readFileSync("/proc/cpuinfo", "utf8"));
    skip(backend === IREE && hasHalves, "a CPU with float16 arithmetic needs no fmaxf");
    const [record] = soundRecordsIn(join("findings/confirmed", confirmed));
    const isExplained = (subject: Case) =>
      withBackend({ backend }, async (own) => {
        const failure = failureOf(subject, await judge(subject, own), {});
        return (await new Explainer(new LiveRecords(own, 0), [record]).explanation(failure)) !== undefined;
      });
    expect([await isExplained(record.subject), await isExplained(loadCases(other())[0].subject)]).toEqual([
      true,
      false,
    ]);
  });

  test("a bug that has been fixed shrinks to a case that has been fixed", async () => {
    const { path } = await minimized("corpus/user-bugs/qdq-softmax-int8-wraps", "ort@1.26.0");
    expect((await equifuzz(["replay", path, "--backend", "ort", "--json"])).last.verdict).toBe("ok");
  });
});

test("replay on several releases shows when a bug came and went", async () => {
  const releases = ["ort@1.20.1", "ort@1.23.2", "ort"].flatMap((release) => ["--backend", release]);
  const { lines } = await equifuzz(["replay", "corpus/ort-bugs/quickgelu-fusion-float64", ...releases, "--json"]);
  expect(lines.map(({ backend, verdict }) => `${backend} ${verdict}`)).toEqual([
    "ort@1.20.1 error",
    "ort@1.23.2 error",
    "ort@1.31.1 ok",
  ]);
});

test("an interrupted install is not taken for a whole one", async () => {
  const env = { EQUIFUZZ_CACHE: scratch() };
  const install = start(["backends", "install", "ort@1.17.3"], env);
  await until(
    () => existsSync(join(env.EQUIFUZZ_CACHE, "builds")) && readdirSync(join(env.EQUIFUZZ_CACHE, "builds")).length > 0,
  );
  install.kill("SIGKILL");
  expect((await equifuzz(["check", FOUNDING[0], "--backend", "ort@1.17.3"], env)).stderr).toContain(
    "equifuzz backends install ort@1.17.3",
  );
  expect((await equifuzz(["backends", "install", "ort@1.17.3", "--json"], env)).last).toMatchObject({
    state: "ready",
    version: "1.17.3",
  });
  expect(
    (await equifuzz(["check", "corpus/founding/relu-int32", "--backend", "ort@1.17.3", "--json"], env)).last.verdict,
  ).toBe("ok");
});

describe("py:MODULE", () => {
  const relu = resolve("corpus/founding/relu-int32");

  test("the example runs", async () => {
    expect(
      (
        await equifuzz(
          ["check", relu, "--backend", "py:reference_backend", "--python", PYTHON, "--json"],
          {},
          "examples",
        )
      ).last.verdict,
    ).toBe("ok");
  });

  test("the example takes a model whose initializer is listed as an input", async () => {
    const path = join(scratch(), "model.onnx");
    const text =
      '<ir_version: 8, opset_import: ["": 17]> g (float[2] w, float[2] x) => (float[2] y) <float[2] w = {1, 2}> { y = Sub(x, w) }';
    await launch(PYTHON, [
      "-c",
      "import onnx, sys; onnx.save(onnx.parser.parse_model(sys.argv[1]), sys.argv[2])",
      text,
      path,
    ]).done;
    const { last } = await equifuzz(
      ["check", path, "--backend", "py:reference_backend", "--python", PYTHON, "--json"],
      {},
      "examples",
    );
    expect(last.verdict).toBe("ok");
  });

  test("a campaign blames a module's planted fault on its switch, and logs its pass", async () => {
    const shape = ["--ops", "Neg,Relu", "--nodes", 3, "--cases", 40, "--seed", 1, "--workers", 1, "--guided"];
    const backend = ["--backend", "py:switched_backend", "--python", PYTHON];
    const { last } = await equifuzz(["fuzz", ...backend, ...shape, "--out", scratch(), "--json"], {}, "test/support");
    const { path } = last.findings.find(({ ops }: any) => ops.join() === "Neg,Relu");
    expect(readJson(path, "finding.json").blame).toMatchObject({
      kind: "pass",
      config: "fast",
      passes: ["fold_negations"],
    });
    expect(Object.keys(last.coverage.passes.exercised)).toEqual(["fold_negations"]);
    expect((await launch(PYTHON, [join(path, "repro.py")], {}, "test/support").done).stderr).toContain("wrong result");
  });

  test.each([
    ["noise", "ok"],
    ["segfault", "crash"],
    ["spin", "hang"],
    ["leak", "crash"],
    ["decline", "unsupported"],
    ["throw", "error"],
  ])("%s is %s", async (FAULT, verdict) => {
    const args = [
      "check",
      relu,
      "--backend",
      "py:faulty_backend",
      "--python",
      PYTHON,
      "--timeout",
      "2s",
      "--memory",
      400,
      "--json",
    ];
    expect((await equifuzz(args, { FAULT }, "test/support")).last.verdict).toBe(verdict);
  });
});

describe("repro.py against PyPI's onnxruntime", () => {
  test.each([
    ["pad-maxpool-fusion-negative-values", "wrong result: element 0 is -1.0, but must be from 0 to 0"],
    ["reduce-sum-over-empty-negative-axis", "wrong type"],
    ["relu-clip-fusion-float64", "Unexpected data type for Clip"],
  ])("%s fails for the stated reason", async (name, reason) => {
    expect(await reproOf(join("corpus/ort-bugs", name), PYTHON)).toMatchObject({
      code: 1,
      stderr: expect.stringContaining(reason),
    });
  });

  test.each([
    ["a configuration", "ort-error-load-model-from-cannot-5ac32e", "Cannot parse data from external tensors"],
    ["an option", "ort-error-failed-find-kernel-for-fd0a39", "kernel"],
  ])("a finding that needs %s is minimized with it", async (_, name, reason) => {
    const { code, stderr } = await reproOf(join("findings/confirmed", name), PYTHON);
    expect([code, stderr]).toEqual([1, expect.stringContaining(reason)]);
  });

  test("one that needs the saved configuration fails for that reason", async () => {
    const { code, stderr } = await reproOf("corpus/user-bugs/saved-external-shape-unreadable", PYTHON, [
      "--configs",
      "disabled,saved",
    ]);
    expect([code, stderr]).toEqual([1, expect.stringContaining("Cannot parse data from external tensors")]);
  });

  test.each([
    ["wrong result", { onCompile: "let first", onRun: "y.data.set((first ??= y.data.slice()))" }],
    ["a run changed its inputs", { declares: "keepsInputs: true", onRun: "inputs.x.data[0] += 1" }],
  ])("a JavaScript backend's fault over several runs: %s", async (reason, fault) => {
    const subject = caseOf([node("Neg", ["x"], "y")], { x: vector("float32", 1, 2) });
    const folder = saved({ ...subject, earlier: [new Map([["x", vector("float32", 3, 4)]])] });
    expect(await reproOf(folder, PYTHON, ["--backend", plugIn(fault)])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining(reason),
    });
  });

  test("a bug that has since been fixed exits 0", async () => {
    expect(await reproOf("corpus/ort-bugs/prelu-infinite-input", PYTHON, ["--backend", "ort@1.23.2"])).toMatchObject({
      code: 0,
      stdout: expect.stringContaining("ok"),
    });
  });

  test("a model's names stay data", async () => {
    const name = '"""\n); raise SystemExit(7) # \\ ``` 😀';
    const { code, stderr } = await reproOf(
      saved(caseOf([node("Sign", [name], `${name}!`)], { [name]: vector("int64", ...Array(8).fill(2n ** 31n + 5n)) })),
      PYTHON,
    );
    expect([code, stderr]).toEqual([1, expect.stringContaining("wrong result")]);
  });
});

test("onnx.checker accepts 3,000 generated cases, which use at least 130 operators", async () => {
  const out = scratch();
  await equifuzz(["generate", "--seed", "checker", "--cases", 3000, "--out", out]);
  const { code, stdout, stderr } = await launch(PYTHON, ["test/support/check_models.py", out]).done;
  expect([code, stderr]).toEqual([0, ""]);
  expect(Number(stdout)).toBeGreaterThanOrEqual(130);
});
