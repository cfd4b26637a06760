// A finding in one sentence: which operators, what goes wrong, and when. The antidotes say when.
import { numbersAt } from "../edits/attribute-settings.js";
import { type Specimen, specimenOf } from "../edits/reducer.js";
import { leafAt, type Spot, spotText } from "../edits/setting.js";
import { ANY_OPERATOR } from "../edits/site.js";
import { SETTINGS } from "../edits/table.js";
import { optionsText } from "../executor/options.js";
import { typeNameOf } from "../graph/domain.js";
import { type Case, isGraph, isTensor, readsOf } from "../graph/graph.js";
import { signatureOf } from "../graph/signature.js";
import { spellingsOf } from "../graph/spelling.js";
import { recipeOf } from "../oracles/recipe.js";
import type { Verdict } from "../oracles/verdict.js";
import { numbersOf } from "../tensor/tensor.js";
import type { Antidote, Facts } from "./finding.js";

const MOST = { operators: 4, conditions: 2, messageLength: 70 };

const LEAST_WORDS = 4;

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

const USUAL = ["float32", "another number", "the last", "not square", "not negative", "plain"];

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

const wordsIn = (text: string): number => text.match(/(?<=^|\s)[a-z]{2,}(?=[.,:]?(\s|$))/gi)?.length ?? 0;

/** A message names the layers that passed it on, and then the cause, which begins with its last sentence. */
function complaintIn({ message }: Facts): string {
  const clauses = message
    .split("\n")[0]
    .replace(/(?<!\S)(?=\S*\/)\S+:\d+ .*?\)( const)?( \[with [^\]]*\])? (?=\S)|\b\w+\.(cc|cpp|h):\d+ \w+ /g, "")
    .split(/(?<=(?<=\S\S| ): |was false\. )(?![^(]*\))/);
  const isSentence = (clause: string): boolean => wordsIn(clause) >= LEAST_WORDS && !/^[(\d]/.test(clause);
  const last = clauses.findLastIndex((clause) => isSentence(clause) || clause.includes("was false"));
  const text = clauses
    .slice(Math.max(0, last))
    .join("")
    .replace(/^.*Error\] (?=.)/, "")
    .trim();
  return text.length > MOST.messageLength ? `${text.slice(0, MOST.messageLength).replace(/\s+\S*$/, "")} ...` : text;
}

