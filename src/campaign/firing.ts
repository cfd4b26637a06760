// Finds graphs that fire one pass, where the survey has none: the backend doesn't log it, or few graphs reach it.
import type { Backend } from "../executor/backend.js";
import { drawnOptions } from "../executor/options.js";
import type { Lure } from "../generators/focus.js";
import { PATTERNS } from "../generators/patterns/table.js";
import { scoutOf } from "../generators/scouts.js";
import type { Case } from "../graph/graph.js";
import { caseOf } from "../oracles/recipe.js";
import { type BackendOptions, jobOf, type Outcome } from "../oracles/runner.js";
import { Rng } from "../tensor/rng.js";
import { bytesOf } from "../tensor/tensor.js";
import { packed, unpacked } from "./packing.js";
import { drawsFor } from "./pass-draws.js";
import { type Charted, remembered, type Terms } from "./survey.js";

const ENOUGH = 6;
/** Of the patterns that the backend aims at the pass, and then of the kinds that have fired it. */
const DRAWS = { aimed: 60, again: 24 };

/** All that a compilation shows of what was done to the model. */
const traceOf = (outcome: Outcome): string =>
  outcome.kind === "ran"
    ? JSON.stringify([
        outcome.passes,
        outcome.kernels,
        [...outcome.outputs.values()].map((y) => Buffer.from(bytesOf(y)).toString("base64")),
      ])
    : outcome.kind;

/** A rule inside a pass isn't logged, and neither is a pass that throws. Switching those off shows whether they fired. */
export async function fires(
  subject: Case,
  backend: Backend,
  passes: readonly string[],
  options: BackendOptions,
  config = backend.configs.at(-1)!,
): Promise<boolean> {
  const { passes: logged, screening, listsKernels } = backend.greeting;
  const isLogged = passes.every((pass) => logged.includes(pass));
  const job = {
    ...jobOf(subject),
    config,
    options: { ...options, ...backend.set },
    runs: 1,
    logPasses: true,
    until: screening?.until,
    listKernels: listsKernels && !isLogged,
  };
  const [outcome] = await backend.run([job]);
  if (outcome.kind === "ran" && isLogged) return passes.some((pass) => outcome.passes?.includes(pass));
  if (outcome.kind === "unsupported" || !passes.every((pass) => backend.switches.includes(pass))) return false;
  const [without] = await backend.run([{ ...job, disable: passes }]);
  return traceOf(outcome) !== traceOf(without);
}

async function searched(
  backend: Backend,
  passes: readonly string[],
  charted: readonly Charted[],
  { space }: Terms,
): Promise<Charted[]> {
  const [options, rng, found] = [drawnOptions(drawsFor(passes, backend), "", 0), new Rng("firing"), [] as Charted[]];
  async function consider(lure: Lure, subject: Case): Promise<void> {
    if (await fires(subject, backend, passes, options))
      found.push({ lure, passes, options, subject: packed(subject), points: new Uint32Array() });
  }
  async function draw(lures: readonly Lure[], count: number): Promise<void> {
    for (let turn = 0; turn < count && lures.length > 0 && found.length < ENOUGH; turn++) {
      const scout = scoutOf(rng, space, lures, 0);
      if (scout) await consider(scout.lure, caseOf(scout.specimen));
    }
  }
  const aimed = passes.flatMap((pass) => backend.greeting.aims[pass] ?? []).filter((name) => PATTERNS.has(name));
  await draw(
    aimed.map((name) => ({ kind: "pattern", name })),
    DRAWS.aimed,
  );
  for (const { lure, subject } of charted) if (found.length < ENOUGH / 2) await consider(lure, unpacked(subject));
  await draw(
    found.map(({ lure }) => lure),
    DRAWS.again,
  );
  return found;
}

/** None if no graph does. */
export async function graphsFiring(
  backend: Backend,
  passes: readonly string[],
  charted: readonly Charted[],
  terms: Terms,
): Promise<Charted[]> {
  const known = charted.filter((own) => own.passes.some((pass) => passes.includes(pass)));
  if (known.length > 0) return known;
  return remembered(backend, terms.space, passes.join(), () => {
    terms.note(`Looking for graphs on which ${passes[0]} fires`);
    return searched(backend, passes, charted, terms);
  });
}
