import { innerPortOf } from "../graph/declared.js";
import { type Case, type Node, producerOf } from "../graph/graph.js";
import { sameBits, sameType } from "../tensor/tensor.js";
import { leastWhere } from "./bisection.js";
import { witnessOf } from "./compare.js";
import { analyze } from "./envelopes.js";
import { exposing } from "./excerpt.js";
import { type Job, jobOf, profileFor, type Runner } from "./runner.js";
import type { Fault } from "./verdict.js";

/**
 * The fewest switches whose removal cures a failure: the first in the backend's order where there is a choice.
 * Bisects, as switching more off is taken never to bring the failure back. `failing` is the share of tries that should fail.
 */
export async function curingSwitches(
  switches: readonly string[],
  fails: (disable: readonly string[]) => Promise<boolean>,
  failing = 0.5,
): Promise<string[]> {
  if (switches.length === 0 || (await fails(switches))) return [];
  const needed: string[] = [];
  let most = switches.length;
  do {
    most = await leastWhere(
      most,
      async (count) => !(await fails([...needed, ...switches.slice(0, count)])),
      1 - failing,
    );
    needed.unshift(switches[--most]);
  } while (most > 0 && (await fails(needed)));
  return needed;
}

export interface Location {
  /** The first node whose result is wrong. */
  readonly node: Node;
  /** The nodes just before it whose results have a type that no output can have. The fault may as well be theirs. */
  readonly unseen: readonly Node[];
  /** Exposing the intermediate values made the fault go away, so `node` only ends the pattern at fault. */
  readonly hiddenByExposure: boolean;
  /** The first compiled kernel that differs from an unoptimized build of itself. */
  readonly kernel?: string;
}

/** Finds the first wrong value by making every one an output, each in its own element type. */
export async function localize(
  subject: Case,
  fault: Fault,
  runner: Runner,
  { options, compareKernels }: Pick<Job, "options" | "compareKernels"> = {},
): Promise<Location | undefined> {
  const { model, inputs } = subject;
  const last = fault.output === undefined ? undefined : producerOf(model, fault.output);
  if (!last) return undefined;
  const { envelopes, containers } = analyze(model, inputs, { profile: profileFor(runner, options) });
  const ports = model.nodes
    .flatMap((node) => node.outputs.filter((name) => envelopes.has(name)))
    .map((name) => innerPortOf(subject, name, envelopes.get(name)!))
    .filter(({ dtype }) => runner.dtypes?.includes(dtype) ?? true);
  const job = {
    config: fault.config,
    options,
    runs: fault.verdict === "nondeterministic" ? 12 : 1,
  };
  const kernelJobs = compareKernels ? [{ ...job, ...jobOf(subject), compareKernels }] : [];
  const [exposed, instrumented] = await runner.run([
    { ...job, ...jobOf({ ...subject, model: exposing(model, ports) }) },
    ...kernelJobs,
  ]);
  if (exposed.kind !== "ran") return undefined;
  const isWrong = (name: string): boolean => {
    const [actual, again, envelope] = [exposed.outputs.get(name), exposed.rerun?.get(name), envelopes.get(name)];
    if (!actual || !envelope) return false;
    return (
      !sameType(actual, envelope) ||
      witnessOf(name, actual, envelope) !== undefined ||
      (again !== undefined && !sameBits(actual, again))
    );
  };
  const first = model.nodes.find((node) => node.outputs.some(isWrong));
  const unseenBefore = (node: Node): Node[] =>
    node.inputs.flatMap((name) => {
      const isHidden = containers.has(name) || (envelopes.has(name) && !ports.some((port) => port.name === name));
      const producer = isHidden && producerOf(model, name);
      return producer ? [producer] : [];
    });
  return {
    node: first ?? last,
    unseen: first ? unseenBefore(first) : [],
    hiddenByExposure: !first && envelopes.has(fault.output!),
    kernel: instrumented?.kind === "ran" ? instrumented.kernel : undefined,
  };
}
