// A meter for the work of drawing and bounding nodes. Each step is charged from its shapes before it is taken, and the
// count is the same on every machine.
import { InputError } from "./input-error.js";

/** A unit is about the work of writing one number. */
export interface Meter {
  left: number;
}

let running: Meter | undefined;

export function charge(units: number): void {
  if (running && (running.left -= units) < 0) throw new InputError("bounding it would take too long");
}

/** Runs `compute`, which throws an InputError rather than do more work than is left. */
export function metered<T>(meter: Meter, compute: () => T): T {
  const outer = running;
  running = meter;
  try {
    const result = compute();
    // A rule may have caught the error, and gone on without a part.
    charge(0);
    return result;
  } finally {
    running = outer;
  }
}
