import type { Case } from "../graph/graph.js";
import { scalarText } from "../graph/text.js";
import type { Envelope } from "../tensor/envelope.js";
import { elementOf, numbersOf, type Tensor } from "../tensor/tensor.js";
import { elementNamed } from "./compare.js";
import { emulate } from "./emulate.js";
import type { Difference, RunName } from "./verdict.js";

/**
 * A NaN where the exact result is finite. A formula that cancels, such as the one-pass variance, makes it legal, but
 * nobody wants it. `computation` gives the nodes that compute `name`, and is called only when there is such a NaN.
 */
export function needlessNaN(
  run: RunName,
  name: string,
  actual: Tensor,
  { lo, hi, nan }: Envelope,
  computation: () => Case,
): Difference | undefined {
  const isOptionalNaN = (index: number): boolean => lo[index] <= hi[index] && Number.isNaN(elementOf(actual, index));
  if (!nan?.some((_, index) => isOptionalNaN(index))) return undefined;
  const { model, inputs } = computation();
  if (![...inputs.values()].every((tensor) => numbersOf(tensor).every(Number.isFinite))) return undefined;
  const exact = emulate(model, inputs, () => false).get(name)?.lo;
  const index = exact?.findIndex((value, at) => Number.isFinite(value) && isOptionalNaN(at)) ?? -1;
  if (index < 0) return undefined;
  const values = ["NaN", scalarText(actual.dtype, exact![index])] as const;
  return { ...elementNamed(name, actual, index), runs: [run, run], values, distance: Infinity, againstExact: true };
}
