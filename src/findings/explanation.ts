// The one rule for "the same bug": a record explains a failure if its antidotes cure the failing nodes.
import { cutOut } from "../edits/cut-out.js";
import { specimenOf } from "../edits/reducer.js";
import type { Site } from "../edits/site.js";
import type { Backend } from "../executor/backend.js";
import { isPassList } from "../executor/pass-lists.js";
import { allNodes, type Node, opsOf } from "../graph/graph.js";
import { caseOf, recipeOf } from "../oracles/recipe.js";
import { withSettings } from "../oracles/runner.js";
import { stopFor } from "../oracles/stages.js";
import { judgeIfValid, soundsAlike, symptomOf, withLeastOptimized } from "../oracles/symptom.js";
import { isFinding } from "../oracles/verdict.js";
import { type Failure, failureOf } from "./diagnosis.js";
import type { Antidote, Cures } from "./finding.js";
import type { Investigation } from "./investigation.js";
import type { Live, LiveRecords } from "./live-records.js";
import { lossinessOf } from "./lossy.js";
import { type BugRecord, recordedSymptom } from "./record.js";
import { alreadyIn, antidoted, isUncured, resultsOf, sitesOf } from "./sites.js";

/** Every antidote is held against a site, which costs nothing. So many of them are also run. */
const RUN_ANTIDOTES = 2;

export interface Explanation {
  readonly record: BugRecord;
  /** The results of the nodes that have the bug, the one to cut out first. None if all of the case is explained. */
  readonly results: readonly string[];
  /** The record's cures, less what this failure has shown to be accidents of the record's own case. */
  readonly loosened?: Cures;
}

/** What antidotes do to a failing site. */
export interface Trial {
  readonly curing: Antidote[];
  /** Those that it fails in spite of, each with the values that it leaves in doubt. */
  readonly defied: Map<Antidote, readonly string[]>;
}

export const isTelling = ({ telling }: Antidote): boolean => telling === true;

export class Explainer {
  readonly backend: Backend;

  constructor(
    readonly live: LiveRecords,
    /** In the order in which they are tried. */
    readonly records: readonly BugRecord[],
  ) {
    this.backend = live.backend;
  }

