// The code between us and a compiler: its own faults, the flags that it must obey, installs, and ONNX Runtime's wheel.
import { cpSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { describe, expect, test } from "vitest";
import { loadCases } from "../../src/cases/feed.js";
import { type Backend, withBackend } from "../../src/executor/backend.js";
import { definitionOf } from "../../src/executor/backends/table.js";
import { AdapterFault } from "../../src/executor/host/host.js";
import { portOf } from "../../src/graph/graph.js";
import { judge } from "../../src/oracles/judge.js";
import { jobOf } from "../../src/oracles/runner.js";
import { gistOf } from "../../src/oracles/symptom.js";
import { tensorOf } from "../../src/tensor/tensor.js";
import { equifuzz, foldersIn, launch, PYTHON, readJson, scratch } from "../support/cli.js";
import { caseOf, node, saved, vector } from "../support/models.js";
import { plugIn } from "../support/plug-in.js";

const x = vector("float32", 1, -2);
const negation = caseOf([node("Neg", ["x"], "y")], { x });

/** Runs a copy of equifuzz, in one of whose files a fault is planted. */
function withPlanted(file: string, sound: string, faulty: string) {
  const root = scratch();
  for (const name of ["dist", "python", "package.json"]) cpSync(name, join(root, name), { recursive: true });
  for (const name of ["node_modules", "vendor", "findings"]) symlinkSync(resolve(name), join(root, name));
  const text = readFileSync(file, "utf8");
  expect(text).toContain(sound);
  writeFileSync(join(root, file), text.replace(sound, faulty));
  return (args: unknown[], env = {}) => launch(process.execPath, [join(root, "dist/cli/main.js"), ...args], env).done;
}

describe("a fault of an adapter", () => {
  test.each([
    ["openvino@2026.5.1", "python/equifuzz_backends/openvino_cpu.py", "list(inputs.values())[at]", 'inputs[""]'],
    ["ort", "dist/executor/backends/ort-module.js", "session.outputNames", "session.nothing.outputNames"],
  ])("for %s is an internal error that names its place, and no finding", async (backend, file, sound, faulty) => {
    const run = withPlanted(file, sound, faulty);
    const { code, stderr } = await run(["check", saved(negation), "--backend", backend]);
    expect([code, stderr]).toEqual([3, expect.stringContaining(`(in ${file.split("/").at(-1)}:`)]);
    const shape = ["--ops", "Neg", "--cases", 3, "--workers", 1, "--out", scratch(), "--json"];
    const campaign = await run(
      ["fuzz", "--backend", backend, ...shape],
      backend === "ort" ? { EQUIFUZZ_CACHE: scratch() } : {},
    );
    expect([campaign.code, campaign.last.findings]).toEqual([3, []]);
  });

  test("fails only its own call of those that travel together", () =>
    withBackend({ backend: "ort" }, async (backend) => {
      const job = { ...jobOf(negation), config: "all", runs: 1 };
      const unreadable = { ...job, model: Uint8Array.of(0xff), options: { overridable_initializers: true } };
      const [first, second] = await Promise.allSettled([backend.run([unreadable, job]), backend.run([job])]);
      expect([first, second]).toMatchObject([{ reason: expect.any(AdapterFault) }, { value: [{ kind: "ran" }] }]);
    }));

  test.each(["openvino@2023.1.0", "openvino@2026.5.1"])("%s is fed an input that a Loop passes on", (name) =>
    withBackend({ backend: name }, async (backend) => {
      const [no, count] = [tensorOf("bool", [], [0]), tensorOf("int64", [], [0n])];
      const body = {
        opset: 17,
        inputs: [portOf("i", count), portOf("goes", no), portOf("s", x)],
        outputs: [portOf("again", no), portOf("t", x)],
        constants: new Map(),
        nodes: [node("Identity", ["goes"], "again"), node("Neg", ["s"], "t")],
      };
      for (const trips of ["", "count"]) {
        const fed = { unused: vector("float32", 7, 8), count, x };
        const subject = caseOf([node("Loop", [trips, "no", "x"], "y", { body })], fed, { no }, 17);
        expect((await judge(subject, backend)).faults).toEqual([]);
      }
    }),
  );

  test("an old OpenVINO's errors keep their cause, and are the same in every process", async () => {
    const one = vector("float32", 1);
    const body = {
      opset: 17,
      inputs: [portOf("s", one), portOf("each", { dtype: "float32", shape: [] })],
      outputs: [portOf("t", one)],
      constants: new Map(),
      nodes: [node("Gather", ["s", "at"], "t")],
    };
    const scan = node("Scan", ["c", "x"], "y", { body, num_scan_inputs: 1 });
    const subjects = [
      caseOf([scan], { at: vector("int32", 0), x: one }, { c: one }, 17),
      caseOf([node("CenterCropPad", ["x", "shape"], "y", { axes: [0] })], { x }, { shape: vector("int64", 1n) }, 18),
    ];
    const gists = () =>
      withBackend({ backend: "openvino@2024.2.0" }, (backend) =>
        Promise.all(
          subjects.map(async (each) => gistOf((await judge(each, backend)).faults[0].message, backend.noise)),
        ),
      );
    const [first, second] = [await gists(), await gists()];
    expect(first).toEqual([
      expect.stringContaining("std::vector"),
      expect.stringContaining("not found in graph cache"),
    ]);
    expect(second).toEqual(first);
  });

  test("an old onnxslim declares only the switches that it obeys", () =>
    withBackend({ backend: "onnxslim@0.1.39" }, async ({ switches, greeting }) => {
      expect(switches).not.toContain("constant_folding");
      expect(Object.keys(greeting.options)).toEqual(["shape_inference", "skipped_fusion"]);
    }));
});

test("an install that can't run a model fails and gets no name, and one that has broken is replaced", async () => {
  const [env, install] = [{ EQUIFUZZ_CACHE: scratch() }, ["backends", "install", "ort@1.17.3"]];
  const failed = await withPlanted(
    "dist/executor/backends/ort-module.js",
    "model.length, saving",
    "1, saving",
  )(install, env);
  expect([failed.code, failed.stderr]).toEqual([2, expect.stringContaining("can't run a model of one Neg: error")]);
  expect(readdirSync(join(env.EQUIFUZZ_CACHE, "backends"))).toEqual([]);
  mkdirSync(join(env.EQUIFUZZ_CACHE, "builds/99999999-broken"));
  symlinkSync("../builds/99999999-broken", join(env.EQUIFUZZ_CACHE, "backends/ort@1.17.3"));
  const mended = await equifuzz([...install, "--json"], env);
  expect([mended.last.state, mended.stderr]).toEqual(["ready", expect.stringContaining("again")]);
  expect(readdirSync(join(env.EQUIFUZZ_CACHE, "builds"))).not.toContain("99999999-broken");
});

describe.concurrent("a flag is obeyed or refused", () => {
  const NAMES = ["ort", "ort@1.20.1", "tvm", "iree", "openvino", "onnxslim", "py:mine", "examples/backend.mjs"];

  test.each(NAMES)("%s refuses a --python that isn't there", (backend) =>
    expect(withBackend({ backend, python: "/nonexistent" }, async () => {})).rejects.toThrow("--python"),
  );

  test.each([
    [["check", saved(negation), "--backend", "examples/backend.mjs", "--python", PYTHON], "runs in Node"],
    [["check", saved(negation), "--backend", "ort@1.20.1", "--python", PYTHON], "not 1.20.1"],
    [["check", saved(negation), "--memory", 16], "16 MB of --memory"],
    [
      ["fuzz", "--configs", "disabled", "--set", "graph_optimization_level=basic", "--cases", 1, "--out", scratch()],
      "keeps its own",
    ],
    [["backends", "--python", "/nonexistent"], "doesn't exist"],
    [["backends", "install", "ort", "--python", PYTHON], "--python"],
  ])("%j", async (args, reason) => {
    const { code, stderr } = await equifuzz(args);
    expect([code, stderr]).toEqual([2, expect.stringContaining(reason)]);
  });

  test("--memory counts the processes that a backend starts", async () => {
    const backend = plugIn({
      preamble: 'import { spawnSync } from "node:child_process"',
      onCompile:
        'spawnSync(process.execPath, ["-e", "globalThis.kept = Buffer.alloc(4e8, 1); setTimeout(() => {}, 20e3)"])',
    });
    const { faults } = await withBackend({ backend, memoryMegabytes: 300, timeoutSeconds: 30 }, (own) =>
      judge(negation, own),
    );
    expect(faults[0].message).toBe("used more than 300 MB of memory");
  });

  test("a plug-in that is slow to load meets a named deadline, which --timeout lifts", async () => {
    const backend = plugIn({ preamble: "await new Promise((resolve) => setTimeout(resolve, 19_000))" });
    const check = (...flags: string[]) => equifuzz(["check", saved(negation), "--backend", backend, ...flags]);
    const [hurried, patient] = await Promise.all([check(), check("--timeout", "1m")]);
    expect([hurried.code, hurried.stderr, patient.code]).toEqual([
      2,
      expect.stringMatching(/within 15 s.*--timeout/),
      0,
    ]);
  });

  test("a warm-up that fails is no crash of the compiler", async () => {
    const folder = scratch();
    writeFileSync(join(folder, "cold.py"), 'EQUIFUZZ = {"build": print, "forks": True, "warm_up": lambda: 1 / 0}');
    const { code, stderr } = await equifuzz(
      ["check", saved(negation), "--backend", "py:cold", "--python", PYTHON],
      {},
      folder,
    );
    expect([code, stderr]).toEqual([2, expect.stringContaining("can't be loaded: ZeroDivisionError")]);
  });
});

describe("ONNX Runtime's wheel", () => {
  const onBoth = <T>(use: (backend: Backend) => Promise<T>) =>
    Promise.all([undefined, PYTHON].map((python) => withBackend({ backend: "ort", python }, use)));

  test("it is described as the Node binding is", async () => {
    const [binding, wheel] = await onBoth(async ({ greeting, pinned }) => ({
      ...greeting,
      pinned,
      forks: undefined,
      libraries: undefined,
    }));
    expect(wheel).toEqual(binding);
  });

  test("it gives the same verdicts, passes and kernels in every configuration", async () => {
    const subjects = ["corpus/ort-bugs", "corpus/founding"]
      .flatMap(foldersIn)
      .map((path) => loadCases(path)[0].subject);
    const [binding, wheel] = await onBoth(async (backend) => {
      const configs = [...backend.configs, ...Object.keys(backend.greeting.extraConfigs)];
      const rows = [];
      for (const subject of subjects) {
        const { verdict, faults, passes } = await judge(subject, backend, { configs, logPasses: true });
        const [listed] = await backend.run([{ ...jobOf(subject), config: "all", runs: 1, listKernels: true }]);
        rows.push({
          verdict,
          failing: faults.map(({ config }) => config),
          passes,
          kernels: listed.kind === "ran" ? listed.kernels : [],
        });
      }
      return rows;
    });
    expect(wheel).toEqual(binding);
    expect([wheel.some(({ passes }) => passes?.length), wheel.some(({ kernels }) => kernels?.length)]).toEqual([
      true,
      true,
    ]);
  });

  test("a finding on it is blamed on its pass, and names the release", async () => {
    const flags = ["--python", PYTHON, "--out", scratch(), "--json"];
    const { path } = (await equifuzz(["minimize", "corpus/ort-bugs/pad-maxpool-fusion-negative-values", ...flags]))
      .last;
    expect(readJson(path, "finding.json")).toMatchObject({ backend: "ort@1.31.1", blame: { passes: ["Pad_Fusion"] } });
  });

  test("a release that only PyPI has is listed, and runs by its name", async () => {
    const releases = await definitionOf("ort").releases!();
    expect(releases).toEqual(
      expect.arrayContaining([{ version: "1.32.0" }, { version: "1.16.3", obstacle: expect.any(String) }]),
    );
    const { last } = await equifuzz(["check", saved(negation), "--backend", "ort@1.32.0", "--json"]);
    expect(last).toMatchObject({ verdict: "ok", backend: "ort@1.32.0" });
  });
});

test("bisect names the releases that it leaves out, and why", async () => {
  const { stderr } = await equifuzz(["bisect", saved(negation), "--backend", "openvino"]);
  expect(stderr).toMatch(/Left out: .*2021\.2.*: no wheel for python3 \(Python 3\./);
});
