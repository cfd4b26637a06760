import type { Case, Graph } from "../graph/graph.js";
import { sameType, type Tensors } from "../tensor/tensor.js";
import { witnessOf } from "./compare.js";
import { boundsOf, judge } from "./judge.js";
import { intermediatesOf, piecesOf } from "./pieces.js";
import type { Runner } from "./runner.js";
import { isFinding, type Judgement } from "./verdict.js";

/** A model of this many nodes whose outputs are less tight than this is judged piece by piece as well. */
const DEEP = { nodes: 12, tight: 0.9 };

export interface Examination extends Judgement {
  /** The case that the faults speak of: the given one, or the piece of it that fails. */
  readonly subject: Case;
  /** When it was judged piece by piece: the share of nodes of which at least half the elements were tight. */
  readonly tightNodes?: number;
  readonly pieces?: number;
}

/** Judges a case of any depth. */
export async function examine(subject: Case, runner: Runner): Promise<Examination> {
  const whole = { ...(await judge(subject, runner)), subject };
  const graphs = [subject.model, subject.equivalent].filter((graph) => graph !== undefined);
  const isDeep = whole.tight < DEEP.tight && graphs.some(({ nodes }) => nodes.length >= DEEP.nodes);
  if (!isDeep || whole.models === 0 || whole.faults.length > 0) return whole;

  let [models, pieces, tightNodes] = [whole.models, 0, 0];
  for (const graph of graphs) {
    const values = await intermediatesOf(graph, subject.inputs, runner);
    models++;
    for (const piece of values ? piecesOf(graph, values) : []) {
      const { verdict, faults, models: compiled } = await judge(piece.subject, runner);
      models += compiled;
      pieces++;
      if (isFinding(verdict)) return { ...whole, verdict, faults, models, pieces, subject: piece.subject };
      if (faults.length === 0 && compiled > 0) tightNodes += piece.tightNodes;
    }
  }
  const verdict = whole.verdict === "inconclusive" && tightNodes > 0 ? "ok" : whole.verdict;
  return {
    ...whole,
    verdict,
    models,
    pieces,
    tightNodes: tightNodes / graphs.reduce((sum, { nodes }) => sum + nodes.length, 0),
  };
}

/** Whether stored answers lie inside our envelopes, whatever a backend does. */
export function expectation(graph: Graph, inputs: Tensors, answers: Tensors): "inside" | "outside" | null {
  if (answers.size === 0) return null;
  const { envelopes } = boundsOf(graph, inputs);
  const bounded = [...answers].filter(([name]) => envelopes.has(name));
  const outside = bounded.some(
    ([name, answer]) => !sameType(answer, envelopes.get(name)!) || witnessOf(name, answer, envelopes.get(name)!),
  );
  return outside ? "outside" : bounded.length === answers.size ? "inside" : null;
}
