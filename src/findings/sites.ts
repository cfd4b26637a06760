// Where a case has a record's nodes, and what the record's antidotes make of them. Nothing here runs a backend.
import { type Specimen, specimenOf } from "../edits/reducer.js";
import { isBystander, type Match, matchesOf, type Site, siteOf } from "../edits/site.js";
import { edited, isSetTo, type Knob } from "../edits/table.js";
import { pruned } from "../graph/edit.js";
import type { Case } from "../graph/graph.js";
import { caseOf, recipeOf } from "../oracles/recipe.js";
import type { Antidote, Cures } from "./finding.js";
import { type BugRecord, motifOf } from "./record.js";

/** Of one antidote, so many values are tried. */
const MOST_VALUES = 3;

const knobIn = ({ positions }: Site, antidote: Antidote): Knob | undefined =>
  antidote.node === undefined
    ? antidote
    : positions[antidote.node] >= 0
      ? { ...antidote, node: positions[antidote.node] }
      : undefined;

/** The values of an antidote that a site has already. */
export function alreadyIn(site: Site, antidote: Antidote): string[] {
  const knob = knobIn(site, antidote);
  return antidote.to.filter((value) => knob && isSetTo(site.specimen, knob, value));
}

export function* antidoted(site: Site, antidote: Antidote): Generator<Specimen> {
  const knob = knobIn(site, antidote);
  for (const value of knob ? antidote.to.slice(0, MOST_VALUES) : []) yield* edited(site.specimen, knob!, value);
}

/** The cases that a record's antidotes make of its own, all of which passed. */
export function antidotedCases({ subject, facts }: { subject: Case; facts: Partial<Cures> }): Case[] {
  const specimen = specimenOf(recipeOf(subject));
  const site = specimen && { specimen, positions: [...specimen.graph.nodes.keys()] };
  return (facts.antidotes ?? []).flatMap((antidote) => {
    const [first] = site ? antidoted(site, { ...antidote, to: antidote.to.slice(0, 1) }) : [];
    return first ? [caseOf(first)] : [];
  });
}

/** Where a graph has the record's operators, among the nodes that `output` depends on. */
export function* sitesOf(
  record: Pick<BugRecord, "subject" | "facts">,
  specimen: Specimen,
  output?: string,
  byFamily = false,
): Generator<Site & { readonly match: Match }> {
  const { graph } = specimen;
  const motif = { ...motifOf(record), ...(byFamily && { byFamily }) };
  const upstream = output && pruned({ ...graph, outputs: graph.outputs.filter(({ name }) => name === output) }).nodes;
  for (const match of matchesOf(motif, graph, (own) => !upstream || own.some((node) => upstream.includes(node)))) {
    const site = siteOf(specimen, motif, match, Boolean(record.subject.earlier?.length));
    if (site) yield { ...site, match };
  }
}

export const isUncured = (site: Site, { antidotes = [] }: Partial<Cures>): boolean =>
  antidotes.every((antidote) => alreadyIn(site, antidote).length === 0);

/** Whether some nodes of a case have all that the record's bug needs. It takes no compilation. */
export function mayHave(record: Pick<BugRecord, "subject" | "facts">, subject: Case): boolean {
  const specimen = specimenOf(recipeOf(subject));
  return specimen !== undefined && [...sitesOf(record, specimen)].some((site) => isUncured(site, record.facts));
}

/** The small cases that the record's antidotes make of the nodes that may have its bug. */
export function* curedOf(record: BugRecord, subject: Case): Generator<Case> {
  const specimen = specimenOf(recipeOf(subject));
  for (const site of specimen ? sitesOf(record, specimen) : [])
    for (const antidote of record.facts.antidotes ?? []) for (const way of antidoted(site, antidote)) yield caseOf(way);
}

export const resultsOf = (record: Pick<BugRecord, "subject" | "facts">, match: Match): string[] =>
  match.flatMap(({ outputs }, at) => (isBystander(motifOf(record), at) ? [] : outputs.find(Boolean)!)).reverse();

export function matchesOp(record: Pick<BugRecord, "subject" | "facts">, at: number, op: string): boolean {
  const motif = motifOf(record);
  return motif.graph.nodes[at].op === op || isBystander(motif, at) || Boolean(motif.relatives?.[at]?.includes(op));
}
