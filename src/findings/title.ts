// A finding in one sentence: which operators, what goes wrong, and when. The antidotes say when.
import { numbersAt } from "../edits/attribute-settings.js";
import { type Specimen, specimenOf } from "../edits/reducer.js";
import { leafAt, type Spot, spotText } from "../edits/setting.js";
import { ANY_OPERATOR } from "../edits/site.js";
import { SETTINGS } from "../edits/table.js";
import { optionsText } from "../executor/options.js";
import { typeNameOf } from "../graph/domain.js";
import { type Case, readsOf } from "../graph/graph.js";
import { signatureOf } from "../graph/signature.js";
import { spellingsOf } from "../graph/spelling.js";
import { recipeOf } from "../oracles/recipe.js";
import type { Verdict } from "../oracles/verdict.js";
import { numbersOf } from "../tensor/tensor.js";
import type { Antidote, Facts } from "./finding.js";

const MOST = { operators: 4, conditions: 2, messageLength: 70 };

const LEAST_WORDS = 4;
const ORDINALS = ["first", "second", "third"];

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

const USUAL = ["float32", "another number", "the last", "not square", "not negative"];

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
    .split(/(?<=(?<=\S\S| ): |was false\. )/);
  const last = clauses.findLastIndex((clause) => wordsIn(clause) >= LEAST_WORDS || clause.includes("was false"));
  const text = clauses.slice(Math.max(0, last)).join("").trim();
  return text.length > MOST.messageLength ? `${text.slice(0, MOST.messageLength).replace(/\s+\S*$/, "")} ...` : text;
}

/** As a reader knows the spot: by "its" in a graph of one node, and by its order where an operator repeats. */
function placeText(specimen: Specimen, spot: Spot): string {
  const [{ nodes }, text] = [specimen.graph, spotText(specimen, spot)];
  if (spot.node === undefined) return text;
  const { op } = nodes[spot.node];
  const alike = nodes.filter((node) => node.op === op);
  if (nodes.length === 1 && text !== op) return text.replace(`${op}'s`, "its");
  const order = alike.length > 1 && ORDINALS[alike.indexOf(nodes[spot.node])];
  return text.replace(op, order ? `the ${order} ${typeNameOf(op)}` : typeNameOf(op));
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
function remnantsOf({ graph, envelopes }: Specimen): Record<"types" | "attributes", string[]> {
  const [node, ...others] = graph.nodes;
  const [dtype, operand] = [envelopes.get(node.inputs[0])?.dtype, signatureOf(node.op, graph.opset)?.inputs[0]];
  if (others.length > 0 || !operand) return { types: [], attributes: [] };
  const isChosen = dtype !== undefined && dtype !== "float32" && operand.dtypes.includes("float32");
  const attributes = Object.entries(node.attrs).filter(([, value]) => typeof value !== "object");
  return {
    types: isChosen ? [`the type of its ${operand.name} is ${dtype}`] : [],
    attributes: attributes.map(([name, value]) => `its ${name} is ${value as string | number}`),
  };
}

/** What the case needs beyond its operators, the most telling first. */
function conditionsOf(subject: Case, { antidotes = [], blame }: Facts): string[] {
  const specimen = specimenOf(recipeOf(subject));
  const isVague = (antidote: Antidote): boolean => VAGUE.includes(antidote.edit) || isUsual(specimen!, antidote);
  const rankOf = (antidote: Antidote): number =>
    4 * Number(!antidote.telling) +
    2 * Number(antidote.edit === "source" && antidote.from === "fed") +
    Number(antidote.edit === "rank");
  // The program shows these better than words do.
  const ranked = (specimen ? antidotes : [])
    .filter(({ edit }) => !["memory", "write", "way"].includes(edit))
    .toSorted((a, b) => rankOf(a) - rankOf(b));
  const sharp = ranked.filter((antidote) => !isVague(antidote));
  const telling = sharp.filter((antidote) => antidote.telling);
  const writes = [...spellingsOf(subject.model).values()].some(({ memory }) => memory);
  const options = Object.entries(blame.options ?? {}).filter(([, value]) => value !== blame.passes[0]);
  const conditions = [
    ...(writes ? ["it writes in place"] : []),
    ...(options.length > 0 ? [optionsText(Object.fromEntries(options))] : []),
    ...([telling, sharp].find(({ length }) => length > 0) ?? ranked).map((antidote) =>
      conditionOf(specimen!, antidote),
    ),
  ];
  const { types, attributes } = specimen ? remnantsOf(specimen) : { types: [], attributes: [] };
  conditions.push(...types, ...(conditions.length === 0 ? attributes : []));
  return [...new Set(conditions)].slice(0, MOST.conditions);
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
