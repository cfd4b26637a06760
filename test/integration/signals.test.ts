import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { portOf } from "../../src/graph/graph.js";
import { tensorOf } from "../../src/tensor/tensor.js";
import { scratch, start } from "../support/cli.js";
import { node, saved } from "../support/models.js";

test("a second signal ends minimize while it computes an envelope", async () => {
  const x = tensorOf("float32", [3000, 3000], new Float32Array(9e6).fill(0.1));
  const model = {
    opset: 18,
    nodes: [node("MatMul", ["x", "x"], "y")],
    constants: new Map(),
    inputs: [portOf("x", x)],
    outputs: [portOf("y", x)],
  };
  const child = start([
    "minimize",
    saved({ model, inputs: new Map([["x", x]]) }),
    "--budget",
    "1h",
    "--out",
    scratch(),
  ]);
  await sleep(5000);
  child.kill("SIGINT");
  await new Promise((heard) => child.stderr!.on("data", (text) => String(text).includes("Stopping") && heard(true)));
  await sleep(600);
  child.kill("SIGINT");
  const { code, stderr } = await child.done;
  expect([code, stderr.includes("running the model")]).toEqual([130, false]);
});