  /** Likeness only proposes. A silent fault may show as any failure of the nodes after it. */
  #proposed({ fault, options }: Failure): BugRecord[] {
    const [{ backend }, symptom] = [this, symptomOf(fault, this.backend)];
    const inEffect = backend.optionsOf(fault.config, options);
    const possible = this.records.filter(
      ({ facts: { config, blame } }) =>
        (fault.config !== backend.greeting.configs[0] || config === fault.config) &&
        Object.entries(blame.options ?? {}).every(
          ([key, value]) => blame.byDesign ?? (inEffect[key] === value || isPassList(key, backend.greeting)),
        ),
    );
    const alike = possible.filter(({ facts }) => soundsAlike(recordedSymptom(facts, backend), symptom));
    const silent = possible.filter((record) => record.facts.verdict.startsWith("wrong") && !alike.includes(record));
    return stopFor(fault.place) || fault.verdict === "unsupported" ? alike : [...alike, ...silent];
  }

  async explanation(failure: Failure, isNested = false): Promise<Explanation | undefined> {
    const [specimen, proposed] = [specimenOf(recipeOf(failure.subject)), this.#proposed(failure)];
    for (const record of specimen && !failure.before ? proposed.filter(({ facts }) => !facts.blame.byDesign) : []) {
      // The case of a finding that wasn't shrunk is known only once it has been.
      const known = record.facts.shrunk ? record : await this.live.of(record);
      for (const site of known ? sitesOf(known, specimen!, failure.fault.output) : []) {
        const live = isUncured(site, known!.facts) && (await this.live.of(record));
        if (!live || !isUncured(site, live.facts)) continue;
        const trial = await this.trial(live, site, failure, isNested ? undefined : record, RUN_ANTIDOTES);
        const isTried = trial && (trial.curing.length > 0 || live.facts.antidotes.length === 0);
        if (isTried && trial.defied.size === 0) return { record, results: resultsOf(live, site.match) };
      }
    }
    return this.#byDesign(failure, proposed);
  }

  /** What is lossy by design is cured by an option, or by switching its pass off, wherever it lies. */
  async #byDesign(failure: Failure, proposed: readonly BugRecord[]): Promise<Explanation | undefined> {
    const ops = opsOf(failure.subject.model);
    for (const record of failure.fault.verdict === "wrong-result" ? proposed : []) {
      const disable = record.facts.blame.passes.filter((pass) =>
        Object.hasOwn(this.backend.greeting.lossyPasses, pass),
      );
      const live =
        disable.length > 0 && record.facts.ops.some((op) => ops.includes(op)) && (await this.live.of(record));
      if (live && (await live.investigation.about(failure).result(failure.subject, { disable })).kind === "passes")
        return { record, results: [] };
    }
    const lossy = proposed.filter(({ facts }) => facts.blame.byDesign);
    const cure = lossy.length > 0 && JSON.stringify((await lossinessOf(failure, this.backend))?.cure);
    const record = lossy.find(({ facts }) => JSON.stringify(facts.blame.byDesign) === cure);
    return record && { record, results: [] };
  }

  /** Nothing if the site by itself doesn't fail as the record does, or the record's pass has no part in that. */
  trial(live: Live, site: Site, failure: Failure, record?: BugRecord, most?: number): Promise<Trial | undefined> {
    return this.live.inProcessFor(live, async (usual) => {
      const subject = caseOf(site.specimen);
      const investigation = usual.about({ subject, options: failure.options });
      if (!(await investigation.shown(subject))) return undefined;
      const trial = await this.cures(investigation, live.facts.antidotes, site, record, most);
      const { passes } = live.facts.blame;
      const isPassOpen = passes.length > 0 && trial.defied.size === 0 && !trial.curing.some(isTelling);
      return isPassOpen && (await investigation.shown(subject, { disable: passes })) ? undefined : trial;
    });
  }

  /** With `record`, a case that still fails counts as cured of that bug if another record explains it. */
  async cures(
    investigation: Investigation,
    antidotes: readonly Antidote[],
    site: Site,
    record?: BugRecord,
    most = Infinity,
  ): Promise<Trial> {
    const trial: Trial = { curing: [], defied: new Map() };
    const others =
      record &&
      new Explainer(
        this.live,
        this.records.filter(({ bug }) => bug !== record.bug),
      );
    // Where the site is unlike the record's own case, it is least sure that the antidote holds.
    const isAsRecorded = (antidote: Antidote): number =>
      Number(alreadyIn(site, { ...antidote, to: [antidote.from] }).length > 0);
    for (const antidote of antidotes.toSorted(
      (a, b) => Number(!a.telling) - Number(!b.telling) || isAsRecorded(a) - isAsRecorded(b),
    )) {
      const had = alreadyIn(site, antidote);
      if (had.length > 0) trial.defied.set(antidote, had);
      for (const way of had.length > 0 ? [] : antidoted(site, antidote)) {
        const subject = caseOf(way);
        const { kind, fault } = await investigation.result(subject);
        const isOthers =
          kind === "same" && (await others?.explanation({ ...investigation.failure, subject, fault }, true));
        if (kind === "same" && !isOthers) trial.defied.set(antidote, antidote.to);
        else if (kind === "passes" || isOthers) {
          trial.defied.delete(antidote);
          trial.curing.push(antidote);
          break;
        }
      }
      if (trial.curing.length >= most || (most < Infinity && trial.defied.size > 0)) break;
    }
    return trial;
  }
}

/** How a case fails without the first of these nodes that can be cut out, so that one bug spoils no case. */
export async function restOf(
  failure: Failure,
  results: readonly string[],
  backend: Backend,
): Promise<Failure | undefined> {
  const { subject, fault, options, byTolerance } = failure;
  const holds = (node: Node, name: string): boolean =>
    allNodes({ ...subject.model, nodes: [node] }).some(({ outputs }) => outputs.includes(name));
  for (const name of results) {
    const holder = subject.model.nodes.find((node) => holds(node, name));
    const rest = holder && cutOut(subject, holder.outputs.find(Boolean)!);
    if (!rest) continue;
    const runner = withSettings(backend, { options }, withLeastOptimized(backend, fault.config));
    const first = byTolerance ? undefined : [{ side: "model", config: fault.config } as const];
    const judgement = await judgeIfValid(rest, runner, { first, until: stopFor(fault.place) });
    const isFailing = judgement && (isFinding(judgement.verdict) || judgement.verdict === fault.verdict);
    return isFailing && (byTolerance || !judgement.faults[0].suspicion)
      ? failureOf(rest, judgement, options)
      : undefined;
  }
  return undefined;
}
