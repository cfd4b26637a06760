import type { Backend } from "../executor/backend.js";
import type { Case } from "../graph/graph.js";
import { curingSwitches } from "../oracles/blame.js";
import { type Job, jobOf } from "../oracles/runner.js";
import { stopFor } from "../oracles/stages.js";
import {
  judgeIfValid,
  runsToShow,
  sameSymptom,
  type Symptom,
  symptomOf,
  withLeastOptimized,
} from "../oracles/symptom.js";
import { type Fault, isDeadly, type Judgement } from "../oracles/verdict.js";
import type { Failure } from "./diagnosis.js";
import type { Finding } from "./finding.js";

const CONFIRMATIONS = 3;
const FLAKY_ATTEMPTS = 20;
/** A candidate that hangs or crashes costs a new process: this share of a shrink's budget, and at least so many calls. */
const DEATH_COST = { share: 1 / 30, calls: 8 };
const CHEAP_SEARCH_CALLS = 40;
/** A flaky failure is tried until it should have shown this often, or at most so many times. */
const PERSISTENCE = { expected: 4, most: 12 };
/** A candidate gets so many times as long as the failure takes, and at least these seconds. */
const AMPLE = { times: 6, seconds: 4 };

/** That of a compilation which stops at the place of the failure. */
const EARLY_COST = { usually: 0.5, whereItFailsEarly: 0.1 };

/** A failure that doesn't always repeat is measured. */
export async function flakiness(
  repeats: () => Promise<boolean>,
  isCostly = false,
  most = FLAKY_ATTEMPTS,
): Promise<Finding["flaky"]> {
  let [failures, attempts] = [0, 0];
  while (attempts < (failures < attempts ? most : CONFIRMATIONS) && !(isCostly && failures === 1 && attempts === 1)) {
    attempts++;
    if (await repeats()) failures++;
  }
  return failures < attempts ? { failures, attempts, rate: failures / attempts } : undefined;
}

export const attemptsFor = (flaky: Finding["flaky"]): number =>
  flaky?.failures ? Math.min(PERSISTENCE.most, Math.ceil(PERSISTENCE.expected / flaky.rate)) : 1;

/** What became of a case: it fails in the same way or in another, it passes, or the run says nothing. */
export type Result =
  | { readonly kind: "same" | "other"; readonly fault: Fault }
  | { readonly kind: "passes" | "untold"; readonly fault?: undefined };

/** What one try may do differently from the failing run. */
export type Variation = Partial<Pick<Job, "config" | "options" | "disable" | "timeoutSeconds">> & {
  readonly attempts?: number;
};

/** The questions that triage asks of a backend about one failure, and what they have cost. */
export class Investigation {
  readonly symptom: Symptom;
  readonly optimizedOnly: boolean;
  readonly isDeadly: boolean;
  /** In compilations. */
  spent = 0;
  /** How often a candidate must pass before we believe it. */
  attempts = 1;
  /** The longest that the failure has taken to show. */
  #seconds?: number;

  constructor(
    readonly backend: Backend,
    readonly failure: Failure,
  ) {
    const { fault } = failure;
    this.symptom = symptomOf(fault, backend);
    this.optimizedOnly = fault.config !== backend.greeting.configs[0];
    this.isDeadly = isDeadly(fault.verdict);
  }

  /** The same failure in another case, with what has been learned of it. */
  about(change: Partial<Failure>): Investigation {
    const next = new Investigation(this.backend, { ...this.failure, ...change });
    [next.attempts, next.#seconds] = [this.attempts, this.#seconds];
    return next;
  }

  /** The same failure in another process. */
  on(backend: Backend, attempts = this.attempts): Investigation {
    const next = new Investigation(backend, this.failure);
    next.attempts = attempts;
    return next;
  }

  /** The deadline of a candidate. Any may hang, and waiting out the usual one for each would take minutes. */
  get brief(): number | undefined {
    const usual = this.backend.timeoutSeconds;
    if (this.symptom.verdict === "hang") return Math.max(0.3, usual / 15);
    const ample = Math.max(AMPLE.seconds, AMPLE.times * (this.#seconds ?? Infinity));
    return ample < usual ? ample : undefined;
  }

  get #cost(): number {
    if (!stopFor(this.symptom.place)) return 1;
    return EARLY_COST[this.backend.greeting.screening?.failsEarly ? "whereItFailsEarly" : "usually"];
  }

  /** The budget grows with the attempts, but the number of new processes must not. */
  get #deathCost(): number {
    return this.attempts * Math.max(DEATH_COST.calls, DEATH_COST.share * this.backend.shrinkCalls);
  }

  /** A search takes many tries that pass rather than a few more deaths, on a backend whose compilations are cheap. */
  get #failingShare(): number {
    return this.isDeadly ? Math.min(0.5, CHEAP_SEARCH_CALLS / this.backend.shrinkCalls) : 0.5;
  }

