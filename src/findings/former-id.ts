// The ids of release 1, which users keep in known lists. They knew no stacks, and gave one id to all the errors behind
// one pass, so several of today's causes may share one. Nothing here may change.
import { BACKENDS } from "../executor/backends/table.js";
import { ANNOUNCEMENT } from "../executor/host/last-words.js";
import { familyHeadOf } from "../ops/kin.js";
import { gistOf } from "../oracles/symptom.js";
import type { Fault } from "../oracles/verdict.js";
import { causeOf, type Evidence } from "./cause.js";
import type { Finding } from "./finding.js";
import { causeIn, hashedId, idOf } from "./id.js";

/** It applied every backend's rules to all of them, and to plug-ins too. */
const RULES = BACKENDS.flatMap(({ formerly }) => formerly ?? []);

type Said = Pick<Fault, "verdict" | "message">;

export const formerVerdictOf = ({ verdict, message }: Said): Fault["verdict"] =>
  verdict === "crash" && RULES.some(({ errors }) => errors?.test(message)) ? "error" : verdict;

export function formerGistOf(fault: Said): string {
  const [verdict, { message }] = [formerVerdictOf(fault), fault];
  if (verdict !== "error" && verdict !== "crash") return "";
  const said =
    verdict === "crash" && !ANNOUNCEMENT.test(message.replace(/^.*?: /, "")) ? message.split(": ")[0] : message;
  const rewordings = RULES.flatMap((rules) => rules.rewordings);
  return gistOf(rewordings.reduce((text, [pattern, replacement]) => text.replace(pattern, replacement), said));
}

export function formerIdOf({ subject, symptom, pass: own, kernel }: Evidence, fault: Fault): string {
  const [verdict, gist] = [formerVerdictOf({ ...fault, verdict: symptom.verdict }), formerGistOf(fault)];
  const pass = own && RULES.reduce((text, { passSuffix }) => (passSuffix ? text.replace(passSuffix, "") : text), own);
  const isNarrow = pass !== undefined && !RULES.some(({ broadPasses }) => broadPasses?.test(pass));
  const cause = causeOf(
    { subject, symptom: { ...symptom, verdict, gist, frames: undefined }, pass, kernel },
    {
      name: RULES.find(({ namespace }) => namespace)!.namespace!,
      narrowSwitches: isNarrow ? [pass] : [],
      aliases: {},
      tellingMessages: [],
      damages: {},
    },
  );
  if (verdict === "error" && gist.includes("is not supported")) return hashedId(verdict, cause.label, [gist]);
  if (verdict === "error" && isNarrow)
    return hashedId(verdict, [pass], [pass, /not a graph input/.test(gist) ? "dangling" : "error"]);
  return idOf(verdict, cause);
}

const wordsOf = (text: string): string[] => text.match(/[A-Za-z]+/g) ?? [];

/** A cause's message is the raw one less its noise, so its words stand in the raw one, in order. */
function saysTheSame(normalized: string, raw: string): boolean {
  const wanted = wordsOf(normalized);
  let found = 0;
  for (const word of wordsOf(gistOf(raw, [], Infinity)))
    if (word === wanted[found] || (found === wanted.length - 1 && word.startsWith(wanted[found]))) found++;
  return found >= wanted.length;
}

const familiesOf = ({ ops }: Pick<Finding, "ops">): string => [...new Set(ops.map(familyHeadOf))].sort().join();

/** Whether `finding` is the very bug that release 1 stored, and not another that it would have given the same id. */
export function isStoredBug(
  finding: Pick<Finding, "verdict" | "ops" | "cause" | "formerId">,
  stored: Finding,
): boolean {
  const { verdict, cause, formerId } = finding;
  if (formerId === undefined || causeIn(formerId) !== causeIn(stored.id)) return false;
  if (cause?.optimized && stored.blame.kind === "kernel") return false;
  if (verdict === "error") return saysTheSame(cause?.message ?? "", stored.message);
  return cause?.ops === undefined || cause.pass === undefined || familiesOf(finding) === familiesOf(stored);
}
