// A meter for the work of bounding a node. Each step is charged from its shapes before it is taken, and the count is
// the same on every machine.
import { InputError } from "./input-error.js";

let left = Infinity;

/** A unit is about the work of writing one number. */
export function charge(units: number): void {
  if (units > 0) left -= units;
  if (left < 0) throw new InputError("bounding it would take too long");
}

/** Runs `compute`, which throws an InputError rather than do more than `units` of work. */
export function withWorkLimit<T>(units: number, compute: () => T): T {
  const outer = left;
  left = units = Math.min(units, outer);
  try {
    const result = compute();
    // A rule may have caught the error, and gone on without a part.
    charge(0);
    return result;
  } finally {
    left = outer === Infinity ? outer : outer - (units - left);
  }
}
