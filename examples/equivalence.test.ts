import { check, equivalentPairs, openBackend } from "equifuzz";
import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";

test("the compiler gets equivalent graphs right", async () => {
  const backend = await openBackend("ort");
  onTestFinished(() => backend.close());
  const pairs = equivalentPairs({ backend, ops: ["Add", "Mul", "Tanh", "Transpose"], dtypes: ["float32"] });
  const property = fc.asyncProperty(pairs, async (pair) => {
    expect(await check(pair, backend)).toMatchObject({ isFinding: false });
  });
  await fc.assert(property, { seed: 1, numRuns: 50 });
});
