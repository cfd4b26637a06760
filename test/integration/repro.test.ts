import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fromBinary, toBinary } from "@bufbuild/protobuf";
import { ModelProtoSchema } from "onnx-buf";
import { describe, expect, test, vi } from "vitest";
import { loadCases } from "../../src/cases/feed.js";
import { type Backend, withBackend } from "../../src/executor/backend.js";
import { reportOf } from "../../src/findings/check.js";
import { reproScript } from "../../src/findings/repro.js";
import { type Case, portOf } from "../../src/graph/graph.js";
import { tensorFromBytes, tensorOf } from "../../src/tensor/tensor.js";
import { equifuzz, foldersIn, launch, PYTHON, scratch } from "../support/cli.js";
import { caseOf, node, saved, vector } from "../support/models.js";

const pytest = (folders: string[]) =>
  launch(PYTHON, ["-m", "pytest", "-rA", "-p", "no:cacheprovider", ...folders.map((path) => join(path, "repro.py"))])
    .done;
const scriptIn = (folder: string) => readFileSync(join(folder, "repro.py"), "utf8");

function subjectIn(folder: string): Case {
  const sets = loadCases(folder).map(({ subject }) => subject);
  return { ...sets.at(-1)!, earlier: sets.slice(0, -1).map(({ inputs }) => inputs) };
}

function withRepro(folder: string, backend: Backend, facts: object, source?: string) {
  const all = { id: "error-x", verdict: "error", config: backend.configs.at(-1), message: "", blame: {}, ...facts };
  const diagnosis = { subject: subjectIn(folder), facts: all, evidence: { source } };
  writeFileSync(join(folder, "repro.py"), reproScript(diagnosis as any, backend));
  return folder;
}

const negated = (name = "x") => saved(caseOf([node("Neg", [name], "y")], { [name]: vector("float32", 1, 2) }));

