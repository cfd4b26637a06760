// Real optimizers, and OpenVINO. `.ci/run` installs them, and a missing one fails these tests.
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { describe, expect, test } from "vitest";
import { withBackend } from "../../src/executor/backend.js";
import { Drawing } from "../../src/generators/graph.js";
import { PATTERNS } from "../../src/generators/patterns/table.js";
import { EVERYTHING } from "../../src/generators/space.js";
import { type Case, portOf } from "../../src/graph/graph.js";
import { judge } from "../../src/oracles/judge.js";
import { Rng } from "../../src/tensor/rng.js";
import { tensorOf } from "../../src/tensor/tensor.js";
import { equifuzz, launch, PYTHON, pythonOf, readJson, scratch } from "../support/cli.js";
import { caseOf, node, saved, vector } from "../support/models.js";

const [SIM, SLIM, SCRIPT, OPTIMIZER] = ["onnxsim@0.8.1", "onnxslim@0.1.98", "onnxscript@0.7.2", "onnxoptimizer@0.4.2"];
const OPENVINO = "openvino@2026.5.1";

async function minimized(subject: Case, backend: string, python = pythonOf(backend), env = {}, more: string[] = []) {
  const flags = [
    "--backend",
    backend,
    ...(backend.endsWith(".mjs") ? [] : ["--python", python]),
    "--out",
    scratch(),
    "--json",
    ...more,
  ];
  const { path } = (await equifuzz(["minimize", saved(subject), ...flags], env)).last;
  const repro = await launch(python, [join(path, "repro.py")], env).done;
  return { path, finding: readJson(path, "finding.json"), repro };
}

const x = tensorOf("float32", [1, 1, 2], [-1, -2]);
const padded = (op: string, operands: string[] = [], attrs = {}) =>
  caseOf(
    [node("Pad", ["x", "p"], "t"), node(op, ["t", ...operands], "u", attrs), node("Neg", ["u"], "y")],
    { x },
    { p: vector("int64", 0n, 0n, 1n, 0n, 0n, 0n), w: x },
  );

