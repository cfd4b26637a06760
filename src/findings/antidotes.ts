// An antidote is an edit that makes a finding pass. They are found by trying every edit of the table.
import { candidateOf } from "../edits/candidate.js";
import { type Specimen, specimenOf } from "../edits/reducer.js";
import { spotText } from "../edits/setting.js";
import { ANY_OPERATOR } from "../edits/site.js";
import { withOperator } from "../edits/structure.js";
import { edited, isSetTo, knobsOf, SETTINGS } from "../edits/table.js";
import { type Case, type Node, producerOf, readsOf } from "../graph/graph.js";
import { FUNCTIONS } from "../ops/elementary.js";
import { OPERATORS } from "../ops/table.js";
import { caseOf, recipeOf } from "../oracles/recipe.js";
import type { Antidote, Cures } from "./finding.js";
import type { Investigation } from "./investigation.js";

/** Two operators that no compiler treats alike. */
const STRANGERS = ["Abs", "Sign"];

/** The other operators with which it fails too. Kernels that share no code may each have a bug of their own. */
async function relativesOf(
  investigation: Investigation,
  specimen: Specimen,
  node: Node,
  hasBudget: () => boolean,
): Promise<string[]> {
  const { graph } = specimen;
  async function failsAs(op: string): Promise<boolean> {
    if (!hasBudget()) return false;
    const other = candidateOf(specimen, withOperator(specimen, node, op));
    return other !== undefined && (await investigation.shown(caseOf(other))) !== undefined;
  }
  const { family } = OPERATORS.get(node.op) ?? {};
  const isInside = producerOf(graph, node.inputs[0]) && graph.nodes.flatMap(readsOf).includes(node.outputs[0]);
  if (graph.nodes.length > 1 && [...FUNCTIONS.plainest, "Identity"].includes(node.op) && !isInside)
    return (await failsAs(STRANGERS.find((op) => op !== node.op)!)) ? [ANY_OPERATOR] : [];
  if (!family || (family.ownKernels && graph.nodes.length === 1) || family === FUNCTIONS) return [];
  const found: string[] = [];
  for (const [op, other] of OPERATORS)
    if (other.family === family && op !== node.op && (await failsAs(op))) found.push(op);
  return found;
}

/** An edit may cure only because it brings another about, as making a shape square can fill an empty tensor. */
export function withoutImplied(specimen: Specimen, antidotes: readonly Antidote[]): Antidote[] {
  const kept = [...antidotes];
  for (let at = kept.length - 1; at >= 0; at--) {
    const others = kept.filter((other, place) => place !== at && (other.telling ?? !kept[at].telling));
    const to = kept[at].to.filter((value) => {
      const [way] = edited(specimen, kept[at], value);
      return way && !others.some((other) => other.to.some((theirs) => isSetTo(way, other, theirs)));
    });
    kept[at] = { ...kept[at], to };
  }
  return kept.filter(({ to }) => to.length > 0);
}

/** An edit is a cure only if every way to make it passes. `calls` is the budget, in compilations. */
export async function curesOf(investigation: Investigation, passes: readonly string[], calls: number): Promise<Cures> {
  const specimen = specimenOf(recipeOf(investigation.failure.subject));
  if (!specimen) return { antidotes: [], relatives: [] };
  investigation.spent = 0;
  const hasBudget = (): boolean => investigation.spent < calls * investigation.attempts;
  const knobs = knobsOf(specimen).map((knob) => ({
    knob,
    left: [...knob.to],
    to: [] as string[],
    telling: [] as string[],
    dodging: [] as string[],
  }));
  /** Tries a knob's next value that is valid. */
  async function turn(own: (typeof knobs)[number]): Promise<void> {
    for (let value; hasBudget() && (value = own.left.shift()) !== undefined;) {
      let cured: Case | undefined;
      for (const way of edited(specimen!, own.knob, value)) {
        const { kind } = await investigation.result(caseOf(way));
        if (kind === "same") return;
        if (kind === "passes") cured ??= caseOf(way);
      }
      if (!cured) continue;
      const fires = await investigation.fires(cured, passes);
      ((fires ?? !SETTINGS.get(own.knob.edit)!.selects) ? own.telling : fires === false ? own.dodging : own.to).push(
        value,
      );
      return;
    }
  }
  for (const own of knobs) await turn(own);
  const relatives: string[][] = [];
  investigation.spent /= 2;
  for (const node of specimen.graph.nodes) relatives.push(await relativesOf(investigation, specimen, node, hasBudget));
  for (const own of knobs.toSorted((a, b) => b.telling.length + b.to.length - a.telling.length - a.to.length))
    while (own.left.length > 0 && hasBudget()) await turn(own);
  const own = knobs.filter(({ knob }) => !relatives[knob.node ?? -1]?.includes(ANY_OPERATOR));
  const telling = own.flatMap(({ knob, telling: to }): Antidote[] =>
    to.length > 0 ? [{ ...knob, to, telling: true }] : [],
  );
  // An edit that keeps the pass from firing says nothing of its bug, so it serves only for want of a better one.
  const others = own.map(({ knob, to, dodging }): Antidote => ({
    ...knob,
    to: telling.length > 0 ? to : [...to, ...dodging],
  }));
  const antidotes = [...telling, ...others.filter(({ to }) => to.length > 0)];
  return { antidotes: withoutImplied(specimen, antidotes), relatives };
}

const MOST_NAMED = 3;

/** As in "the rank of MatMul's B is 2 or 3, not 1". */
export function antidoteText(subject: Case, antidote: Antidote): string {
  const { edit, from, to } = antidote;
  const about = (SETTINGS.get(edit)?.about ?? edit).replace("{}", () => spotText(recipeOf(subject), antidote));
  const values = to.slice(0, MOST_NAMED).join(" or ");
  return from === "there" ? `${about} is ${values}` : `${about} is ${values} in place of ${from}`;
}

/** The telling ones, where there are any. */
export function curesText(subject: Case, antidotes: readonly Antidote[]): string {
  const telling = antidotes.filter((antidote) => antidote.telling);
  const texts = (telling.length > 0 ? telling : antidotes)
    .slice(0, MOST_NAMED)
    .map((own) => antidoteText(subject, own));
  return texts.length > 0
    ? `It passes if ${texts.join(", or if ")}.`
    : "No small edit cures it, so it stands for every such failure of these operators.";
}
