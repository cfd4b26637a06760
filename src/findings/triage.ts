// The one path from a failure to a record: old or not, explained or not, shrink, antidotes, blame.
import { onlyNode } from "../edits/cut-out.js";
import { specimenOf } from "../edits/reducer.js";
import { candidatesOf, fingerprintOf } from "../edits/shrink.js";
import { dropLastNodes } from "../edits/structure.js";
import type { Backend } from "../executor/backend.js";
import { localize } from "../oracles/blame.js";
import { caseOf, recipeOf } from "../oracles/recipe.js";
import { stopFor } from "../oracles/stages.js";
import { judgeIfValid, sameSymptom, symptomOf, withLeastOptimized } from "../oracles/symptom.js";
import { isFinding, type Judgement } from "../oracles/verdict.js";
import { curesOf } from "./antidotes.js";
import type { Baseline } from "./baseline.js";
import { blameOf, untestedBlame } from "./blame.js";
import { dividingPass, shrinksToOldBug, whereBaselinePasses } from "./clearer.js";
import { confirmed, diagnosisOf } from "./conclusion.js";
import { confirmation, MEMORY_FILLS } from "./confirmation.js";
import { type Diagnosis, type Failure, failureOf } from "./diagnosis.js";
import { Explainer, type Explanation, restOf } from "./explanation.js";
import type { Cures, Facts } from "./finding.js";
import { withHarm } from "./harm.js";
import { attemptsFor, flakiness, Investigation, type Variation } from "./investigation.js";
import { kinship, twinOf } from "./kinship.js";
import type { LiveRecords } from "./live-records.js";
import { lossinessOf } from "./lossy.js";
import { type BugRecord, keyOf, looksAlike } from "./record.js";
import { type Shrinking, shrunk, smallerGraph, withTidyNames } from "./reduction.js";
import { shortestSequence } from "./sequence.js";
import { curedOf, mayHave } from "./sites.js";

/** How many bugs one case may hold, and how often a shrink may slip into another. */
const MOST_BUGS = 12;
const MOST_SLIPS = 2;
/** An error that shows in more graphs than this would show in the rest of its case too, again and again. */
const MANY_FACES = 10;
/** Each costs a process. */
const FRESH_ATTEMPTS = 8;
/** Of a longer graph, only the starts that lack a last node or two are tried for an earlier fault. */
const FEW_NODES = 8;

export interface TriageOptions extends Pick<Shrinking, "interrupted" | "onProgress"> {
  readonly baseline?: Baseline;
  /** In a campaign: whether the generator made the case, so that its names mean nothing. */
  readonly isGenerated?: boolean;
}

/** What a failure has come to. */
export interface Triaged {
  /** The bugs that its case has, by their records' `bug`. */
  readonly bugs: string[];
  /** The records that were made on the way, also of bugs that the shrinker slipped into. */
  readonly made: (Diagnosis & BugRecord)[];
  readonly loosened: Map<string, Cures>;
  /** The baseline has one of its failures too. */
  isOld: boolean;
}

type Admits = NonNullable<Shrinking["admits"]>;

export class Triage {
  readonly backend: Backend;
  readonly outcome: Triaged = { bugs: [], made: [], loosened: new Map(), isOld: false };
  #records: readonly BugRecord[];
  /** A shrink asks again and again about the same first nodes, and each crash of theirs costs a process. */
  readonly #prefixes = new Map<string, Judgement | undefined>();

