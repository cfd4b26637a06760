// Whether two small cases have one bug, although neither record explains the other's case as it stands.
import { specimenOf } from "../edits/reducer.js";
import { COMMUTATIVE, isBystander } from "../edits/site.js";
import { familyHeadOf } from "../ops/kin.js";
import { recipeOf } from "../oracles/recipe.js";
import { sameSymptom, soundsAlike } from "../oracles/symptom.js";
import type { Failure } from "./diagnosis.js";
import { Explainer, type Explanation, isTelling, type Trial } from "./explanation.js";
import type { Antidote } from "./finding.js";
import type { Live } from "./live-records.js";
import { type BugRecord, motifOf } from "./record.js";
import { antidotedCases, matchesOp, resultsOf, sitesOf } from "./sites.js";

const tellingEditsOf = ({ facts }: Live): string =>
  String([...new Set(facts.antidotes.filter(isTelling).map(({ edit }) => edit))].sort());

/**
 * For a failure that has been shrunk to the record's bug: whether it had that bug all along, or the shrinker slipped.
 * An antidote may be an accident of the record's small case, so one telling cure outweighs those that are defied.
 */
export async function kinship(
  explainer: Explainer,
  record: BugRecord,
  failure: Failure,
): Promise<Explanation | undefined> {
  if (record.facts.blame.byDesign) return new Explainer(explainer.live, [record]).explanation(failure);
  const [specimen, live] = [specimenOf(recipeOf(failure.subject)), await explainer.live.of(record)];
  for (const site of specimen && live ? sitesOf(live, specimen, undefined, true) : []) {
    const { antidotes, relatives } = live!.facts;
    const trial = await explainer.trial(live!, site, failure, record);
    if (!trial) continue;
    const others = site.match.map(({ op }, at) => (matchesOp(live!, at, op) ? [] : [op]));
    const results = resultsOf(live!, site.match);
    if (trial.defied.size === 0 && others.flat().length === 0) return { record, results };
    const isSure = trial.curing.some(isTelling) || (trial.curing.length > 0 && !antidotes.some(isTelling));
    const isCured = !record.isSettled && (record.isForeign ? isSure : trial.curing.length > 0);
    if (!isCured || !(await stillCure(live!, trial))) continue;
    if (!isSure) return { record, results };
    const kept = antidotes
      .map((own) => ({ ...own, to: own.to.filter((value) => !trial.defied.get(own)?.includes(value)) }))
      .filter(({ to }) => to.length > 0);
    const loosened = { antidotes: kept, relatives: others.map((more, at) => [...(relatives[at] ?? []), ...more]) };
    return { record, results, loosened: record.facts.shrunk ? loosened : undefined };
  }
  return undefined;
}

/** The record whose antidotes cure this one's case, and whose own case this one's cure. */
export async function twinOf(explainer: Explainer, fresh: BugRecord): Promise<BugRecord | undefined> {
  const own = await explainer.live.of(fresh);
  for (const record of own ? explainer.records : []) {
    const [{ blame, ops, shrunk }, { facts }] = [record.facts, fresh];
    const [samePass, sameOps] = [
      String(blame.passes) === String(facts.blame.passes),
      String(ops) === String(facts.ops),
    ];
    const isNear = shrunk && !blame.byDesign && blame.kind === facts.blame.kind && (samePass || sameOps);
    const other = isNear && (await explainer.live.of(record));
    if (!other) continue;
    const isAlike = samePass && sameSymptom(own!.investigation.symptom, other.investigation.symptom);
    const sameError = isAlike && facts.verdict === "error";
    if (!sameError && !facts.ops.some((op) => ops.includes(op))) continue;
    const trials = [await crossTrial(explainer, other, own!), await crossTrial(explainer, own!, other)];
    const count = (holds: (trial: Trial) => boolean): number => trials.filter(holds).length;
    const opposing = count(({ defied }) => [...defied.keys()].some(isTelling));
    const [isOpposed, isUndefied] = [
      opposing === 2,
      count(({ curing, defied }) => curing.length > 0 && defied.size === 0) === 2,
    ];
    // One may be a special case of the other, with antidotes that are accidents of its small case. But leaving an operand
    // out cures all its bugs, so two that fail in different ways must agree in everything, and two errors in their words.
    const verdicts = [facts.verdict, record.facts.verdict];
    const failAlike =
      verdicts.every((verdict) => verdict.startsWith("wrong")) ||
      soundsAlike(own!.investigation.symptom, other.investigation.symptom);
    const mayDiffer = isUndefied && verdicts.some((verdict) => verdict !== "error");
    const isMutual =
      count(({ curing }) => curing.some(isTelling)) === 2 &&
      (failAlike ? opposing <= Number(sameOps || sameError) : mayDiffer);
    // Among one campaign's own findings, a merge in error marks nothing as known.
    const sameEdits =
      isAlike && sameOps && tellingEditsOf(own!) !== "" && tellingEditsOf(own!) === tellingEditsOf(other);
    const isLikely = !record.isForeign && (sameError ? !isOpposed : sameEdits && blame.kind === "pass" && !isOpposed);
    const isOne = isMutual || (isUndefied && (sameError || (sameOps && (failAlike || mayDiffer)))) || isLikely;
    if (isOne && (await stillCure(other, trials[0]))) return record;
  }
  return undefined;
}

