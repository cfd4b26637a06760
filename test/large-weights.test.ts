import { expect, test } from "vitest";
import { Rng } from "../src/tensor/rng.js";
import { range, sizeOf } from "../src/tensor/shape.js";
import { type Tensor, tensorOf } from "../src/tensor/tensor.js";
import { caseOf, node, resultOf } from "./support/models.js";

test.each([
  [4, false],
  [2, true],
  [8, true],
])("many %i-bit weights are bounded as a few of them are", (bits, hasZeros) => {
  const [K, N, FEW, block_size] = [250, 272, 3, 32];
  const rng = new Rng("weights");
  const drawn = (dtype: "uint8" | "float32", shape: number[]): Tensor =>
    tensorOf(
      dtype,
      shape,
      range(sizeOf(shape)).map(() => (dtype === "uint8" ? rng.below(256) : rng.unit() - 0.5)),
    );
  const x = drawn("float32", [1, K]);
  const weights = {
    b: drawn("uint8", [N, 8, (block_size * bits) / 8]),
    scales: drawn("float32", [N, 8]),
    ...(hasZeros && { zeros: drawn("uint8", [N, bits]) }),
  };
  const [all, few] = [N, FEW].map((width) => {
    const rows = Object.entries(weights).map(([name, { dtype, shape, data }]) => [
      name,
      tensorOf(dtype, shape.with(0, width), data.slice(0, (data.length / N) * width)),
    ]);
    const attrs = { K, N: width, bits, block_size };
    const product = node("com.microsoft.MatMulNBits", ["x", ...Object.keys(weights)], "y", attrs);
    return resultOf(caseOf([product], { x }, Object.fromEntries(rows)));
  });
  for (const at of range(FEW))
    for (const end of ["lo", "hi"] as const)
      expect(Math.abs(all[end][at] - few[end][at])).toBeLessThan((few.hi[at] - few.lo[at]) / 1000);
});
