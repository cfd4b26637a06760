// The table of edits. An edit is a small change at one place of a case that leaves it valid, whatever it then computes.
import { axis, choice, parameter } from "./attribute-settings.js";
import {
  choicesThroughout,
  otherNumbers,
  redrawnNodes,
  spelledDefaults,
  wordsForLists,
} from "./attribute-variations.js";
import { affordableCandidateOf } from "./candidate.js";
import { dropDataSets, lowerEarlierSizes } from "./data-sets.js";
import { exposure, functions, history, laterResults, subgraphs, symbols } from "./form-settings.js";
import { FORM_EDITS } from "./form-rows.js";
import { inlineFunctions } from "./functions.js";
import { bisectSides, mergeSides, shortenSides } from "./long-sides.js";
import * as operands from "./operand-settings.js";
import { otherBroadcasts, otherSides, otherValues } from "./operand-variations.js";
import { plainOperators, standIns } from "./operators.js";
import { dropAttributes, fixParameters, lowerParameters } from "./parameters.js";
import type { Reducer, Specimen } from "./reducer.js";
import { isRigid, type Setting, type Spot } from "./setting.js";
import * as shapes from "./shape-settings.js";
import { siblings } from "./siblings.js";
import { dropGroups, fillEmpty, lowerRanks, lowerSizes } from "./sizes.js";
import { SPELLING_EDITS } from "./spellings.js";
import * as structure from "./structure.js";
import { bypassInnerNodes, dropSubgraphPorts, inlineRounds, lowerInnerConstants } from "./subgraphs.js";
import { formulaValues, moderateValues, plainTypes, plainValues } from "./values.js";
import type { Move, Variation } from "./variation.js";
import * as wiring from "./wiring-variations.js";

/** What the shrinker goes through, in order. Those up to `inside` leave a failure its own nodes, attributes and sizes. */
export const STAGES = ["data", "nodes", "inside", "form", "sizes", "long", "values", "bystanders"] as const;

export type Stage = (typeof STAGES)[number];

export interface Row {
  readonly kind: "attribute" | "operand" | "shape and type" | "wiring" | "siblings" | "place" | "form" | "spelling";
  /** The edits that make a case simpler, for the shrinker. */
  readonly simpler?: readonly [Stage, Reducer];
  /** The edits that are data, and so can be stored and made in another graph. */
  readonly setting?: Setting;
  /** The edits that make a case's neighbours, besides those of its setting. */
  readonly varied?: Variation;
}

/** A setting's name is stored in findings. The shrinker takes the rows of one stage in this order. */
export const EDITS: Readonly<Record<string, Row>> = {
  ...SPELLING_EDITS,
  history: { kind: "form", simpler: ["data", dropDataSets], setting: history },
  longSides: { kind: "shape and type", simpler: ["data", shortenSides] },
  nonFinite: { kind: "operand", simpler: ["data", moderateValues], setting: operands.nonFinite },
  huge: { kind: "operand", setting: operands.huge },
  emptiness: { kind: "shape and type", simpler: ["data", fillEmpty], setting: shapes.emptiness },

  rewrites: { kind: "wiring", simpler: ["nodes", structure.dropSteps] },
  deadEnds: { kind: "wiring", simpler: ["nodes", structure.dropDeadEnds] },
  exposure: {
    kind: "wiring",
    simpler: ["nodes", structure.dropOutputs],
    setting: exposure,
    varied: wiring.exposedValues,
  },
  lastNodes: { kind: "wiring", simpler: ["nodes", structure.dropLastNodes] },
  firstNodes: { kind: "wiring", simpler: ["nodes", structure.dropFirstNodes] },
  cutNodes: { kind: "wiring", simpler: ["nodes", structure.cutNodes] },
  bypassedNodes: { kind: "wiring", simpler: ["nodes", structure.bypassNodes] },
  subgraphs: { kind: "place", simpler: ["nodes", structure.inlineBranches], setting: subgraphs },
  rounds: { kind: "place", simpler: ["inside", inlineRounds] },
  functions: { kind: "place", simpler: ["inside", inlineFunctions], setting: functions },
  subgraphPorts: { kind: "place", simpler: ["inside", dropSubgraphPorts] },
  innerNodes: { kind: "place", simpler: ["inside", bypassInnerNodes] },

  presence: { kind: "operand", simpler: ["form", structure.dropOperands], setting: operands.presence },
  laterResults: { kind: "wiring", setting: laterResults },
  sharing: { kind: "wiring", setting: operands.sharing, varied: wiring.otherOperands },
  symbols: { kind: "form", simpler: ["form", structure.fixDimensions], setting: symbols },
  source: { kind: "operand", simpler: ["form", fixParameters], setting: operands.source },
  choice: { kind: "attribute", simpler: ["form", dropAttributes], setting: choice, varied: wordsForLists },
  groups: { kind: "attribute", simpler: ["form", dropGroups] },
  elementType: { kind: "shape and type", simpler: ["form", plainTypes], setting: operands.elementType },
  relatives: { kind: "wiring", simpler: ["form", plainOperators], varied: wiring.siblingOperators },

  longestSide: { kind: "shape and type", simpler: ["sizes", lowerSizes], setting: shapes.longestSide },
  earlierSizes: { kind: "shape and type", simpler: ["sizes", lowerEarlierSizes] },
  innerConstants: { kind: "place", simpler: ["sizes", lowerInnerConstants] },
  parameter: { kind: "attribute", simpler: ["sizes", lowerParameters], setting: parameter, varied: otherNumbers },
  axis: { kind: "attribute", setting: axis },
  rank: { kind: "shape and type", simpler: ["sizes", lowerRanks], setting: shapes.rank },
  lastSide: { kind: "shape and type", setting: shapes.lastSide },
  unitSides: { kind: "shape and type", setting: shapes.unitSides, varied: otherSides },
  broadcasting: { kind: "shape and type", setting: shapes.broadcasting, varied: otherBroadcasts },
  parity: { kind: "shape and type", setting: shapes.parity },
  squareness: { kind: "shape and type", setting: shapes.squareness },

  formulas: { kind: "operand", simpler: ["long", formulaValues] },
  elements: { kind: "shape and type", simpler: ["long", mergeSides], setting: shapes.elements },
  threshold: { kind: "shape and type", simpler: ["long", bisectSides] },

  constantValue: {
    kind: "operand",
    simpler: ["values", plainValues],
    setting: operands.constantValue,
    varied: otherValues,
  },
  negatives: { kind: "operand", setting: operands.negatives },
  zeros: { kind: "operand", setting: operands.zeros },
  fractions: { kind: "operand", setting: operands.fractions },

  defaults: { kind: "attribute", varied: spelledDefaults },
  throughout: { kind: "attribute", varied: choicesThroughout },
  draws: { kind: "attribute", varied: redrawnNodes },
  secondReaders: { kind: "wiring", varied: wiring.secondReaders },
  successors: { kind: "wiring", varied: wiring.successors },
  siblings: { kind: "siblings", varied: siblings },

  bystanders: { kind: "wiring", simpler: ["bystanders", standIns], varied: wiring.nodesBetween },
  ...FORM_EDITS,
};

