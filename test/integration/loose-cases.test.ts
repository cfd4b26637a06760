// Campaigns on cases whose envelopes are too wide to show a fault.
import { expect, test } from "vitest";
import { range } from "../../src/tensor/shape.js";
import { equifuzz, PLANTED, scratch } from "../support/cli.js";
import { caseOf, node, saved, vector } from "../support/models.js";

const x = vector("float32", 0.3, 0.7, -0.2);

async function campaign(model: string, backend: string, flags: string[] = [], env = {}) {
  const shape = ["--from", model, "--nodes", 100, "--cases", 3, "--seed", 1, "--workers", 1, "--timeout", "60s"];
  return (await equifuzz(["fuzz", ...shape, "--backend", backend, ...flags, "--out", scratch(), "--json"], env)).last;
}

test("a fault behind blind envelopes is proved, and shrunk", async () => {
  const layers = range(24).flatMap((at) => [
    node("Mul", [at ? `s${at - 1}` : "x", "k"], `m${at}`),
    node(at === 2 ? "Tanh" : "Sin", [`m${at}`], `s${at}`),
  ]);
  const chaotic = saved(caseOf(layers, { x }, { k: vector("float32", 9) }));
  const summary = await campaign(chaotic, PLANTED, [], { PLANTED: "tanh-off-by-a-thousandth" });
  expect(summary.findings).toMatchObject([{ verdict: "wrong-result", ops: ["Mul", "Tanh"] }]);
});

test("what can't be proved is listed apart, and is a finding only with --strict", async () => {
  const threshold = node("ai.onnx.ml.Binarizer", ["n"], "y");
  const model = saved(caseOf([node("Neg", ["x"], "n"), threshold], { x }));
  const lenient = await campaign(model, "test/support/shy-backend.mjs");
  expect([lenient.findings, lenient.suspected > 0]).toEqual([[], true]);
  expect(lenient.suspicions[0].message).toContain("suspected, not proved");
  expect((await campaign(model, "test/support/shy-backend.mjs", ["--strict"])).findings).not.toEqual([]);
});