/** A defied antidote may be an accident only if it still cures the record's own case. If not, the build has a new bug. */
async function stillCure({ subject, investigation }: Live, { defied }: Trial): Promise<boolean> {
  for (const [antidote, to] of defied)
    for (const cured of antidotedCases({ subject, facts: { antidotes: [{ ...antidote, to }] } }))
      if (await investigation.shown(cured)) return false;
  return true;
}

/** For each node of one record, that of the other with the same operator, family or position. */
function positionsIn(to: Live, from: Live): number[] {
  const [ours, theirs] = [from.subject.model.nodes, to.subject.model.nodes];
  return ours.map(({ op }, at) => {
    const same = theirs.filter((node) => node.op === op);
    const kin = same.length > 0 ? same : theirs.filter((node) => familyHeadOf(node.op) === familyHeadOf(op));
    const place = ours.slice(0, at).filter((node) => node.op === op).length;
    const fallback = ours.length === theirs.length && theirs[at];
    return isBystander(motifOf(from), at) ? -1 : theirs.indexOf(kin[place] ?? kin[0] ?? fallback);
  });
}

/** Where the other graph is wired otherwise, an antidote goes to the value that reaches the same operand of the last node. */
function rewired(antidote: Antidote, from: Live, to: Live, positions: readonly number[]): Antidote {
  const [ours, theirs, { node = -1, operand }] = [from.subject.model.nodes, to.subject.model.nodes, antidote];
  const [last, reader] = [ours.length - 1, theirs[positions.at(-1)!]];
  if (operand === undefined || !reader || ours.length !== theirs.length) return antidote;
  const port = node === last ? operand : ours[last].inputs.indexOf(ours[node].outputs[0]);
  const writer = positions.findIndex((at) => theirs[at]?.outputs.includes(reader.inputs[port]));
  if (port < 0 || writer === node || reader.op !== ours[last].op || COMMUTATIVE.has(reader.op)) return antidote;
  return { ...antidote, ...(writer < 0 ? { node: last, operand: port } : { node: writer, operand: 0 }) };
}

/** The antidotes of one record on the case of another. */
async function crossTrial(explainer: Explainer, from: Live, to: Live): Promise<Trial> {
  const specimen = specimenOf(recipeOf(to.subject));
  // No edit applies to a case whose path depends on a rounding.
  if (!specimen) return { curing: [], defied: new Map() };
  const site = { specimen, positions: positionsIn(to, from) };
  const origins = new Map(from.facts.antidotes.map((own) => [rewired(own, from, to, site.positions), own]));
  const { curing, defied } = await explainer.cures(to.investigation, [...origins.keys()], site);
  return { curing, defied: new Map([...defied].map(([antidote, values]) => [origins.get(antidote)!, values])) };
}