function placeText(specimen: Specimen, spot: Spot): string {
  const text = spotText(specimen, spot);
  return specimen.graph.nodes.length === 1 ? text.replace(/^\S+'s/, "its") : text;
}

function conditionOf(specimen: Specimen, antidote: Antidote): string {
  const [{ edit, from }, place] = [antidote, placeText(specimen, antidote)];
  if (edit === "broadcasting") return `${place} is broadcast`;
  const about = edit === "constantValue" ? place : (SETTINGS.get(edit)?.about ?? edit).replace("{}", () => place);
  const leaf = edit === "constantValue" && leafAt(specimen, antidote)?.[1];
  const own = leaf
    ? leaf.data.length === 1 && [...numbersOf(leaf)]
    : edit === "parameter" && numbersAt(specimen, antidote);
  const numbers = /plain|another/.test(from) && own;
  if (numbers) return `${about} is ${numbers.map((number) => Number(number.toPrecision(6))).join(", ") || "empty"}`;
  if (from !== "there") return `${about} is ${from === "plain" ? "left at its default" : from}`;
  const one = about.replace(/^each (?=[aeiou])/, "an ").replace(/^each /, "a ");
  return `there is ${one.replace(" and NaN", " or NaN").replace(" but the first", " besides the first")}`;
}

/** Whether nearly every model is so, which makes it no condition worth the name. */
function isUsual({ graph }: Specimen, { edit, node, name, from }: Antidote): boolean {
  const usual = edit === "choice" && signatureOf(graph.nodes[node!].op, graph.opset)?.defaults[name!];
  return USUAL.includes(from) || (typeof usual === "object" ? false : String(usual) === from);
}

/** The shrinker prefers float32 and drops attributes, so what it has left of one node is needed, though no edit cures it. */
function remnantsOf({ graph, envelopes }: Specimen, antidotes: readonly Antidote[]): string[] {
  const [node, ...others] = graph.nodes;
  const [dtype, signature] = [envelopes.get(node.inputs[0])?.dtype, signatureOf(node.op, graph.opset)];
  const operand = signature?.inputs[0];
  if (others.length > 0 || !signature || !operand) return [];
  const isChosen = dtype !== undefined && dtype !== "float32" && operand.dtypes.includes("float32");
  // A mode says more than a number, and a number that matters more than one that is only there.
  const worthOf = ([name, value]: [string, unknown]): number =>
    2 * Number(typeof value === "string") + Number(antidotes.some((own) => own.name === name));
  const attributes = Object.entries(node.attrs)
    .filter(([name, value]) => !signature.attrs.get(name)?.required && !isTensor(value) && !isGraph(value))
    .toSorted((a, b) => worthOf(b) - worthOf(a));
  return [
    ...(isChosen ? [`the type of its ${operand.name} is ${dtype}`] : []),
    ...attributes.map(
      ([name, value]) => `its ${name} is ${([value].flat() as (string | number)[]).join(", ") || "empty"}`,
    ),
  ];
}

/** Any small case has some rank, and gets its operands from somewhere. What a model seldom has says most, and has 0. */
const BLANDNESS: Readonly<Record<string, number>> = {
  parameter: 1,
  presence: 1,
  sharing: 1,
  rank: 2,
  unitSides: 2,
  source: 2,
};

const blandnessOf = ({ edit, from }: Antidote): number =>
  from === "negative" ? 0 : (BLANDNESS[edit] ?? 0) + Number(from === "fed");

/** What a case's antidotes and remnants say of it, the most telling first. */
function traitsOf(specimen: Specimen, antidotes: readonly Antidote[]): string[] {
  const textsOf = (own: readonly Antidote[]): string[] => own.map((each) => conditionOf(specimen, each));
  // The program shows these better than words do.
  const ranked = antidotes
    .filter(({ edit }) => !["memory", "write", "way"].includes(edit))
    .toSorted((a, b) => Number(!a.telling) - Number(!b.telling) || blandnessOf(a) - blandnessOf(b));
  const sharp = ranked.filter((antidote) => !VAGUE.includes(antidote.edit) && !isUsual(specimen, antidote));
  const best = sharp.filter(({ telling }) => telling === sharp[0].telling);
  const traits = [
    ...textsOf(best.filter((own) => blandnessOf(own) === 0)),
    ...remnantsOf(specimen, best),
    ...textsOf(best),
  ];
  // Whatever else is said of an operand says that it is given, and more.
  const sharpened = (text: string): string =>
    textsOf(sharp).find(
      (other) => other.replace(/ is (?!given$|constant$).*/, " is given") === text && other !== text,
    ) ?? text;
  return traits.length > 0 ? traits.map(sharpened) : textsOf(ranked);
}

/** What the case needs beyond its operators. */
function conditionsOf(subject: Case, { antidotes = [], blame }: Facts): string[] {
  const specimen = specimenOf(recipeOf(subject));
  const writes = [...spellingsOf(subject.model).values()].some(({ memory }) => memory);
  const options = Object.entries(blame.options ?? {}).filter(([, value]) => value !== blame.passes[0]);
  const conditions = [
    ...(writes ? ["it writes in place"] : []),
    ...(options.length > 0 ? [optionsText(Object.fromEntries(options))] : []),
    ...(specimen ? traitsOf(specimen, antidotes) : []),
  ];
  const topics = conditions.map((text) => text.replace(/^(?!there )(.*?) is .*/, "$1"));
  return conditions.filter((_, at) => topics.indexOf(topics[at]) === at).slice(0, MOST.conditions);
}

function typesText({ message }: Facts): string {
  const [, dtype, shape, rightType, rightShape] =
    /is (\w+)\[([\d,]*)\], but must be (\w+)\[([\d,]*)\]/.exec(message) ?? [];
  if (dtype !== rightType) return `gives ${dtype} in place of ${rightType}`;
  return dtype ? `gives the shape (${shape}) in place of (${rightShape})` : OUTCOMES["wrong-type"]!;
}

export function titleOf(facts: Facts, subject: Case): string {
  const { verdict, blame } = facts;
  const conditions = conditionsOf(subject, facts);
  return [
    subjectText(subject, facts),
    verdict === "wrong-type" ? typesText(facts) : OUTCOMES[verdict],
    verdict === "error" && `with "${complaintIn(facts)}"`,
    blame.passes.length > 0 && `in ${blame.passes[0]}`,
    conditions.length > 0 && `when ${conditions.join(" and ")}`,
  ]
    .filter(Boolean)
    .join(" ");
}