  constructor(
    readonly live: LiveRecords,
    records: readonly BugRecord[],
    readonly options: TriageOptions = {},
  ) {
    [this.backend, this.#records] = [live.backend, records];
  }

  /** A case that the baseline passes is the better witness, so no record that the baseline fails stands for it. */
  async #explainerOf(failure: Failure): Promise<Explainer> {
    const clear = this.#records.filter(({ facts }) => (facts.baseline?.verdict ?? "ok") === "ok");
    const standing = clear.length < this.#records.length ? await this.options.baseline?.standing(failure) : undefined;
    return new Explainer(this.live, standing?.kind === "passes" ? clear : this.#records);
  }

  async #explanation(failure: Failure): Promise<Explanation | undefined> {
    return (await this.#explainerOf(failure)).explanation(failure);
  }

  /** What is left of a failure once the baseline and the records have had their say. This takes a few compilations. */
  async unexplained(given: Failure | undefined): Promise<Failure | undefined> {
    for (let [failure, round] = [given, 0]; failure; round++) {
      if ((await this.options.baseline?.standing(failure))?.kind === "old") return void (this.outcome.isOld = true);
      const explanation = round < MOST_BUGS && (await this.#explanation(failure));
      if (!explanation) return failure;
      this.#count(explanation);
      const { bug, facts } = explanation.record;
      const faces = this.#records.filter((own) => own.bug === bug).length;
      failure =
        facts.verdict === "error" && faces > MANY_FACES
          ? undefined
          : await restOf(failure, explanation.results, this.backend);
    }
    return undefined;
  }

  /** Goes on until the case passes. */
  async all(given: Failure): Promise<Triaged> {
    let failure = await this.unexplained({ ...given, before: undefined });
    if (failure?.subject === given.subject) failure = given;
    for (let round = 0; failure && round < MOST_BUGS && !this.options.interrupted?.(); round++)
      failure = await this.unexplained(await restOf(failure, await this.first(failure), this.backend));
    return this.outcome;
  }

  /** Puts a failure down to one bug, and gives the results of the nodes that have it. */
  async first(given: Failure): Promise<readonly string[]> {
    const { backend } = this;
    const failure = await this.#leastOptimized({ ...given, before: undefined });
    const investigation = new Investigation(backend, failure);
    // A process that dies of its past would sooner or later die of these reruns too.
    const alone = async (): Promise<boolean> =>
      (await backend.afresh(undefined, (fresh) => investigation.on(fresh).shown(failure.subject))) !== undefined;
    const flaky = await (given.before
      ? flakiness(alone, true, FRESH_ATTEMPTS)
      : investigation.flakiness(failure.subject));
    // In filled memory, a read of uninitialized memory shows every time, unless a later node cancels the even pattern.
    if (flaky && failure.fault.verdict === "wrong-result" && !backend.request.memoryFill) {
      const results = await backend.afresh(MEMORY_FILLS.shrinking, async (filled) =>
        (await investigation.on(filled).flakiness(failure.subject))
          ? undefined
          : this.#traced(investigation.on(filled)),
      );
      if (results) return results;
    }
    if (flaky?.failures === 0) return this.#unrepeated(investigation, given, flaky);
    investigation.attempts = attemptsFor(flaky);
    return this.#traced(investigation);
  }

  /** The least optimized configuration tells kernel from pass. `--configs` or a graver fault may have hidden it. */
  async #leastOptimized(failure: Failure): Promise<Failure> {
    const [{ configs }, investigation] = [this.backend.greeting, new Investigation(this.backend, failure)];
    if (!investigation.optimizedOnly || failure.byTolerance) return failure;
    for (const config of configs.slice(0, Math.max(1, configs.indexOf(failure.fault.config)))) {
      const fault = await investigation.shown(failure.subject, { config });
      if (fault) return { ...failure, fault };
    }
    return failure;
  }

  async #traced(investigation: Investigation): Promise<readonly string[]> {
    const { baseline } = this.options;
    if (this.live.calls === 0) return this.#unshrunk(investigation);
    const mayBeLuck = investigation.attempts > 1 || investigation.isDeadly;
    if (baseline && mayBeLuck && !(await baseline.accusation(investigation.failure))) return this.#old();
    const guards: Admits[] = baseline ? [await baseline.guard(investigation.failure)] : [];
    const how = await this.#shrinking(investigation, guards);
    // Its nodes first, with their attributes and sizes as they are, which is often enough for a record to explain it.
    const located = await smallerGraph(await this.#atFirstWrongNode(investigation, how), { ...how, until: "inside" });
    const core = located.about(await this.#leastOptimized(located.failure));
    const lastResults = core.failure.subject.model.nodes.map(({ outputs }) => outputs.find(Boolean)!).reverse();
    let explanation = await this.#explanation(core.failure);
    for (let [start, slips] = [core, 0]; !explanation && slips <= MOST_SLIPS; slips++) {
      const shrinking = core.optimizedOnly ? how : { ...how, cures: [] };
      const small = await shrunk(start, shrinking);
      const earlier = slips === 0 && this.options.isGenerated && (await this.#earlierFault(small.failure));
      const clearer = !earlier && baseline && (await whereBaselinePasses(small, baseline));
      const other = earlier || clearer;
      if (!other && baseline && (await shrinksToOldBug(small, baseline, shrinking))) return this.#old();
      const record = await this.#recordOf(
        other
          ? await shrunk(new Investigation(small.backend, other), {
              ...this.#plain,
              ...(clearer && { admits: await baseline.guard(clearer) }),
            })
          : small,
      );
      if (record && clearer) explanation = { record, results: [] };
      if (explanation) break;
      if (!record && !earlier) return this.#old();
      explanation = record && (await kinship(await this.#explainerOf(core.failure), record, core.failure));
      if (explanation) break;
      // Nothing is left to slip from: the record is of this very case, or of one that it can't be told from.
      const cured =
        record && !earlier && mayHave(record, start.failure.subject) ? await this.#cured(record, start) : start;
      const isStuck = !cured || slips === MOST_SLIPS || !record?.facts.antidotes || this.options.interrupted?.();
      if (earlier) guards.push(async (candidate) => !(await this.#earlierFault(candidate)));
      else if (isStuck) explanation = { record: record!, results: [] };
      else if (record.facts.blame.byDesign)
        guards.push(async (candidate) => !(await lossinessOf(candidate, small.backend)));
      else guards.push((candidate) => Promise.resolve(!mayHave(record, candidate.subject)));
      start = cured ?? start;
    }
    this.#count(explanation!);
    return [...explanation!.results, ...lastResults];
  }

  get #plain(): Shrinking {
    return { calls: this.live.calls, interrupted: this.options.interrupted };
  }

  /** A smaller case must be cured by the same pass or option, and get past the guards that the list has by then. */
  async #shrinking(investigation: Investigation, guards: readonly Admits[]): Promise<Shrinking> {
    const { backend, failure, optimizedOnly } = investigation;
    const passes = await investigation.passesOf(failure.subject);
    const lossiness = investigation.attempts === 1 && (await lossinessOf(failure, backend));
    const cures: Variation[] = lossiness
      ? [{ config: lossiness.config, options: { ...failure.options, ...lossiness.cure } }]
      : [];
    // What fails inside the guilty pass is surely cured without it.
    const cure = passes.length > 0 ? { disable: passes } : { config: backend.greeting.configs[0] };
    const isOpen = passes.length > 0 ? passes[0] !== failure.fault.place?.pass : optimizedOnly && !failure.byTolerance;
    if (isOpen && !(await investigation.result(failure.subject, cure)).fault) cures.push(cure);
    async function admits(candidate: Failure): Promise<boolean> {
      for (const guard of guards.toReversed()) if (!(await guard(candidate))) return false;
      return true;
    }
    // What is reported on the way may be saved as a regression, so the baseline must pass it.
    const isClear = !this.options.baseline || (await this.options.baseline.standing(failure)).kind === "passes";
    return { ...this.#plain, onProgress: isClear ? this.options.onProgress : undefined, cures, admits };
  }

  /** A compiler's time goes by the node, so a shrink starts from the first wrong one, if that fails alone. */
  async #atFirstWrongNode(investigation: Investigation, { admits }: Shrinking): Promise<Investigation> {
    const { backend, failure, optimizedOnly } = investigation;
    if (failure.byTolerance || optimizedOnly || failure.subject.model.nodes.length === 1) return investigation;
    const location = await localize(failure.subject, failure.fault, backend, { options: failure.options });
    const subject = location && onlyNode(failure.subject, location.node);
    const fault = subject && (await investigation.shown(subject));
    return fault && (await admits!({ ...failure, subject, fault }))
      ? investigation.about({ subject, fault })
      : investigation;
  }

  /** A wrong shape or index makes the next node throw. This is another fault that the first nodes have by themselves. */
  async #earlierFault({ subject, fault, options }: Failure): Promise<Failure | undefined> {
    const [{ backend }, specimen, { length }] = [this, specimenOf(recipeOf(subject)), subject.model.nodes];
    const settings = { options, until: stopFor(fault.place), configs: withLeastOptimized(backend, fault.config) };
    for (const prefix of specimen ? candidatesOf(specimen, dropLastNodes) : []) {
      if (length > FEW_NODES && prefix.graph.nodes.length < length - 2) continue;
      const key = fingerprintOf(prefix) + JSON.stringify(settings);
      if (!this.#prefixes.has(key)) this.#prefixes.set(key, await judgeIfValid(caseOf(prefix), backend, settings));
      const judgement = this.#prefixes.get(key);
      const [own] = judgement?.faults ?? [];
      if (
        own &&
        isFinding(own.verdict) &&
        !own.suspicion &&
        !sameSymptom(symptomOf(own, backend), symptomOf(fault, backend))
      )
        return failureOf(caseOf(prefix), judgement!, options);
    }
    return undefined;
  }

  /** The failure with one of the record's antidotes in, if it then still fails. */
  async #cured(record: BugRecord, investigation: Investigation): Promise<Investigation | undefined> {
    for (const subject of curedOf(record, investigation.failure.subject)) {
      const fault = !mayHave(record, subject) && (await investigation.shown(subject));
      if (fault) return investigation.about({ subject, fault });
    }
    return undefined;
  }

  /** The record that explains a small case, or else a new one. Nothing if the baseline has the bug too. */
  async #recordOf(small: Investigation): Promise<BugRecord | undefined> {
    const explanation = await this.#explanation(small.failure);
    if (explanation) return explanation.record;
    const tidy = this.options.isGenerated ? await withTidyNames(small) : small;
    const investigation = tidy.about(await this.#leastOptimized(tidy.failure));
    const { backend, failure } = investigation;
    const accusation = await this.options.baseline?.accusation(failure);
    if (this.options.baseline && !accusation) return undefined;
    const baseline = accusation && {
      ...accusation,
      without: await dividingPass(investigation, this.options.baseline!),
    };
    const cure = investigation.attempts === 1 ? await lossinessOf(failure, backend) : undefined;
    // Any option may happen to cure a read of uninitialized memory.
    const lossiness = cure && !(await confirmation(backend, failure)).readsUninitialized ? cure : undefined;
    const blame = await blameOf(investigation, true, lossiness);
    const calls = this.options.interrupted?.() ? 0 : backend.shrinkCalls;
    const cures = lossiness ? { antidotes: [], relatives: [] } : await curesOf(investigation, blame.passes, calls);
    const { facts, ...rest } = await confirmed(investigation, diagnosisOf(investigation, blame, true));
    const diagnosis = { ...rest, facts: { ...facts, ...(calls > 0 && cures), ...regressionOf(baseline) } };
    const key = keyOf(diagnosis);
    const same = this.#records.find((own) => own.key === key);
    if (same) return same;
    // Who asks about one model wants that very bug, so there no antidote is taken for an accident.
    const fresh = { ...diagnosis, key, bug: key, isSettled: this.options.isGenerated === undefined };
    this.live.add(fresh, investigation);
    const twin = !lossiness && calls > 0 && (await twinOf(await this.#explainerOf(failure), fresh));
    return this.#keep(twin ? { ...fresh, bug: twin.bug } : calls > 0 ? await withHarm(investigation, fresh) : fresh);
  }

  async #unshrunk(investigation: Investigation): Promise<readonly string[]> {
    const lossiness = await lossinessOf(investigation.failure, investigation.backend);
    const blame = await blameOf(investigation, false, lossiness);
    await this.#unrecorded(investigation, diagnosisOf(investigation, blame, false), (own) =>
      confirmed(investigation, own),
    );
    return blame.node && !blame.hiddenByExposure ? [blame.node.output] : [];
  }

  /** No rerun shows it. A death may yet follow from what the process did before. */
  async #unrepeated(investigation: Investigation, given: Failure, flaky: Facts["flaky"]): Promise<readonly string[]> {
    const isMet = this.#records.some(
      ({ facts }) => facts.before && facts.cause?.message === investigation.symptom.gist,
    );
    const sequence = isMet ? given : await shortestSequence(this.backend, given);
    const text = sequence
      ? `A process dies of it only after the ${sequence.before?.length} compilations in before/.`
      : "It didn't repeat, so an earlier model may have left the damage.";
    const own = sequence ? investigation.about(sequence) : investigation;
    const { facts, ...rest } = diagnosisOf(own, untestedBlame(own, text), false, sequence ? "sequence" : "flaky");
    await this.#unrecorded(own, { ...rest, facts: { ...facts, flaky: sequence ? undefined : flaky } });
    return [];
  }

  /** Keeps a finding that has no antidotes, unless one looks just like it. */
  async #unrecorded(
    { failure }: Investigation,
    diagnosis: Diagnosis,
    completed = (own: Diagnosis): Promise<Diagnosis> => Promise.resolve(own),
  ): Promise<void> {
    let record = this.#records.find(({ facts }) => looksAlike(facts, diagnosis.facts));
    if (!record) {
      const baseline = await this.options.baseline?.accusation(failure);
      if (this.options.baseline && !baseline) return void this.#old();
      const [{ facts, ...rest }, key] = [await completed(diagnosis), keyOf(diagnosis)];
      record = this.#keep({ ...rest, facts: { ...facts, ...regressionOf(baseline) }, key, bug: key });
    }
    this.#count({ record, results: [] });
  }

  #old(): readonly string[] {
    this.outcome.isOld = true;
    return [];
  }

  #keep(record: Diagnosis & BugRecord): BugRecord {
    this.outcome.made.push(record);
    this.#records = [...this.#records, record];
    return record;
  }

  #count({ record, loosened }: Explanation): void {
    if (!this.outcome.bugs.includes(record.bug)) this.outcome.bugs.push(record.bug);
    if (!loosened) return;
    this.outcome.loosened.set(record.key, loosened);
    this.#records = this.#records.map((own) =>
      own.key === record.key ? { ...own, facts: { ...own.facts, ...loosened } } : own,
    );
  }
}

const regressionOf = (baseline: Facts["baseline"]): Pick<Facts, "regression" | "baseline"> =>
  baseline ? { regression: true, baseline } : {};
