// A slow compiler's cases. Each graph goes through its cheap stages, and only some go on to be compiled and run.
import type { Backend } from "../executor/backend.js";
import { listedPasses, withPassesKept } from "../executor/pass-lists.js";
import { type Case, producerOf } from "../graph/graph.js";
import { cutOut, firstFailingNode } from "../edits/cut-out.js";
import { judge } from "../oracles/judge.js";
import { type BackendOptions, jobOf, withSettings } from "../oracles/runner.js";
import { type Place, stopFor } from "../oracles/stages.js";
import { withLeastOptimized } from "../oracles/symptom.js";
import { type Fault, type Judgement, type RunName, type Side, SIDES } from "../oracles/verdict.js";
import type { Rng } from "../tensor/rng.js";

/** How many failures one graph may go on after. */
const MOST_SETBACKS = 4;
/** Of the cases that are compiled whole, these have both graphs compiled, and compared. */
const PAIR_CHANCE = 0.1;
/** The rewritten graph is the larger, so it is the less often chosen. */
const REWRITTEN_CHANCE = 0.2;

/** What became of a case, or of a part of it. */
export interface Attempt {
  readonly subject: Case;
  readonly options: BackendOptions;
  /** The graph of the pair that it is a part of. */
  readonly side?: Side;
  readonly judgement: Judgement;
}

/** One graph on its way through the stages. */
interface Entrant extends RunName, Pick<Attempt, "subject" | "options"> {
  /** How many of the listed passes have changed it. */
  readonly changes: number;
}

const alone = (subject: Case, side: Side): Case => ({ ...subject, model: subject[side]!, equivalent: undefined });

class Screening {
  readonly attempts: Attempt[] = [];
  cuts = 0;

  constructor(
    readonly backend: Backend,
    readonly covers: boolean,
  ) {}

  /** Judges a graph as far as `until`, going on without each node and each listed pass that fails. */
  async passed(first: Entrant, until?: Place): Promise<Entrant | undefined> {
    const { greeting } = this.backend;
    let entrant: Entrant | undefined = first;
    for (let setbacks = 0; entrant && setbacks <= MOST_SETBACKS; setbacks++) {
      const judgement = await this.#judged(entrant, until);
      const [fault] = judgement.faults;
      if (!fault && (judgement.ran || judgement.models === 0)) return undefined;
      if (!fault) {
        const changed = listedPasses(entrant.options, greeting).filter((pass) => judgement.passes?.includes(pass));
        return { ...this.#keeping(entrant, (pass) => changed.includes(pass)), changes: changed.length };
      }
      entrant = await this.#recovered(entrant, fault, until !== undefined || greeting.screening!.failsEarly);
    }
    return undefined;
  }

  async #judged({ side, config, subject, options }: Entrant, until?: Place): Promise<Judgement> {
    const runner = withSettings(this.backend, { options }, withLeastOptimized(this.backend, config));
    const runs = subject.earlier ? 1 : 2;
    const judgement = await judge(subject, runner, {
      first: [{ side: "model", config }],
      logPasses: true,
      covers: this.covers,
      runs,
      until,
    });
    this.attempts.push({ subject, options, side, judgement });
    return judgement;
  }

  #keeping(entrant: Entrant, keeps: (pass: string) => boolean): Entrant {
    const { greeting, set } = this.backend;
    const kept = Object.entries(withPassesKept(entrant.options, greeting, keeps));
    const changed = kept.filter(([key, value]) => value !== greeting.options[key].default);
    return { ...entrant, options: { ...Object.fromEntries(changed), ...set } };
  }

  async #recovered(entrant: Entrant, fault: Fault, isCheap = false): Promise<Entrant | undefined> {
    const { backend } = this;
    const { subject, options } = entrant;
    const until = stopFor(fault.place);
    if (fault.verdict === "hang" || (!until && fault.node === undefined)) return undefined;
    const drawn = listedPasses(options, backend.greeting).filter(
      (pass) => !listedPasses(backend.set, backend.greeting).includes(pass),
    );
    if (drawn.includes(until?.pass ?? "")) return this.#keeping(entrant, (pass) => pass !== until?.pass);
    if (drawn.length > 0 && fault.config !== backend.configs[0]) return this.#keeping(entrant, () => false);
    const fails = async (prefix: Case): Promise<boolean> =>
      (await backend.run([{ ...jobOf(prefix), config: fault.config, options, runs: 1, until }]))[0].kind !== "ran";
    const named = fault.node === undefined ? undefined : producerOf(subject.model, fault.node);
    const result = (named ?? (isCheap ? await firstFailingNode(subject, fails) : undefined))?.outputs.find(Boolean);
    const rest = result !== undefined && cutOut(subject, result);
    if (!rest) return undefined;
    this.cuts++;
    return { ...entrant, subject: rest };
  }
}

/** All that was tried of one case. */
export interface Trial {
  /** The attempt that got furthest. */
  readonly last: Attempt;
  readonly others: readonly Attempt[];
  /** How many nodes were cut out. */
  readonly cuts: number;
  /** Whether the backend was asked which passes fired. */
  readonly isLogged: boolean;
}

interface Terms {
  readonly options: BackendOptions;
  readonly covers: boolean;
  /** A configuration for each graph, and perhaps the least optimized one after them. */
  readonly runs: readonly RunName[];
  /** It was the first to reach something, and so is compiled whole. */
  readonly isNew?: boolean;
  readonly rng: Rng;
}

export async function screened(
  subject: Case,
  backend: Backend,
  { options, covers, runs, isNew = false, rng }: Terms,
): Promise<Trial> {
  const { until, share } = backend.greeting.screening!;
  const [screening, isDue, isPaired] = [
    new Screening(backend, covers),
    rng.chance(share) || isNew,
    rng.chance(PAIR_CHANCE),
  ];
  const survivors: Entrant[] = [];
  for (const run of runs.slice(0, SIDES.length).filter(({ side }) => subject[side])) {
    const survivor = await screening.passed({ ...run, subject: alone(subject, run.side), options, changes: 0 }, until);
    if (survivor) survivors.push(survivor);
    // The backend insisted on a run, or hung, as it would for the other graph.
    const { ran, verdict } = screening.attempts.at(-1)!.judgement;
    if (ran || verdict === "hang") break;
  }
  const [chosen] = (rng.chance(REWRITTEN_CHANCE) ? survivors.toReversed() : survivors).toSorted(
    (a, b) => b.changes - a.changes,
  );
  const { attempts } = screening;
  const isWhole = survivors.length === SIDES.length && attempts.length === SIDES.length;
  if (isDue && isPaired && isWhole) {
    const judgement = await judge(subject, backend, { first: runs, options: chosen.options });
    attempts.push({ subject, options: chosen.options, judgement });
  } else if (chosen && !attempts.at(-1)!.judgement.ran && (isDue || chosen.changes > 0)) {
    const isPlain = chosen.changes === 0 && !isNew && runs.length > SIDES.length;
    await screening.passed(isPlain ? { ...chosen, config: runs.at(-1)!.config } : chosen);
  }
  const last =
    attempts.findLast(({ judgement }) => judgement.ran) ??
    attempts.findLast(({ judgement }) => judgement.faults.length === 0) ??
    attempts.at(-1)!;
  return { last, others: attempts.filter((attempt) => attempt !== last), cuts: screening.cuts, isLogged: true };
}
