// Stored outputs, such as a case folder's output_N.pb, against the envelopes.
import { loosened } from "../ops/interval/leeway.js";
import { TYPES } from "../tensor/dtype.js";
import type { Envelope } from "../tensor/envelope.js";
import { numbersOf, sameType, type Tensor } from "../tensor/tensor.js";
import { witnessOf } from "./compare.js";

/** Fewer values than this may all be short decimals by chance. */
const ENOUGH_VALUES = 16;

/**
 * The last decimal place of an answer that was copied from a printout, as some in ONNX's own tests are. Otherwise 0.
 * Short binary fractions, such as 0.125, are what exact arithmetic gives, and don't count.
 */
function printedUnit(answer: Tensor): number {
  if (answer.dtype !== "float32" && answer.dtype !== "float64") return 0;
  const values = numbersOf(answer);
  const places = [0, 1, 2, 3, 4, 5].find((count) =>
    values.every((value) => TYPES[answer.dtype].round!(Number(value.toFixed(count))) === value),
  );
  if (places === undefined || places < 4) return 0;
  return new Set(values.filter((value) => !Number.isInteger(value * 2 ** places))).size >= ENOUGH_VALUES
    ? 10 ** -places
    : 0;
}

export function fitsEnvelope(name: string, answer: Tensor, envelope: Envelope): boolean {
  if (!sameType(answer, envelope)) return false;
  if (!witnessOf(name, answer, envelope)) return true;
  const unit = printedUnit(answer);
  return (
    unit > 0 &&
    !witnessOf(
      name,
      answer,
      loosened(envelope, () => unit),
    )
  );
}
