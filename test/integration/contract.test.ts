// What every backend must do, built in or plugged in.
import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { Backend } from "../../src/executor/backend.js";
import { BACKENDS } from "../../src/executor/backends/table.js";
import { choicesOf } from "../../src/executor/options.js";
import { reproScript } from "../../src/findings/repro.js";
import { encodeModel } from "../../src/onnx/encode.js";
import { judge } from "../../src/oracles/judge.js";
import { launch, PYTHON, pythonOf, scratch } from "../support/cli.js";
import { caseOf, node, vector } from "../support/models.js";

process.env.PYTHONPATH = ["examples", "test/support"].map((folder) => resolve(folder)).join(":");

/** `python` runs repro.py, and the backend too unless that is in JavaScript. */
const ROWS: { backend: string; python: string; isJavaScript?: boolean; files?: RegExp }[] = [
  { backend: "ort", python: PYTHON, isJavaScript: true, files: /backends\/ort/ },
  { backend: "ort", python: PYTHON },
  { backend: "tvm@0.27.0.post1", python: pythonOf("tvm@0.27.0.post1"), files: /backends\/tvm/ },
  { backend: "iree@3.14.0", python: pythonOf("iree@3.14.0"), files: /backends\/iree/ },
  ...[
    "ort@1.32.0",
    "openvino@2026.5.1",
    "torch@2.14.1",
    "jax@0.12.2",
    "onnxsim@0.8.1",
    "onnxslim@0.1.98",
    "onnxscript@0.7.2",
    "onnxoptimizer@0.4.2",
    // Old releases lack properties and switches that an adapter may take for granted.
    "openvino@2023.1.0",
    "onnxslim@0.1.39",
    "onnxslim@0.1.82",
  ].map((backend) => ({
    backend,
    python: pythonOf(backend),
  })),
  { backend: "py:my_optimizer", python: PYTHON },
  { backend: "py:tract_backend", python: PYTHON },
  { backend: "py:reference_backend", python: PYTHON },
  { backend: "py:switched_backend", python: PYTHON },
  { backend: "examples/backend.mjs", python: PYTHON, isJavaScript: true },
];

const subject = caseOf(
  [node("Add", ["x", "x"], "t"), node("Relu", ["t"], "y")],
  { x: vector("float32", -1, 2) },
  {},
  17,
);

test("every kind of backend has a row", () =>
  expect(BACKENDS.filter((definition) => !ROWS.some(({ backend }) => definition.matches(backend)))).toEqual([]));

describe.each(ROWS)("$backend", ({ backend: name, python, isJavaScript, files }) => {
  let backend: Backend;
  beforeAll(
    async () => void (backend = await Backend.open({ backend: name, python: isJavaScript ? undefined : python })),
  );
  afterAll(() => backend.close());

  test("it is right in every configuration, and with every switch off", async () => {
    const { passes } = backend.greeting;
    const plain = await judge(subject, backend, { logPasses: true });
    expect([plain.verdict, plain.models]).toEqual(["ok", backend.configs.length - Number(backend.optimizes)]);
    expect(plain.passes!.filter((pass) => !passes.includes(pass))).toEqual([]);
    const configs = backend.configs.slice(-1);
    expect((await judge(subject, backend, { configs, disable: backend.switches })).verdict).toBe("ok");
  });

  test("it is right in its further configurations, and on several data sets", async () => {
    const several = { ...subject, earlier: [subject.inputs, new Map([["x", vector("float32", 3, -4)]])] };
    const configs = [backend.configs[Number(backend.optimizes)], ...Object.keys(backend.greeting.extraConfigs)];
    expect(await judge(several, backend, { configs })).toMatchObject({ verdict: "ok", models: configs.length });
  });

  test("it takes every value of every option", async () => {
    for (const [key, spec] of Object.entries(backend.greeting.options))
      for (const value of choicesOf(spec) ?? []) {
        const { verdict } = await judge(subject, backend, {
          configs: backend.configs.slice(-1),
          options: { [key]: value },
        });
        expect(verdict, `${key}=${value}`).toBe("ok");
      }
  });

  test("its probe takes a plain model, and it declines an operator that nobody has", async () => {
    const nodes = [node("nobody.Has", ["x"], "y")];
    const job = { inputs: subject.inputs, config: backend.configs[0], runs: 1 };
    const outcomes = await backend.run([
      { ...job, model: encodeModel(subject.model), probe: true },
      { ...job, model: encodeModel({ ...subject.model, nodes }) },
    ]);
    expect(outcomes[0].kind).toBe("ran");
    // The JavaScript example knows only the commonest refusals.
    expect(outcomes[1].kind).toBe(name.endsWith(".mjs") ? "error" : "unsupported");
  });

  test.each([
    ["4", 0],
    ["5", 1],
  ])("repro.py builds as the host does: expecting %s, it exits with %d", async (bound, code) => {
    const witness = { output: "y", index: [1], dtype: "float32", lo: bound, hi: bound };
    const facts = {
      id: "id",
      verdict: "wrong-result",
      config: backend.configs.at(-1),
      message: "",
      witness,
      blame: {},
    };
    const script = join(scratch(), "repro.py");
    writeFileSync(script, reproScript({ subject, facts } as any, backend));
    expect(await launch(python, [script]).done).toMatchObject({
      code,
      stdout: expect.stringContaining("actual: [0. 4.]"),
    });
  });

  test.runIf(files)("no other file names its passes, or has its messages' noise", () => {
    const { passes, switches, noise } = backend.greeting;
    const names = new RegExp(`\\b(${[...passes, ...switches, "\\0"].join("|")})\\b`);
    const others = execFileSync("git", ["ls-files", "src/*.ts", "python/*.py"], { encoding: "utf8" })
      .split("\n")
      .filter((path) => path && !files!.test(path) && !path.includes("/tests/"))
      // OpenVINO's file lists its own passes, and some have a namesake in another backend.
      .filter((path) => !path.endsWith("backends/openvino_cpu.py"));
    const phrases = noise.flatMap(({ source }) => source.match(/[A-Z][a-z]+( [a-z]+){2,}/g) ?? []);
    const naming = others.flatMap((path) => {
      const text = readFileSync(path, "utf8");
      const found = names.exec(text)?.[0] ?? phrases.find((phrase) => text.includes(phrase));
      return found ? `${path}: ${found}` : [];
    });
    expect([others.length > 100, naming]).toEqual([true, []]);
  });
});