export const SETTINGS: ReadonlyMap<string, Setting> = new Map(
  Object.entries(EDITS).flatMap(([name, { setting }]) => (setting ? [[name, setting] as const] : [])),
);

/** A setting at a spot. With a value, it is an edit. */
export interface Knob extends Spot {
  readonly edit: string;
}

/** Whether the case is as the edit would make it. Nothing if it has no such spot. */
export function isSetTo(specimen: Specimen, knob: Knob, value: string): boolean | undefined {
  const setting = SETTINGS.get(knob.edit);
  const own = specimen.graph.nodes[knob.node ?? 0] && setting?.valueAt(specimen, knob);
  return own === undefined ? undefined : (setting!.has?.(specimen, knob, value) ?? own === value);
}

/** Ways to make one edit. More than a few are seldom valid, and each costs a compilation. */
const WAYS = { proposed: 24, kept: 2 };

/** The valid cases that an edit makes of this one. */
export function* edited(specimen: Specimen, knob: Knob, value: string): Generator<Specimen> {
  if (isSetTo(specimen, knob, value) !== false) return;
  let [proposed, kept] = [0, 0];
  for (const proposal of SETTINGS.get(knob.edit)!.set(specimen, knob, value)) {
    const candidate = affordableCandidateOf(specimen, proposal);
    if (candidate && isSetTo(candidate, knob, value)) {
      yield candidate;
      kept++;
    }
    if (++proposed === WAYS.proposed || kept === WAYS.kept) return;
  }
}

type Turnable = Knob & { readonly from: string; readonly to: string[] };

const knobsFor = (specimen: Specimen, edit: string, setting: Setting): Turnable[] =>
  setting.spots(specimen).flatMap((spot) => {
    const [knob, from] = [{ edit, ...spot }, setting.valueAt(specimen, spot)];
    const to = from === undefined ? [] : setting.values(specimen, spot);
    const others = to.filter((value) => !isSetTo(specimen, knob, value));
    return others.length > 0 ? [{ ...knob, from: from!, to: others }] : [];
  });

/** Each setting at each of its spots, with the value that it has there and those that it could have. */
export const knobsOf = (specimen: Specimen): Turnable[] =>
  [...SETTINGS].flatMap(([edit, setting]) => knobsFor(specimen, edit, setting));

/** The edits of one row that make a neighbour. To take a thing away is the shrinker's job, so those are left out. */
export function movesOf(specimen: Specimen, edit: string): Move[] {
  const { kind, setting, varied } = EDITS[edit];
  const isFree = (knob: Knob): boolean =>
    kind !== "shape and type" || setting!.selects === true || !isRigid(specimen, knob);
  const turned = (setting ? knobsFor(specimen, edit, setting).filter(isFree) : []).flatMap((knob) =>
    knob.to.flatMap((value): Move[] => (value === "gone" ? [] : [() => setting!.set(specimen, knob, value)])),
  );
  return [...turned, ...(varied?.(specimen) ?? [])];
}
