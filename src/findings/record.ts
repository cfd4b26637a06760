// A record is a finding in the form in which it can explain other failures.
import { createHash } from "node:crypto";
import { isBystander, type Motif } from "../edits/site.js";
import { allNodes, type Case } from "../graph/graph.js";
import { encodeModel } from "../onnx/encode.js";
import { FUNCTIONS } from "../ops/elementary.js";
import { familyHeadOf } from "../ops/kin.js";
import type { Runner } from "../oracles/runner.js";
import { soundsAlike, type Symptom, symptomOf } from "../oracles/symptom.js";
import type { Diagnosis } from "./diagnosis.js";
import type { Antidote, Facts, Finding } from "./finding.js";

export interface BugRecord extends Pick<Diagnosis, "facts" | "subject"> {
  /** Stands for its case and its verdict. */
  readonly key: string;
  /** One bug may show in several graphs, each with a record. This is the key of the first. */
  readonly bug: string;
  /** A failure that defies one of its antidotes is another bug, as when a campaign has often seen them hold. */
  readonly isSettled?: boolean;
  /** Another campaign made it, perhaps on another build. */
  readonly isForeign?: boolean;
}

export function keyOf({ facts, subject }: Pick<Diagnosis, "facts" | "subject">): string {
  const { verdict, config, message, blame } = facts;
  const hash = createHash("sha256").update(JSON.stringify([verdict, config, message, blame.options ?? {}]));
  return hash.update(encodeModel(subject.model)).digest("hex").slice(0, 16);
}

export const motifOf = ({ subject, facts }: Pick<BugRecord, "subject" | "facts">): Motif => ({
  graph: subject.model,
  relatives: facts.relatives,
  // Until it has been run, nothing is known of its relatives.
  byFamily: facts.relatives === undefined,
});

const symptoms = new WeakMap<Facts, Symptom>();

export function recordedSymptom(facts: Facts, runner: Pick<Runner, "noise">): Symptom {
  if (!symptoms.has(facts)) symptoms.set(facts, symptomOf(facts, runner));
  return symptoms.get(facts)!;
}

/** The records that could have to do with a failure: by their operators, or by the backend's words. */
export function concerning<T extends Pick<BugRecord, "subject" | "facts">>(
  records: readonly T[],
  subject: Case,
  symptom: Symptom,
  runner: Pick<Runner, "noise">,
): T[] {
  // The shrinker may bring in one of the plain functions.
  const families = new Set([
    FUNCTIONS.plainest[0],
    "Identity",
    ...allNodes(subject.model).map(({ op }) => familyHeadOf(op)),
  ]);
  return records.filter((record) => {
    const [motif, { shrunk, blame }] = [motifOf(record), record.facts];
    const isAlike = soundsAlike(recordedSymptom(record.facts, runner), symptom);
    if (isAlike && (symptom.gist !== "" || !shrunk || blame.byDesign || symptom.verdict === "precision")) return true;
    // One pass may go wrong in the same way beside other operators.
    const found = motif.graph.nodes.map(({ op }, at) => families.has(familyHeadOf(op)) || isBystander(motif, at));
    return isAlike && blame.passes.length > 0
      ? 2 * found.filter(Boolean).length >= found.length
      : !found.includes(false);
  });
}

/** For findings that no experiment can compare: those that weren't shrunk or never repeated, and legal rounding. */
export const looksAlike = (a: Pick<Facts, "verdict" | "cause" | "shrunk">, b: typeof a): boolean =>
  a.verdict === b.verdict &&
  (a.verdict === "precision" || (!a.shrunk && !b.shrunk)) &&
  (["label", "message", "pass", "ops", "frames", "options"] as const).every(
    (key) => String(a.cause?.[key]) === String(b.cause?.[key]),
  );

const SILENT = ["wrong-result", "wrong-type", "nondeterministic"];

/** One bug may give a wrong value in one case and a wrong shape in the next, which earlier releases told by its id. */
export function sameName(id: string): string[] {
  const verdict = SILENT.find((own) => id.startsWith(`${own}-`));
  return verdict ? SILENT.map((own) => own + id.slice(verdict.length)) : [id];
}

/** Whether two stored findings have been seen to be cured by the same edits, so that nothing needs to run again. */
export function areOneBug(a: Finding, b: Finding): boolean {
  if (a.environment.backend !== b.environment.backend) return false;
  // Only its id says anything of a finding that has no antidotes.
  if (!a.antidotes || !b.antidotes) {
    const [ours, theirs] = [a, b].map(({ id, formerIds = [] }) => [id, ...formerIds].flatMap(sameName));
    return ours.includes(b.id) || theirs.includes(a.id);
  }
  const [first, second] = [a, b].map(({ verdict, ops, blame, cause }) =>
    JSON.stringify([verdict, blame.byDesign ?? [ops, blame.kind, blame.passes, cause?.message]]),
  );
  if (first !== second) return false;
  const [ours, theirs] = [a.antidotes, b.antidotes].map((all) =>
    all.some(({ telling }) => telling) ? all.filter(({ telling }) => telling) : all,
  );
  const knobOf = ({ edit, node, operand, name }: Antidote): string => [edit, node, operand, name].join();
  const pairs = a.antidotes.flatMap((own) =>
    b.antidotes!.flatMap((other) => (knobOf(own) === knobOf(other) ? [[own, other]] : [])),
  );
  const isOpposed = pairs.some(([own, other]) => own.to.includes(other.from) || other.to.includes(own.from));
  const shared = pairs.filter(
    ([own, other]) => ours.includes(own) && theirs.includes(other) && own.to.some((value) => other.to.includes(value)),
  );
  // A campaign drops the antidotes that it finds to be accidents, so one of the two may have more.
  return (
    !isOpposed &&
    (shared.length > 0 ? shared.length === Math.min(ours.length, theirs.length) : ours.length + theirs.length === 0)
  );
}
