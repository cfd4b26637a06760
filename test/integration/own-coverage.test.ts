// Coverage that a plug-in counts by itself.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { withBackend } from "../../src/executor/backend.js";
import { encodeModel } from "../../src/onnx/encode.js";
import type { Job } from "../../src/oracles/runner.js";
import { PYTHON, scratch } from "../support/cli.js";
import { caseOf, node, vector } from "../support/models.js";
import { plugIn } from "../support/plug-in.js";

const FILES = [{ path: "rules.ml", points: [{ id: 1, lines: [7], function: "negate" }] }];

/** Each has the point 0 for loading, 1 for Neg, and 2 for Abs. `facts` is an object's members in JSON. */
const PLUG_INS = {
  JavaScript: (facts: string) => ({
    backend: plugIn({
      preamble: "const met = [0]",
      declares: `ownCoverage: { take: () => met.splice(0), ${facts} }`,
      onCompile: 'met.push(has("Neg") ? 1 : 2)',
    }),
  }),
  Python(facts: string) {
    process.env.PYTHONPATH = scratch();
    const source = `from onnx.reference import ReferenceEvaluator
met = [0]
def take():
    taken, met[:] = met[:], []
    return taken
def build(model):
    met.append(1 if model.graph.node[0].op_type == "Neg" else 2)
    return lambda inputs: ReferenceEvaluator(model).run(None, inputs)
EQUIFUZZ = {"build": build, "configs": ["O0"], "own_coverage": {"take": take, ${facts}}}`;
    writeFileSync(join(process.env.PYTHONPATH, "counting.py"), source);
    return { backend: "py:counting", python: PYTHON };
  },
};

function jobOf(op: string, covers: Job["covers"] = true): Job {
  const { model, inputs } = caseOf([node(op, ["x"], "y")], { x: vector("float32", 1, -2) });
  return { model: encodeModel(model), inputs, config: "O0", runs: 1, covers };
}

describe.each(Object.entries(PLUG_INS))("in %s", (_, plugInWith) => {
  const requestOf = (facts: object) => ({ ...plugInWith(JSON.stringify(facts).slice(1, -1)), coverage: true });

  test("each job reports its own points, unless they are settled", () => {
    const facts = { size: 3, unit: "rules", fingerprint: "a1", files: FILES };
    return withBackend(requestOf(facts), async (backend) => {
      const reachedBy = async (...jobs: Job[]) => (await backend.run(jobs)).map(({ reached }) => reached);
      expect(await backend.code()).toEqual({ ...facts, isCheap: true, atLoad: [0] });
      expect(await reachedBy(jobOf("Neg"), jobOf("Neg", false), jobOf("Abs"))).toEqual([[1], undefined, [2]]);
      backend.settle([1]);
      expect(await reachedBy(jobOf("Neg"), jobOf("Neg", [1]), jobOf("Abs", [1]))).toEqual([[], [1], [2]]);
    });
  });

  test("a point beyond `size` is the plug-in's fault, and no finding", () =>
    withBackend(requestOf({ size: 2 }), async (backend) => {
      expect(await backend.code()).toMatchObject({ unit: "points", fingerprint: expect.any(String) });
      await expect(backend.run([jobOf("Abs")])).rejects.toThrow("`take` gave the point 2, but `size` is 2");
    }));

  test.each([
    [{ size: "many" }, "needs `size`"],
    [{ size: 1, files: FILES }, "id must be less than `size`"],
    [{ size: 3, files: [{ points: [] }] }, "files.0.path is wrong"],
  ])("%j is refused", (facts, message) =>
    expect(withBackend(requestOf(facts), (backend) => backend.code())).rejects.toThrow(message),
  );
});
