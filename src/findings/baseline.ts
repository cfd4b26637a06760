// Tells a failure that a change has added from one that the build before it had too.
import { candidateOf } from "../edits/candidate.js";
import { underOpset } from "../edits/opsets.js";
import { specimenOf } from "../edits/reducer.js";
import { allConfigsOf, type Backend, withBackend } from "../executor/backend.js";
import type { BackendRequest } from "../executor/backends/definition.js";
import { isArithmetic } from "../executor/options.js";
import type { Case } from "../graph/graph.js";
import { caseOf, recipeOf } from "../oracles/recipe.js";
import { type BackendOptions, withSettings } from "../oracles/runner.js";
import { stopFor } from "../oracles/stages.js";
import { judgeIfValid, runsToShow, soundsAlike, symptomOf, withLeastOptimized } from "../oracles/symptom.js";
import type { Fault, Judgement } from "../oracles/verdict.js";
import { range } from "../tensor/shape.js";
import { MEMORY_FILLS } from "./confirmation.js";
import type { Failure } from "./diagnosis.js";
import type { Facts } from "./finding.js";
import { Investigation } from "./investigation.js";
import { deathIn, diesIn } from "./sequence.js";

/** Fresh processes on each side. A flaky failure gets as many more as would show it this often, up to `most`. */
const ACCUSATION = { least: 4, expected: 6, most: 40 };

/** What the baseline makes of a failure of the head. `old`: it fails in the same way. */
export interface Standing {
  readonly kind: "old" | "passes" | "differs";
  readonly fault?: Fault;
}

/** Of what the user has set, the part that says which results are legal. Options go with each job. */
export const arithmeticIn = (set: BackendOptions = {}): BackendOptions =>
  Object.fromEntries(Object.entries(set).filter(([key]) => isArithmetic(key)));

/**
 * A fault in native code may rest on the addresses that a process happened to get, which its forks have too. An optimizer
 * in Python has no such faults, and loads for as long as hundreds of models take, so there a fork will do.
 */
function inNewProcess<T>(build: Backend, attempt: number, use: (fresh: Backend) => Promise<T>): Promise<T> {
  const memoryFill = [undefined, MEMORY_FILLS.confirming, undefined, MEMORY_FILLS.shrinking][attempt % 4];
  const { optimizes, code } = build.greeting;
  return optimizes && code?.isCheap && code.unit === "branches"
    ? build.afresh(memoryFill, use)
    : withBackend({ ...build.request, coverage: false, memoryFill }, use);
}

/** A release takes on an opset or two. */
const OLDER_OPSETS = 3;

function underOlderOpsets(subject: Case): Case[] {
  const specimen = specimenOf(recipeOf(subject));
  return range(specimen ? OLDER_OPSETS : 0).flatMap((back) => {
    const older = candidateOf(specimen!, underOpset(specimen!, subject.model.opset - 1 - back));
    return older ? [caseOf(older)] : [];
  });
}

export class Baseline {
  constructor(
    readonly head: Backend,
    readonly backend: Backend,
  ) {}

  /** Its configuration of that name, or else the one in the same role. */
  configFor(config: string): string {
    const { greeting } = this.backend;
    if (allConfigsOf(greeting).includes(config)) return config;
    return greeting.configs.at(config === this.head.greeting.configs[0] ? 0 : -1)!;
  }

  optionsFor(options: BackendOptions): BackendOptions {
    return Object.fromEntries(
      Object.entries(options).filter(([key]) => Object.hasOwn(this.backend.greeting.options, key)),
    );
  }

  judged(subject: Case, config: string, options: BackendOptions, failure?: Failure): Promise<Judgement | undefined> {
    const [{ backend }, own] = [this, this.configFor(config)];
    const runner = withSettings(backend, { options: this.optionsFor(options) }, withLeastOptimized(backend, own));
    return judgeIfValid(subject, runner, {
      first: failure?.byTolerance ? undefined : [{ side: "model", config: own }],
      byTolerance: failure?.byTolerance,
      // A replay judges every data set, so the baseline must pass them all.
      lastOnly: false,
      runs: runsToShow(failure?.fault.verdict),
      until: backend.greeting.name === this.head.greeting.name ? stopFor(failure?.fault.place) : undefined,
    });
  }

