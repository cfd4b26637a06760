// What real machines and real plug-ins do to a run.
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fromBinary, toBinary } from "@bufbuild/protobuf";
import { ModelProtoSchema } from "onnx-buf";
import { expect, onTestFinished, test } from "vitest";
import { equifuzz, launch, PYTHON, readJson, scratch, start, until } from "../support/cli.js";
import { caseOf, node, saved, vector } from "../support/models.js";
import { plugIn } from "../support/plug-in.js";

const negated = (output = "y") => saved(caseOf([node("Neg", ["x"], output)], { x: vector("float32", 1, 2) }));
const SMALL = ["--ops", "Neg,Abs", "--nodes", 2, "--size", "small", "--seed", 1, "--workers", 1];
const campaignOn = (backend: string, out: string, ...more: unknown[]) =>
  equifuzz(["fuzz", "--backend", backend, ...SMALL, "--out", out, "--fail-on-findings", "--json", ...more]);

test("Ctrl-C on a slow disk ends with a summary, and without the lock", async () => {
  const [out, slowDisk] = [scratch(), join(scratch(), "slow-disk.mjs")];
  writeFileSync(
    slowDisk,
    `import fs from "node:fs"; import { syncBuiltinESMExports } from "node:module";
     fs.fsyncSync = () => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 600);
     syncBuiltinESMExports();`,
  );
  const args = ["fuzz", "--backend", plugIn({}), ...SMALL, "--out", out, "--json"];
  const child = start(args, { NODE_OPTIONS: `--import=${slowDisk}` });
  await until(() => existsSync(join(out, "campaign.json")) && readJson(out, "campaign.json").position > 0);
  child.kill("SIGINT");
  const { code, stderr, last } = await child.done;
  expect([code, last.finished, existsSync(join(out, ".lock"))]).toEqual([0, false, false]);
  expect(stderr).toContain("To go on: node dist/cli/main.js fuzz --resume");
});

test("one stall is listed, and fails neither the campaign nor its JUnit report", async () => {
  const [out, stalled] = [scratch(), JSON.stringify(join(scratch(), "stalled"))];
  const backend = plugIn({
    preamble: 'import { existsSync } from "node:fs"',
    onCompile: `if (config === "O3" && !existsSync(${stalled})) { writeFileSync(${stalled}, ""); await new Promise((end) => setTimeout(end, 1e6)); }`,
  });
  const { code, last } = await campaignOn(backend, out, "--cases", 3, "--timeout", "3s");
  expect([code, last.findings]).toMatchObject([0, [{ verdict: "hang", flaky: true, neverRepeated: true }]]);
  const { stdout } = await equifuzz(["report", out, "--junit", join(out, "junit.xml")]);
  expect(stdout).toMatch(/Seen once.*\n.*hang-flaky/);
  expect(readFileSync(join(out, "junit.xml"), "utf8")).toContain('failures="0"');
});

test.each([
  ["crash", "process.abort()"],
  ["hang", "for (;;);"],
  ["ok", ""],
])("a daemon that holds the pipes delays no %s", async (verdict, onRun) => {
  const pids = join(scratch(), "pids");
  const daemons = () => readFileSync(pids, "utf8").trim().split("\n").map(Number);
  const preamble = `import { spawn } from "node:child_process";
    const daemon = spawn("sleep", ["100"], { detached: true, stdio: [0, 1, 2, 3, 4] });
    daemon.unref();
    writeFileSync(${JSON.stringify(pids)}, daemon.pid + "\\n", { flag: "a" })`;
  const timeout = verdict === "hang" ? "1s" : "60s";
  const { last } = await equifuzz([
    "check",
    negated(),
    "--backend",
    plugIn({ preamble, onRun }),
    "--timeout",
    timeout,
    "--json",
  ]);
  onTestFinished(() => daemons().forEach((pid) => process.kill(pid)));
  expect([last.verdict, daemons().every((pid) => existsSync(`/proc/${pid}`))]).toEqual([verdict, true]);
});

test("a quick leak is no crash", async () => {
  const backend = plugIn({ preamble: "const kept = []", onCompile: "kept.push(Buffer.alloc(30 * 2 ** 20, 1))" });
  const { code, last } = await campaignOn(backend, scratch(), "--cases", 25, "--memory", 300, "--timeout", "60s");
  expect([code, last.verdicts]).toEqual([0, { ok: 25 }]);
});

test.each([[["check", negated()]], [["fuzz", "--cases", 1, "--out", scratch()]], [["minimize", negated()]]])(
  "a missing TMPDIR is named in one line: %j",
  async (args) => {
    const { code, stderr } = await equifuzz(args, { TMPDIR: join(scratch(), "absent") });
    expect([code, stderr]).toEqual([
      2,
      expect.stringMatching(/^equifuzz: [^\n]*absent \(see TMPDIR\): no such file[^\n]*\n$/),
    ]);
  },
);

test("a model's control characters reach no report raw", async () => {
  const name = "y\u001b[2J\u0007\r\u009b\u202e";
  const backend = plugIn({ onRun: "throw new Error(`no ${Object.keys(outputs)[0]}`)" });
  const { last } = await equifuzz(["minimize", negated(name), "--backend", backend, "--out", scratch(), "--json"]);
  const report = readFileSync(join(last.path, "report.md"), "utf8");
  expect(report).toContain(String.raw`no y\u001b[2J\u0007\u000d\u009b\u202e`);
  expect(report).not.toMatch(/[^\P{Cc}\n]|\u202e/u);
});

test("repro.py agrees with replay on a fault that needs a node's name", async () => {
  const folder = negated();
  const model = fromBinary(ModelProtoSchema, readFileSync(join(folder, "model.onnx")));
  model.graph!.node[0].name = "/encoder/Neg";
  writeFileSync(join(folder, "model.onnx"), toBinary(ModelProtoSchema, model));
  const backend = plugIn({ onRun: 'if (Buffer.from(bytes).includes("/encoder/")) y.data[0]++' });
  const { path } = (await equifuzz(["minimize", folder, "--backend", backend, "--out", scratch(), "--json"])).last;
  const script = await launch(PYTHON, [join(path, "repro.py")]).done;
  expect([(await equifuzz(["replay", path])).code, script.code]).toEqual([1, 1]);
  expect(script.stderr).toContain("wrong result");
});

test("repro.py of a Python plug-in exits with 125 when that can't be loaded", async () => {
  const [home, module] = [scratch(), readFileSync("examples/reference_backend.py", "utf8")];
  const faulty = module.replace("return self.evaluator", "return [np.zeros(2, 'float32')] or self.evaluator");
  const codeWith = async (source: string, path: string) => {
    writeFileSync(join(home, "mine.py"), source);
    return (await launch(PYTHON, [join(path, "repro.py")], {}, home).done).code;
  };
  writeFileSync(join(home, "mine.py"), `import numpy as np\n${faulty}`);
  const args = ["minimize", negated(), "--backend", "py:mine", "--python", PYTHON, "--json"];
  const { path } = (await equifuzz(args, {}, home)).last;
  const codes = [];
  for (const source of [`import numpy as np\n${faulty}`, module, "import absent", "raise SystemExit(1)"])
    codes.push(await codeWith(source, path));
  expect(codes).toEqual([1, 0, 125, 125]);
});
