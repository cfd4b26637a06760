// A finding in one sentence: which operators, what goes wrong, and when. The antidotes say when.
import { spotText } from "../edits/setting.js";
import { ANY_OPERATOR } from "../edits/site.js";
import { EDITS, SETTINGS } from "../edits/table.js";
import { optionsText } from "../executor/options.js";
import { typeNameOf } from "../graph/domain.js";
import { type Case, readsOf } from "../graph/graph.js";
import { spellingsOf } from "../graph/spelling.js";
import { recipeOf } from "../oracles/recipe.js";
import type { Verdict } from "../oracles/verdict.js";
import type { Antidote, Facts } from "./finding.js";

const MOST = { operators: 4, conditions: 2, messageLength: 70 };

const OUTCOMES: Partial<Record<Verdict, string>> = {
  "wrong-result": "gives wrong values",
  "wrong-type": "gives the wrong type or shape",
  crash: "crashes",
  hang: "hangs",
  error: "fails",
  nondeterministic: "gives other values from run to run",
  unsupported: "is refused",
  precision: "differs beyond the tolerance",
};

/** That one of these cures a small case is often an accident, or says no more than its operators do. */
const VAGUE = ["longestSide", "elements", "parity", "squareness", "lastSide", "fractions", "subgraphs"];

function subjectText({ model: { nodes } }: Case, { relatives }: Facts): string {
  const guilty = nodes.filter((node, at) => node.op !== "Constant" && !relatives?.[at]?.includes(ANY_OPERATOR));
  const own = guilty.length > 0 ? guilty : nodes;
  const names = own.map(({ op }) => typeNameOf(op));
  if (names.length > MOST.operators) {
    const distinct = [...new Set(names)];
    return `A graph of ${distinct.slice(0, MOST.operators).join(", ")}${distinct.length > MOST.operators ? " and more" : ""}`;
  }
  const feeds = (at: number): boolean => readsOf(own[at]).some((name) => own[at - 1].outputs.includes(name));
  return names.map((name, at) => (at === 0 ? name : `${feeds(at) ? "then" : "with"} ${name}`)).join(" ");
}

const wordsIn = (text: string): number => text.match(/\b[a-z]{2,}\b(?![./_])/gi)?.length ?? 0;

/** A message names the layers that passed it on, and its longest clause is mostly the cause. */
function complaintIn({ message }: Facts): string {
  const clauses = message.split("\n")[0].split(/(?<=\S\S): /);
  const text = clauses.reduce((longest, clause) => (wordsIn(clause) > wordsIn(longest) ? clause : longest)).trim();
  return text.length > MOST.messageLength ? `${text.slice(0, MOST.messageLength).replace(/\s+\S*$/, "")} ...` : text;
}

function conditionOf(subject: Case, antidote: Antidote): string {
  const about = (SETTINGS.get(antidote.edit)?.about ?? antidote.edit).replace("{}", () =>
    spotText(recipeOf(subject), antidote),
  );
  if (antidote.from !== "there") return `${about} is ${antidote.from}`;
  const one = about.replace(/^each (?=[aeiou])/, "an ").replace(/^each /, "a ");
  return `there is ${one.replace(" and NaN", " or NaN").replace(" but the first", " besides the first")}`;
}

/** What the case needs beyond its operators, the most telling first. */
function conditionsOf(subject: Case, { antidotes = [], blame }: Facts): string[] {
  const rankOf = ({ edit, telling }: Antidote): number =>
    4 * Number(!telling) + 2 * Number(VAGUE.includes(edit)) + Number(EDITS[edit]?.kind === "shape and type");
  // The program shows these better than words do.
  const ranked = antidotes
    .filter(({ edit }) => !["memory", "write", "way"].includes(edit))
    .toSorted((a, b) => rankOf(a) - rankOf(b));
  const sharp = ranked.filter(({ edit }) => !VAGUE.includes(edit));
  const writes = [...spellingsOf(subject.model).values()].some(({ memory }) => memory);
  const options = Object.entries(blame.options ?? {}).filter(([, value]) => value !== blame.passes[0]);
  const conditions = [
    ...(writes ? ["it writes in place"] : []),
    ...(options.length > 0 ? [optionsText(Object.fromEntries(options))] : []),
    ...(sharp.length > 0 ? sharp : ranked).map((antidote) => conditionOf(subject, antidote)),
  ];
  return [...new Set(conditions)].slice(0, MOST.conditions);
}

export function titleOf(facts: Facts, subject: Case): string {
  const { verdict, blame } = facts;
  const conditions = conditionsOf(subject, facts);
  return [
    subjectText(subject, facts),
    OUTCOMES[verdict],
    verdict === "error" && `with "${complaintIn(facts)}"`,
    blame.passes.length > 0 && `in ${blame.passes[0]}`,
    conditions.length > 0 && `when ${conditions.join(" and ")}`,
  ]
    .filter(Boolean)
    .join(" ");
}