test("one run of pytest fails the repros of the bugs that are there, and passes those that are fixed", async () => {
  const bugs = {
    "pad-maxpool-fusion-negative-values": "FAILED",
    "reduce-sum-over-empty-negative-axis": "FAILED",
    "relu-clip-fusion-float64": "FAILED",
    "prelu-infinite-input": "PASSED",
  };
  const folders = await withBackend({ backend: "ort@1.23.2" }, async (backend) => {
    const made = [];
    for (const id of Object.keys(bugs)) {
      const folder = saved(subjectIn(join("corpus/ort-bugs", id)));
      const [fault] = (await reportOf(loadCases(folder), backend)).faults;
      made.push(withRepro(folder, backend, { id, ...fault }));
    }
    return made;
  });
  const { stdout } = await pytest(folders);
  const results = [...stdout.matchAll(/^(PASSED|FAILED) \S+::test_(\w+)/gm)];
  expect(Object.fromEntries(results.map(([, result, name]) => [name.replaceAll("_", "-"), result]))).toEqual(bugs);
  expect(stdout).toMatch(/wrong result[^]*wrong type[^]*Unexpected data type for Clip/);
  expect(scriptIn(folders[0])).toMatch(/parse_model[^]* = Pad\(.*\n.* = MaxPool</);
  expect(scriptIn(folders[0]).trim().split("\n").length).toBeLessThan(50);
});

test("a crash, a hang and a refusal fail their tests and their scripts, and pytest goes on", async () => {
  const planted = (id: string, verdict: string, body: string) => ({ id, verdict, body });
  const faults = [
    planted("crash", "crash", "os.abort()"),
    planted("hang", "hang", "while True: pass"),
    planted("declined", "unsupported", 'raise __import__("unittest").SkipTest'),
    planted("fixed", "hang", "return lambda inputs: []"),
  ];
  const folders = await withBackend({ backend: "ort", timeoutSeconds: 0.5 }, async (backend) =>
    faults.map(({ body, ...facts }) => withRepro(negated(), backend, facts, `def build(model):\n    ${body}\n`)),
  );
  expect((await pytest(folders)).stdout).toMatch(/SIGABRT[^]*Timeout[^]*SkipTest[^]*3 failed, 1 passed/);
  const codes = [];
  for (const folder of folders) codes.push((await launch(PYTHON, [join(folder, "repro.py")]).done).code);
  expect(codes).toEqual([1, 1, 1, 0]);
});

describe.each(["with", "without"])("an optimizer's repro %s ONNX Runtime", (has) => {
  const x = vector("float32", 1, 2);
  const { model, inputs } = caseOf([node("Neg", ["x"], "t"), node("Abs", ["t"], "y")], { x });
  const subject = { model: { ...model, outputs: [...model.outputs, portOf("t", x)] }, inputs };

  test.each([
    ["error", "raise KeyError('planted')", "KeyError: 'planted'"],
    ["unsupported", "raise NotImplementedError('planted')", "NotImplementedError: planted"],
    ["error", "model.graph.output.reverse()", "invalid: its outputs are"],
    ["error", "del model.graph.node[0]", "invalid: "],
    ["wrong-result", "model.graph.node[0].op_type = 'Exp'", "wrong result"],
  ])("fails with %s while it does `%s`, and passes once it doesn't", async (verdict, fault, reason) => {
    const [home, folder] = [scratch(), saved(subject)];
    const writeOptimizer = (line: string) =>
      writeFileSync(join(home, "mine.py"), `def optimize(model):\n    ${line}\n    return model\n`);
    const scriptRun = () => launch(PYTHON, [join(folder, "repro.py")], { PYTHONPATH: home }).done;
    if (has === "without") writeFileSync(join(home, "onnxruntime.py"), "import absent");
    writeOptimizer(fault);
    vi.stubEnv("PYTHONPATH", home);
    await withBackend({ backend: "py:mine", python: PYTHON }, async (backend) => {
      const report = await reportOf(loadCases(folder), backend);
      expect(report.verdict).toBe(verdict);
      withRepro(folder, backend, { verdict, ...report.faults[0] });
    }).finally(vi.unstubAllEnvs);
    expect(await scriptRun()).toMatchObject({ code: 1, stderr: expect.stringContaining(reason) });
    writeOptimizer("pass");
    expect(await scriptRun()).toMatchObject({ code: 0 });
  });
});

test("a backend that can't be loaded is an error to pytest, and exit code 125 to a shell", async () => {
  const folder = await withBackend({ backend: "ort" }, async (backend) =>
    withRepro(negated(), backend, {}, "import absent_compiler"),
  );
  const [collected, script] = [await pytest([folder]), await launch(PYTHON, [join(folder, "repro.py")]).done];
  expect([collected.code, script.code]).toEqual([2, 125]);
});

test("the compiler's sources in the current folder don't stand in for the installed one", async () => {
  const [checkout, folder] = [scratch(), negated()];
  mkdirSync(join(checkout, "onnxruntime"));
  writeFileSync(join(checkout, "onnxruntime/__init__.py"), "raise ImportError('not built')");
  await withBackend({ backend: "ort" }, async (backend) => withRepro(folder, backend, {}));
  expect(await launch(PYTHON, [join(folder, "repro.py")], {}, checkout).done).toMatchObject({ code: 0 });
});

test("a repro builds the very model and inputs that are stored, from text where that can hold them", async () => {
  const out = scratch();
  await equifuzz(["generate", "--seed", "text", "--cases", 80, "--out", out]);
  const edited = (edit: (graph: any) => void) => {
    const path = join(negated(), "model.onnx");
    const model = fromBinary(ModelProtoSchema, readFileSync(path));
    edit(model.graph);
    writeFileSync(path, toBinary(ModelProtoSchema, model));
    return join(path, "..");
  };
  const oddNaN = tensorFromBytes("float32", [1], Uint8Array.of(1, 0, 0xc0, 0xff));
  const inText = [negated("in put/0:1"), negated("float"), edited((graph) => (graph.node[0].name = "/encoder/Neg"))];
  const inFiles = [
    negated('"""; raise SystemExit(7) # \\'),
    edited((graph) => (graph.node[0].docString = "a note")),
    saved(caseOf([node("Add", ["x", "c"], "y")], { x: oddNaN }, { c: oddNaN })),
  ];
  const folders = [...inText, ...inFiles, ...foldersIn(out)];
  await withBackend({ backend: "ort" }, async (backend) => folders.map((folder) => withRepro(folder, backend, {})));
  const isText = (folder: string) => scriptIn(folder).includes("model = onnx.parser.parse_model(");
  expect([...inText, ...inFiles].map(isText)).toEqual([true, true, true, false, false, false]);
  expect(folders.filter(isText).length).toBeGreaterThan(50);
  expect(await launch(PYTHON, ["test/support/check_repro_models.py", ...folders]).done).toMatchObject({
    code: 0,
    stdout: `${folders.length}\n`,
  });
});

test("a repro with external data doesn't find the weights that lie in the folder where it is run", async () => {
  const branch = (name: string) => caseOf([node("Constant", [], name, { value: vector("float32", 1) })], {}).model;
  const chosen = node("If", ["flag"], "y", { then_branch: branch("a"), else_branch: branch("b") });
  const { model, inputs } = caseOf([chosen], {}, { flag: tensorOf("bool", [1, 1], [1]) });
  const folder = saved({ model: { ...model, hasExternalData: true }, inputs });
  await withBackend({ backend: "ort" }, async (backend) =>
    withRepro(folder, backend, (await reportOf(loadCases(folder), backend)).faults[0]),
  );
  const { stderr } = await launch(PYTHON, ["repro.py"], {}, folder).done;
  expect(stderr).toContain("External data path");
});
