import type { Case } from "../graph/graph.js";
import { analyze } from "../oracles/envelopes.js";
import { recipeOf } from "../oracles/recipe.js";
import { parametersOf } from "../edits/parameters.js";
import { leavesOf } from "../edits/reducer.js";
import { isModerate } from "../edits/values.js";
import type { DType } from "../tensor/dtype.js";
import { middleOf } from "../tensor/envelope.js";
import { numbersOf } from "../tensor/tensor.js";

const MODERATE_ELEMENTS = 2 ** 24;
const RARE_TYPES: readonly DType[] = ["int16", "uint16", "uint32", "uint64", "float8e4m3fn", "float8e5m2"];

/** Whether a real model could meet the case: its data are finite, not empty, of moderate size and of common types. */
export function isOrdinary(subject: Case): boolean {
  const { model, inputs, earlier = [] } = subject;
  const parameters = parametersOf(recipeOf(subject));
  return [inputs, ...earlier].every((set) => {
    const given = leavesOf({ graph: model, inputs: set, steps: [] }).filter(([name]) => !parameters.has(name));
    let isPlain = given.every(
      ([, tensor]) =>
        tensor.data.length > 0 && !RARE_TYPES.includes(tensor.dtype) && numbersOf(tensor).every(isModerate),
    );
    analyze(model, set, {
      outputsOnly: true,
      onResult(name, result) {
        const { length } = result.lo;
        isPlain &&=
          parameters.has(name) ||
          (length > 0 &&
            length <= MODERATE_ELEMENTS &&
            !RARE_TYPES.includes(result.dtype) &&
            numbersOf(middleOf(result)).every(Number.isFinite));
      },
    });
    return isPlain;
  });
}
