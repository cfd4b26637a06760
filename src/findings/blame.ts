// The stage of triage that says whose fault a failure is. Each sentence rests on a run of the finding's own case.
import { onlyNode } from "../edits/cut-out.js";
import { optionsText } from "../executor/options.js";
import { type Case, opsOf } from "../graph/graph.js";
import { nodeLabel } from "../graph/text.js";
import { localize } from "../oracles/blame.js";
import { type Fault, isFinding, type Verdict } from "../oracles/verdict.js";
import { sameType } from "../tensor/tensor.js";
import { stageOf } from "./evidence.js";
import type { Cause, Facts } from "./finding.js";
import { wordsOf } from "./id.js";
import type { Investigation } from "./investigation.js";
import { type Lossiness, lossinessText } from "./lossy.js";
import { thresholdsOf, thresholdText } from "./threshold.js";

export type Blame = Facts["blame"];

function historyText({ inputs, earlier = [] }: Case): string | false {
  const hasOtherSizes = earlier.some((set) => [...set].some(([name, tensor]) => !sameType(tensor, inputs.get(name)!)));
  return (
    earlier.length > 0 && `It needs an earlier run${hasOtherSizes ? " at other sizes" : ""} of the same compiled model.`
  );
}

/** The passes whose removal cures it, or else at least changes it. */
async function passesBehind(investigation: Investigation): Promise<[passes: string[], text: string]> {
  const { subject } = investigation.failure;
  const changing = await investigation.passesOf(subject);
  const cures = async (disable: string[]): Promise<boolean> =>
    !(await investigation.result(subject, { disable })).fault;
  if (changing.length === 0) return [[], "No pass that can be switched off cures it."];
  const curing = (await cures(changing)) ? changing : await investigation.passesOf(subject, false);
  return curing === changing || (curing.length > 0 && (await cures(curing)))
    ? [curing, `Switching off ${curing.join(" and ")} cures it.`]
    : [changing, `With ${changing.join(" and ")} switched off, it fails in another way.`];
}

function unoptimizedText({ config, place }: Fault, isKernel: boolean): string {
  const start = `It fails with optimizations off (${config})`;
  if (place?.stage === "optimize" || place?.stage === "codegen") return `${start}, in a step that always runs.`;
  return `${start}, ${isKernel ? "so the kernel or the importer is wrong" : "though no node was seen to fail by itself"}.`;
}

function optimizedText(
  config: string,
  passes: readonly string[],
  unoptimized: Verdict | undefined,
  configs: readonly string[],
): string {
  if (unoptimized) return `It fails when optimized (${config}), and with optimizations off it gives ${unoptimized}.`;
  if (passes.length > 0) return `It fails only when optimized (${config}).`;
  return configs.slice(0, -1).includes(config)
    ? `The first configuration that fails is ${config}.`
    : `It fails only in the configuration ${config}.`;
}

export async function blameOf(investigation: Investigation, isShrunk: boolean, lossiness?: Lossiness): Promise<Blame> {
  const { backend, optimizedOnly, failure } = investigation;
  const [{ subject, fault, options }, { greeting }] = [failure, backend];
  const { config, place } = fault;
  const location = await localize(subject, fault, backend, { options, compareKernels: greeting.comparesKernels });
  const { nodes } = subject.model;
  const node = location?.node ?? (nodes.length === 1 ? nodes[0] : undefined);
  const alone = !optimizedOnly && nodes.length > 1 && location && onlyNode(subject, location.node);
  const isKernel = !optimizedOnly && (nodes.length === 1 || Boolean(alone && (await investigation.shown(alone))));
  const [passes, passesText] = optimizedOnly ? await passesBehind(investigation) : [[], ""];
  const plain =
    optimizedOnly && !failure.byTolerance && (await investigation.result(subject, { config: greeting.configs[0] }));
  const unoptimized = (plain && plain.fault && isFinding(plain.fault.verdict) && plain.fault.verdict) || undefined;
  const where = optimizedOnly
    ? `${optimizedText(config, passes, unoptimized, greeting.configs)} ${passesText}`
    : unoptimizedText(fault, isKernel);
  const lossyPass =
    fault.verdict === "wrong-result" && passes.find((pass) => Object.hasOwn(greeting.lossyPasses, pass));
  const thresholds = isShrunk && investigation.attempts === 1 ? await thresholdsOf(investigation) : [];
  const hasOptions = Object.keys(options).length > 0;
  const sentences = [
    lossiness
      ? lossinessText(lossiness)
      : lossyPass && `${lossyPass} is lossy by design. ${greeting.lossyPasses[lossyPass]}`,
    where,
    place?.pass !== undefined && `The failure comes in ${place.pass}.`,
    ...thresholds.map(thresholdText),
    hasOptions && `It ${isShrunk ? "needs" : "ran with"} ${optionsText(options)}.`,
    historyText(subject),
    location &&
      (location.hiddenByExposure
        ? `Exposing the intermediate values as outputs prevents the fault, so it lies in how the nodes up to ${nodeLabel(location.node)} are compiled together.`
        : `The first wrong value comes from ${[location.node, ...location.unseen].map(nodeLabel).join(" or ")}.`),
    location?.kernel,
  ];
  return {
    kind: passes.length > 0 ? "pass" : optimizedOnly || location?.hiddenByExposure ? "configuration" : "kernel",
    stage: stageOf(investigation, passes, place),
    config,
    passes,
    options: hasOptions ? options : undefined,
    unoptimized,
    byDesign: lossiness?.cure,
    node: node && { op: node.op, output: node.outputs[0] },
    thresholds: thresholds.length > 0 ? thresholds : undefined,
    hiddenByExposure: location?.hiddenByExposure,
    kernel: location?.kernel,
    text: sentences.filter(Boolean).join(" "),
  };
}

/** For a failure that can't be asked anything. */
export const untestedBlame = ({ optimizedOnly, failure: { fault, options } }: Investigation, text: string): Blame => ({
  kind: optimizedOnly ? "configuration" : "kernel",
  config: fault.config,
  passes: [],
  options: Object.keys(options).length > 0 ? options : undefined,
  text,
});

/** What a finding is named after. */
export function causeOf({ backend, symptom, failure }: Investigation, blame: Blame, isShrunk: boolean): Cause {
  const { verdict, gist: message, frames } = symptom;
  const [pass] = blame.passes as readonly (string | undefined)[];
  const needed = blame.byDesign ?? (isShrunk && !pass ? blame.options : undefined);
  const options = needed && optionsText(needed).split(", ").sort();
  if (blame.byDesign) return { label: ["lossy", ...Object.keys(blame.byDesign)], message, options };
  const words = verdict === "error" ? wordsOf(message, backend.greeting.name) : [];
  if (words.length > 0) return { label: pass ? [pass] : words, message, pass, frames, options };
  const isOneNode = blame.node && !pass && !blame.hiddenByExposure;
  const ops = isOneNode ? [blame.node!.op] : isShrunk ? opsOf(failure.subject.model) : undefined;
  const label = [...(blame.thresholds ? ["large"] : []), ...(pass ? [pass] : (ops ?? ["unshrunk"]))];
  return { label, message, pass, ops, frames, options };
}
