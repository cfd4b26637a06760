import { type Backend, withBackend } from "../executor/backend.js";
import type { BackendRequest } from "../executor/backends/definition.js";
import type { Failure } from "./diagnosis.js";
import type { Finding } from "./finding.js";
import { flakiness, Investigation } from "./investigation.js";

/** Two values of MALLOC_PERTURB_. A result that changes between them comes from memory that nobody wrote. */
export const MEMORY_FILLS = { shrinking: 190, confirming: 189 };

export interface Confirmation {
  readonly flaky?: Finding["flaky"];
  readonly readsUninitialized?: boolean;
}

/** Reruns a failure in a fresh process. */
export async function confirmation(backend: Backend, failure: Failure): Promise<Confirmation> {
  const { subject, fault } = failure;
  const measured = (fresh: Backend): Promise<Finding["flaky"]> => new Investigation(fresh, failure).flakiness(subject);
  if (fault.verdict !== "wrong-result") return { flaky: await backend.afresh(undefined, measured) };
  const values: (string | undefined)[] = [];
  const flaky = await backend.afresh(MEMORY_FILLS.confirming, (filled) => {
    const investigation = new Investigation(filled, failure);
    return flakiness(async () => {
      const again = await investigation.shown(subject);
      values.push(again?.witness?.actual);
      return again !== undefined;
    });
  });
  if (values[0] === fault.witness?.actual) return { flaky };
  return {
    flaky: await backend.afresh(undefined, measured),
    readsUninitialized: (!flaky && values[0] === values[1]) || undefined,
  };
}

/** The excluded passes, if the failure shows only while they are off. */
export async function neededOff(
  { disable, ...request }: BackendRequest,
  failure: Failure,
): Promise<BackendRequest["disable"]> {
  if (!disable) return undefined;
  const shows = await withBackend(request, (usual) => new Investigation(usual, failure).shown(failure.subject));
  return shows ? undefined : disable;
}
