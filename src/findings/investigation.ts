import type { Backend } from "../executor/backend.js";
import { type Case, hasSubgraphs, opsOf } from "../graph/graph.js";
import { familyHeadOf } from "../ops/kin.js";
import { curingSwitches, localize } from "../oracles/blame.js";
import { caseOf, type Recipe } from "../oracles/recipe.js";
import { shrink } from "../oracles/shrink/shrink.js";
import { judgeIfValid, shows, type Symptom, symptomOf } from "../oracles/symptom.js";
import type { Fault } from "../oracles/verdict.js";
import type { TriageOptions } from "./diagnosis.js";
import type { Finding } from "./finding.js";

const CONFIRMATIONS = 3;
const FLAKY_ATTEMPTS = 20;
/** A candidate that hangs or crashes costs a new process, and so this many calls of the budget. */
const DEATH_COST = 8;

/** A failure that doesn't always repeat is measured. */
export async function flakiness(repeats: () => Promise<boolean>, isCostly = false): Promise<Finding["flaky"]> {
  let [failures, attempts] = [0, 0];
  while (
    attempts < (failures < attempts ? FLAKY_ATTEMPTS : CONFIRMATIONS) &&
    !(isCostly && failures === 1 && attempts === 1)
  ) {
    attempts++;
    if (await repeats()) failures++;
  }
  return failures < attempts ? { failures, attempts, rate: failures / attempts } : undefined;
}

/** Whether a wrong value is off by more than a hundredth. */
function isGlaring({ witness }: Fault): boolean {
  if (!witness) return false;
  const actual = Number(witness.actual);
  return ![witness.lo, witness.hi].some((bound) => Math.abs(actual - Number(bound)) <= Math.abs(actual) / 100);
}

/** The search for the smallest graph that fails in one way. */
export class Investigation {
  readonly symptom: Symptom;
  readonly optimizedOnly: boolean;
  #spent = 0;
  /** How often a candidate must pass before we believe it. */
  attempts = 1;

  constructor(
    readonly backend: Backend,
    readonly fault: Fault,
    readonly byTolerance: boolean,
  ) {
    this.symptom = symptomOf(fault);
    this.optimizedOnly = fault.config !== backend.greeting.configs[0];
  }

  async shown(
    subject: Case,
    options: { disable?: readonly string[]; timeoutSeconds?: number; config?: string; attempts?: number } = {},
  ): Promise<Fault | undefined> {
    const { config = this.symptom.config, attempts = this.attempts, ...rest } = options;
    for (let attempt = 0; attempt < attempts; attempt++) {
      const fault = await shows(subject, { ...this.symptom, config }, this.backend, {
        ...rest,
        byTolerance: this.byTolerance,
      });
      this.#spent += fault && (fault.verdict === "hang" || fault.verdict === "crash") ? DEATH_COST : 1;
      if (fault) return fault;
    }
    return undefined;
  }

  flakiness(subject: Case): Promise<Finding["flaky"]> {
    return flakiness(async () => (await this.shown(subject)) !== undefined, /hang|crash/.test(this.symptom.verdict));
  }

  /** Waiting out the whole deadline for every candidate would take minutes. */
  get #brief(): number | undefined {
    return this.symptom.verdict === "hang" ? Math.max(0.3, this.backend.timeoutSeconds / 15) : undefined;
  }

  /** A shrunk case has no other fault to blame, so trading its failure for another is no cure. */
  async passesOf(subject: Case, isShrunk = false): Promise<string[]> {
    const fails = async (disable: readonly string[]): Promise<boolean> => {
      const options = { disable, timeoutSeconds: this.#brief };
      if (await this.shown(subject, options)) return true;
      return (
        isShrunk &&
        Boolean(
          (await judgeIfValid(subject, this.backend, { ...options, configs: [this.symptom.config] }))?.faults.length,
        )
      );
    };
    const passes = this.optimizedOnly ? await curingSwitches(this.backend.switches, fails) : [];
    return isShrunk && passes.length === 0 ? this.passesOf(subject) : passes;
  }

  /** So as not to slide into another bug, a candidate must keep the guilty operator, and be cured in the same way. */
  async shrunk(start: Case, { calls, interrupted, onProgress }: TriageOptions): Promise<Recipe> {
    const [passes, location] = [await this.passesOf(start), await localize(start, this.fault, this.backend)];
    const guilty =
      location && !location.hiddenByExposure && !this.optimizedOnly && !this.byTolerance && !hasSubgraphs(location.node)
        ? location.node.op
        : undefined;
    const cure =
      passes.length > 0
        ? { disable: passes }
        : this.optimizedOnly && !this.byTolerance
          ? { config: this.backend.greeting.configs[0] }
          : undefined;
    const timeoutSeconds = this.#brief;
    let best = { nodes: start.model.nodes.length, isGlaring: isGlaring(this.fault) };
    const fails = async (candidate: Recipe): Promise<boolean> => {
      if (guilty && !opsOf(candidate.graph).some((op) => familyHeadOf(op) === familyHeadOf(guilty))) return false;
      const fault = await this.shown(caseOf(candidate), { timeoutSeconds });
      const nodes = candidate.graph.nodes.length;
      // Plainer values aren't worth an error that looks like rounding.
      if (!fault || (nodes >= best.nodes && best.isGlaring && !isGlaring(fault))) return false;
      if (cure && (await this.shown(caseOf(candidate), { ...cure, timeoutSeconds }))) return false;
      best = { nodes, isGlaring: isGlaring(fault) };
      return true;
    };
    this.#spent = 0;
    const budget = calls * this.attempts * (cure ? 1.5 : 1) * (/hang|crash/.test(this.symptom.verdict) ? 1.5 : 1);
    return shrink(
      { graph: start.model, inputs: start.inputs, steps: [] },
      { fails, goesOn: () => this.#spent < budget && !interrupted?.(), onProgress },
    );
  }
}