  async standing(failure: Failure): Promise<Standing> {
    const { subject, fault: ours, options, before } = failure;
    const config = this.configFor(ours.config);
    if (before) {
      const theirs = before.map((own) => ({
        ...own,
        config: this.configFor(own.config),
        options: this.optionsFor(own.options),
      }));
      const dies = await diesIn(this.backend, [...theirs, { subject, config, options: this.optionsFor(options) }]);
      return { kind: dies ? "old" : "passes" };
    }
    const standingOf = async (own: Case): Promise<Standing> =>
      this.standingAmong((await this.judged(own, ours.config, options, failure))?.faults ?? [], ours);
    const standing = await standingOf(subject);
    const isDeclined = ({ kind, fault }: Standing): boolean => kind === "differs" && fault!.verdict === "unsupported";
    // A head that takes a new opset brings its old bugs along.
    for (const older of isDeclined(standing) ? underOlderOpsets(subject) : []) {
      const there = await standingOf(older);
      if (!isDeclined(there)) return there.kind === "old" ? there : standing;
    }
    return standing;
  }

  /** Holds a fault of the head against those that the baseline has in the same case. */
  standingAmong(faults: readonly Fault[], ours: Fault): Standing {
    const theirs = faults.filter(({ side, config }) => side === ours.side && config === this.configFor(ours.config));
    // What the baseline can't run at all, the head owes nobody.
    const alike = theirs.find(
      (fault) =>
        ours.verdict === "unsupported" ||
        (soundsAlike(symptomOf(fault, this.backend), symptomOf(ours, this.head)) && fault.output === ours.output),
    );
    return { kind: alike ? "old" : theirs.length > 0 ? "differs" : "passes", fault: alike ?? theirs[0] };
  }

  /** Keeps a shrink from slipping into an old bug. Once the baseline passes, it must go on passing. */
  async guard(start: Failure): Promise<(candidate: Failure) => Promise<boolean>> {
    let { kind: best } = await this.standing(start);
    return async (candidate) => {
      const { kind } = await this.standing(candidate);
      if (kind === "old" || (kind === "differs" && best === "passes")) return false;
      best = kind;
      return true;
    };
  }

  /** Nothing if the head has no fault of its own. */
  accusation(failure: Failure): Promise<Facts["baseline"]> {
    const { subject, fault, options, before } = failure;
    return this.repeated(
      (fresh) => fresh.standing(failure),
      async (fresh) =>
        (before
          ? await deathIn(fresh, [...before, { subject, config: fault.config, options }])
          : await new Investigation(fresh, failure).shown(subject)) !== undefined,
    );
  }

  /**
   * Repeats a failure on both builds in fresh processes, with and without filled memory. Luck decides how memory is
   * corrupted, so builds that both fail differ only if both are steady.
   */
  async repeated(
    standingOn: (fresh: Baseline) => Promise<Standing>,
    failsOn: (freshHead: Backend) => Promise<boolean>,
  ): Promise<Facts["baseline"]> {
    const standings: Standing[] = [];
    let failures = 0;
    const wanted = (): number =>
      [0, standings.length].includes(failures)
        ? ACCUSATION.least
        : Math.min(ACCUSATION.most, (ACCUSATION.expected * standings.length) / failures);
    while (standings.length < wanted()) {
      const attempt = standings.length;
      const standing = await inNewProcess(this.backend, attempt, (fresh) => standingOn(new Baseline(this.head, fresh)));
      if (standing.kind === "old") return undefined;
      standings.push(standing);
      if (await inNewProcess(this.head, attempt, failsOn)) failures++;
    }
    const verdicts = new Set(standings.map(({ fault }) => fault?.verdict ?? "ok"));
    const [verdict] = verdicts;
    const isProved = verdicts.size === 1 && failures >= (verdict === "ok" ? ACCUSATION.least : standings.length);
    return isProved ? { backend: this.backend.pinned, verdict } : undefined;
  }
}

/** Lends the baseline of this request, if there is one, with those of the head's options and configurations that it has. */
export function withBaseline<T>(
  head: Backend,
  request: BackendRequest | undefined,
  use: (baseline?: Baseline) => Promise<T>,
): Promise<T> {
  if (!request) return use();
  return withBackend(request, (usual) => {
    const plain = new Baseline(head, usual);
    const configs = [...new Set(head.configs.map((config) => plain.configFor(config)))];
    if (String(configs) === String(usual.configs) && Object.keys(head.set).length === 0) return use(plain);
    const set = { ...request.set, ...plain.optionsFor(head.set) };
    return withBackend({ ...request, configs, set }, (fuller) => use(new Baseline(head, fuller)));
  });
}
