import { expect, test } from "vitest";
import { withBackend } from "../../src/executor/backend.js";
import { judge } from "../../src/oracles/judge.js";
import { type Job, jobOf } from "../../src/oracles/runner.js";
import { caseOf, node, vector } from "../support/models.js";

const old = caseOf([node("Unsqueeze", ["x"], "y", { axes: [0] })], { x: vector("float32", 1, 2) }, {}, 11);

test("a model whose opset IREE declines is upgraded, in the repro too, but never in a campaign", () =>
  withBackend({ backend: "iree@3.14.0" }, async (backend) => {
    const outcomeOf = async (job: Partial<Job>) =>
      (await backend.run([{ ...jobOf(old), config: "O0", runs: 1, ...job }]))[0];
    expect((await judge(old, backend, { configs: ["O0"] })).verdict).toBe("ok");
    expect(await outcomeOf({ probe: true })).toMatchObject({ kind: "unsupported" });
    expect(await outcomeOf({ until: { stage: "import" }, logPasses: true })).toMatchObject({ kind: "unsupported" });
    expect(await outcomeOf({ blamed: { verdict: "wrong-result", stage: "codegen" } })).toMatchObject({
      evidence: { source: expect.stringContaining("imported(upgraded(model))") },
    });
  }));
