// New bugs that share a pass and operators with a shipped record, planted in real compilers.
import { cpSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { expect, test } from "vitest";
import { equifuzz, launch, pythonOf, readJson, scratch } from "../support/cli.js";

const GATE = ["--seed", 1, "--size", "small", "--workers", 1, "--fail-on-findings", "--json"];
const passesOfNew = ({ findings }: any) =>
  findings
    .filter(({ known, verdict }: any) => !known && verdict === "wrong-result")
    .flatMap(({ path }: any) => readJson(path, "finding.json").blame.passes);

test("a rule x + 1 -> x in onnxscript is new", async () => {
  const [python, head] = [pythonOf("onnxscript@0.7.2"), scratch()];
  const packagesIn = (home: string) => join(home, "lib", readdirSync(join(home, "lib"))[0], "site-packages");
  await launch(python, ["-m", "venv", "--without-pip", head]).done;
  const [theirs, ours] = [packagesIn(dirname(dirname(python))), packagesIn(head)];
  writeFileSync(join(ours, "base.pth"), theirs);
  cpSync(join(theirs, "onnxscript"), join(ours, "onnxscript"), { recursive: true });
  const rules = join(ours, "onnxscript/rewriter/rules/common/_no_op.py");
  writeFileSync(rules, readFileSync(rules, "utf8").replace("return x + 0", "return x + 1"));
  const backend = ["--backend", "onnxscript", "--python", head, "--ops", "Add,Mul,Neg", "--cases", 150];
  const { code, last } = await equifuzz(["fuzz", ...backend, ...GATE, "--out", scratch()]);
  expect([code, passesOfNew(last)]).toEqual([1, expect.arrayContaining(["add_0_rule"])]);
});

test("100 added to the result of MatMulAddFusion is new", async () => {
  const backend = join(scratch(), "backend.mjs");
  writeFileSync(
    backend,
    `import ort from ${JSON.stringify(resolve("dist/executor/backends/ort-module.js"))};
     export default { ...ort, probe() {}, async compile(bytes, config, options) {
       const compiled = await ort.compile(bytes, config, { ...options, logPasses: true });
       return { ...compiled, async run(inputs) {
         const outputs = await compiled.run(inputs);
         const [y] = Object.values(outputs);
         if (compiled.passes.includes("MatMulAddFusion") && y.dtype === "float32") y.data.set(y.data.map((value) => value + 100));
         return outputs;
       } };
     } };`,
  );
  const cases = ["--ops", "MatMul,Add", "--dtypes", "f32", "--cases", 40];
  const { code, last } = await equifuzz(["fuzz", "--backend", backend, ...cases, ...GATE, "--out", scratch()]);
  expect([code, passesOfNew(last)]).toEqual([1, expect.arrayContaining(["MatMulAddFusion"])]);
});