test("onnxoptimizer folds zero padding into MaxPool, and the finding shows the graph before and after", async () => {
  const { path, finding, repro } = await minimized(padded("MaxPool", [], { kernel_shape: [2] }), OPTIMIZER);
  expect(finding).toMatchObject({
    verdict: "wrong-result",
    nodes: 2,
    blame: { passes: ["fuse_pad_into_pool"], stage: "optimize" },
  });
  expect([repro.code, repro.stderr]).toEqual([1, expect.stringContaining("wrong result")]);
  expect(readFileSync(join(path, "report.md"), "utf8")).toMatch(/## Before.*= Pad\(.*## After.*pads=\[1, 0\]/s);
  expect((await equifuzz(["replay", path, "--json"])).last.verdict).toBe("wrong-result");
  const page = join(scratch(), "report.html");
  await equifuzz(["report", dirname(path), "--html", page]);
  expect(readFileSync(page, "utf8")).toMatch(/<h3>Before<\/h3>.*Pad.*<h3>After<\/h3>.*pads=/s);
});

test("onnxslim turns Dropout's mask into float32", async () => {
  const { model, inputs } = caseOf(
    [{ ...node("Dropout", ["c"], "t"), outputs: ["t", "mask"] }, node("Add", ["t", "x"], "y")],
    { x },
    { c: x },
  );
  const outputs = [...model.outputs, portOf("mask", { dtype: "bool", shape: x.shape })];
  const { finding, repro } = await minimized({ model: { ...model, outputs }, inputs }, SLIM);
  expect([finding.verdict, finding.message, repro.code]).toEqual([
    "wrong-type",
    expect.stringMatching(/is float32.*must be bool/),
    1,
  ]);
});

test.each([
  [SIM, "fuse_pad_into_conv"],
  [SLIM, "FusionPadConv"],
  [SCRIPT, "fuse_pad_into_conv_rule"],
  [OPTIMIZER, "fuse_pad_into_conv"],
])("%s logs %s unless it is switched off, and aims only at what exists", (backend, pass) =>
  withBackend({ backend }, async (opened) => {
    const logged = async (disable: string[]) => {
      const { verdict, passes } = await judge(padded("Conv", ["w"]), opened, { logPasses: true, disable });
      return [verdict, passes!.includes(pass)];
    };
    expect([await logged([]), await logged([pass])]).toEqual([
      ["ok", true],
      ["ok", false],
    ]);
    const { aims, passes } = opened.greeting;
    expect(Object.keys(aims).filter((name) => !passes.includes(name))).toEqual([]);
    expect(
      Object.values(aims)
        .flat()
        .filter((name) => !PATTERNS.has(name)),
    ).toEqual([]);
  }),
);

test.each([
  // All but the first only rewire the nodes that they matched.
  [SLIM, ["FusionConcatReshape", "FusionGemmMul", "FusionGemmAdd", "EliminationReshapeAs"], {}],
  // The first two replace nothing.
  [
    SCRIPT,
    ["fold_Add", "fold_Squeeze", "fold_SplitToSequence", "no_op_dynamic_scatter_nd_rule", "no_op_expand_rule"],
    {},
  ],
  [SCRIPT, ["onnx_layer_norm", "onnx_rms_normalization"], { fusions: "onnx_layer_norm,onnx_rms_normalization" }],
  [SCRIPT, ["ort_mha", "ort_gqa", "ort_skip_normalization", "ort_cos_sin_cache"], { for_ort: true }],
])("the patterns that %s aims at %s fire them", (backend, passes, options) =>
  withBackend({ backend }, async (opened) => {
    const space = { nodes: 10, support: EVERYTHING };
    const fires = async (pass: string): Promise<boolean> => {
      for (let seed = 0; seed < 8; seed++) {
        const drawing = new Drawing(new Rng(`${pass}:${seed}`), space, 23);
        const drawn = drawing.addPattern(opened.greeting.aims[pass][0], false) && drawing.finish();
        if (!drawn) continue;
        const judged = await judge({ model: drawn.graph, inputs: drawn.inputs }, opened, { logPasses: true, options });
        if (judged.passes?.includes(pass)) return true;
      }
      return false;
    };
    for (const pass of passes) expect([pass, await fires(pass)]).toEqual([pass, true]);
  }),
);

test("a fault of a fusion for ONNX Runtime is blamed on it, and repro.py shows it at an opset that the runtime lacks", async () => {
  const subject = caseOf(
    [node("Transpose", ["x"], "t"), node("MatMul", ["t", "w"], "u"), node("Transpose", ["u"], "y")],
    { x: tensorOf("float32", [2, 2], [1, 2, 3, 4]), w: tensorOf("float32", [2, 2], [5, 7, 11, 17]) },
    {},
    28,
  );
  const { finding, repro } = await minimized(subject, SCRIPT, undefined, {}, ["--set", "for_ort=true"]);
  expect(finding.blame.passes).toEqual(["ort_fused_matmul_rule_sets"]);
  expect([repro.code, repro.stderr]).toEqual([1, expect.stringContaining("wrong result")]);
});

test("onnxsim gets no opset that it can't fold", () =>
  withBackend({ backend: SIM }, async ({ greeting }) => expect(greeting.opsets).toEqual([7, 28])));

describe("a user's optimizer", () => {
  test("in Python", async () => {
    const branch = {
      opset: 18,
      inputs: [],
      outputs: [portOf("b", x)],
      constants: new Map(),
      nodes: [node("Neg", ["t"], "b")],
    };
    const nodes = [node("Identity", ["x"], "t"), node("If", ["c"], "y", { then_branch: branch, else_branch: branch })];
    const subject = caseOf(nodes, { x, c: tensorOf("bool", [], [1]) });
    const { finding, repro } = await minimized(subject, "py:my_optimizer", PYTHON, { PYTHONPATH: resolve("examples") });
    expect(finding.message).toMatch(/^the optimized model is invalid: .*which nothing defines/);
    expect([repro.code, repro.stderr]).toEqual([1, expect.stringContaining("invalid")]);
  });

  test("in JavaScript", async () => {
    const path = join(scratch(), "optimizer.mjs");
    writeFileSync(
      path,
      `export const optimize = (bytes) => Buffer.from(Buffer.from(bytes).toString("latin1").replace("Neg", "Abs"), "latin1");`,
    );
    const { finding, repro } = await minimized(
      caseOf([node("Exp", ["x"], "t"), node("Neg", ["t"], "y")], { x }),
      path,
      PYTHON,
    );
    expect([finding.verdict, finding.ops]).toEqual(["wrong-result", ["Neg"]]);
    expect([repro.code, repro.stderr]).toEqual([1, expect.stringContaining("wrong result")]);
  });
});

describe("openvino", () => {
  test("its narrower arithmetic is no finding, but only under its profile", async () => {
    const verdicts = (set: Record<string, string>) =>
      withBackend({ backend: OPENVINO, set }, async (backend) => {
        const subjects = [
          caseOf([node("Exp", ["x"], "y")], { x: vector("float64", 0.1, 0.2, 0.3) }),
          caseOf([node("Neg", ["x"], "y")], { x: vector("float64", Infinity, 1, 2) }),
          caseOf([node("Add", ["x", "x"], "y")], { x: vector("int64", 2n ** 40n, 1n, 2n) }),
          caseOf([node("Softplus", ["x"], "y")], { x: vector("float32", -68.04559, 1, 2) }),
        ];
        return (await Promise.all(subjects.map((subject) => judge(subject, backend)))).map(({ verdict }) => verdict);
      });
    expect(await verdicts({})).toEqual(Array(4).fill("ok"));
    expect(await verdicts({ "arithmetic.narrowed": "none", "arithmetic.approximate": "none" })).toEqual(
      Array(4).fill("wrong-result"),
    );
  });

  test("an activation that it lacks is unsupported", () =>
    withBackend({ backend: OPENVINO }, async (backend) => {
      const one = tensorOf("float32", [1, 1, 1], [1]);
      const rnn = node("RNN", ["x", "w", "w"], "y", { hidden_size: 1, activations: ["Softsign"] });
      expect((await judge(caseOf([rnn], { x: one }, { w: one }), backend)).verdict).toBe("unsupported");
    }));

  test("it logs its passes, and is fed an input that it renames", () =>
    withBackend({ backend: OPENVINO }, async (backend) => {
      const subject = caseOf(
        [node("Dropout", ["x"], "t"), node("MatMul", ["t", "w"], "y")],
        { unused: x, x },
        { w: tensorOf("float32", [2, 2], [1, 2, 3, 4]) },
      );
      expect(await judge(subject, backend, { logPasses: true })).toMatchObject({
        verdict: "ok",
        passes: expect.arrayContaining(["ConvertMatMulToFC"]),
      });
    }));
});

describe("telemetry", () => {
  test.each([OPENVINO, SIM, SLIM, SCRIPT, OPTIMIZER])("%s is installed without any", async (backend) => {
    const script = "import importlib.metadata as m; print(*(each.name for each in m.distributions()))";
    const { stdout } = await launch(pythonOf(backend), ["-c", script]).done;
    expect(stdout).toContain(backend.split("@")[0]);
    expect(stdout).not.toMatch(/telemetry|analytics|sentry/i);
  });

  test("OpenVINO's is not imported where it is there, by the backend or by repro.py", async () => {
    const folder = scratch();
    const mark = join(folder, "imported");
    mkdirSync(join(folder, "openvino_telemetry"));
    writeFileSync(
      join(folder, "openvino_telemetry/__init__.py"),
      `open(${JSON.stringify(mark)}, "a").write("x")\nraise ImportError`,
    );
    // Without the block it is imported, so this test can fail.
    await launch(pythonOf(OPENVINO), ["-B", "-c", "import openvino"], { PYTHONPATH: folder }).done;
    const before = readFileSync(mark, "utf8");
    const subject = caseOf([node("ThresholdedRelu", ["x"], "y")], { x: vector("float32", -Infinity) });
    const { repro } = await minimized(subject, OPENVINO, undefined, { PYTHONPATH: folder });
    expect([repro.code, repro.stderr]).toEqual([1, expect.stringContaining("wrong result")]);
    expect(readFileSync(mark, "utf8")).toBe(before);
  });
});