  async #judged(subject: Case, { config = this.symptom.config, ...rest }: Variation): Promise<Judgement | undefined> {
    const [{ backend, symptom }, { options, byTolerance }] = [this, this.failure];
    // An error that is known by its pass can't be a refusal of the model.
    const mayBeRefusal = symptom.verdict === "error" && symptom.place?.pass === undefined;
    return judgeIfValid(subject, backend, {
      runs: runsToShow(symptom.verdict),
      until: stopFor(symptom.place),
      timeoutSeconds: this.brief,
      options,
      byTolerance,
      ...rest,
      configs: byTolerance || mayBeRefusal ? withLeastOptimized(backend, config) : [config],
      first: byTolerance ? undefined : [{ side: "model", config }],
    });
  }

  /** Runs a case as the failure was run. */
  async result(subject: Case, { attempts = this.attempts, ...variation }: Variation = {}): Promise<Result> {
    const { config = this.symptom.config } = variation;
    let result: Result = { kind: "untold" };
    for (let attempt = 0; attempt < attempts; attempt++) {
      const [start, { deaths }] = [performance.now(), this.backend.host];
      const judgement = await this.#judged(subject, variation);
      const own = judgement?.faults.find((fault) => fault.config === config);
      const isSame = own && sameSymptom(symptomOf(own, this.backend), this.symptom);
      // Behind this failure there may be a crash, which every candidate that passes then meets.
      const died = this.backend.host.deaths > deaths;
      this.spent += died || (isSame && this.isDeadly) ? this.#deathCost : this.#cost;
      if (isSame) {
        this.#seconds = Math.max(this.#seconds ?? 0, (performance.now() - start) / 1000);
        return { kind: "same", fault: own };
      }
      // A wrong value can hide in a wide envelope.
      const isBlind = judgement?.verdict === "inconclusive" && this.symptom.verdict === "wrong-result";
      const isRun = judgement?.models && (!isBlind || this.failure.byTolerance);
      result = own ? { kind: "other", fault: own } : { kind: isRun ? "passes" : "untold" };
    }
    return result;
  }

  async shown(subject: Case, variation?: Variation): Promise<Fault | undefined> {
    const { kind, fault } = await this.result(subject, variation);
    return kind === "same" ? fault : undefined;
  }

  flakiness(subject: Case): Promise<Finding["flaky"]> {
    return flakiness(async () => (await this.shown(subject)) !== undefined, this.isDeadly);
  }

  /** The fewest switches without which it passes, or with `mayChange` at least fails in another way. */
  async passesOf(subject: Case, mayChange = true): Promise<string[]> {
    if (!this.optimizedOnly) return [];
    const { config, place } = this.symptom;
    const switches = this.backend.switchesUnder(config, this.failure.options);
    // A pass that fails is guilty, whichever others prepared its way.
    if (place?.pass !== undefined && switches.includes(place.pass)) return [place.pass];
    const fails = async (disable: readonly string[]): Promise<boolean> => {
      const { kind } = await this.result(subject, { disable });
      return kind === "same" || (kind === "other" && !mayChange);
    };
    return curingSwitches(switches, fails, this.#failingShare);
  }

  /** Whether these switches still have work to do in a case that passes. Nothing if the backend can't say. */
  async fires(subject: Case, passes: readonly string[]): Promise<boolean | undefined> {
    const [{ backend }, { fault, options }] = [this, this.failure];
    const logged = backend.greeting.passes;
    if (passes.length === 0 || logged.length === 0) return undefined;
    const until = backend.greeting.screening?.until;
    const job = { ...jobOf(subject), config: fault.config, options, runs: 1, logPasses: true, until };
    const isLogged = passes.every((pass) => logged.includes(pass));
    const outcomes = await backend.run([job, ...(isLogged ? [] : [{ ...job, disable: passes }])]);
    const [on = [], off] = outcomes.map((outcome) => (outcome.kind === "ran" ? outcome.passes : undefined));
    return isLogged ? passes.some((pass) => on.includes(pass)) : String(on) !== String(off);
  }

  /** The fused kernels that the optimizer makes of it. */
  async kernelsOf(subject: Case): Promise<readonly string[] | undefined> {
    const { fault, options } = this.failure;
    const job = { ...jobOf(subject), config: fault.config, options };
    const [outcome] = await this.backend.run([{ ...job, runs: 1, listKernels: true }]);
    return outcome.kind === "ran" ? outcome.kernels : undefined;
  }
}
