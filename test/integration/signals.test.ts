import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { portOf } from "../../src/graph/graph.js";
import { encodeModel } from "../../src/onnx/encode.js";
import { scratch, start, until } from "../support/cli.js";
import { node } from "../support/models.js";

test("a second signal ends minimize while it computes", async () => {
  const [path, matrix] = [join(scratch(), "model.onnx"), { dtype: "float32", shape: [3000, 3000] } as const];
  const [inputs, outputs] = [[portOf("x", matrix)], [portOf("y", matrix)]];
  const nodes = [node("MatMul", ["x", "x"], "y")];
  writeFileSync(path, encodeModel({ opset: 18, nodes, constants: new Map(), inputs, outputs }));
  const child = start(["minimize", path, "--budget", "1h", "--out", scratch()]);
  let said = "";
  child.stderr!.on("data", (text) => (said += text));
  await until(() => said.includes("inputs are drawn"));
  await sleep(4000);
  child.kill("SIGINT");
  await until(() => said.includes("Stopping"));
  await sleep(600);
  child.kill("SIGINT");
  expect([(await child.done).code, said.includes("running the model")]).toEqual([130, false]);
});
