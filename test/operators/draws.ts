// Single nodes, as the generator draws them.
import { Drawing, type FedGraph } from "../../src/generators/graph.js";
import { drawNode } from "../../src/generators/grow.js";
import { Sketch } from "../../src/generators/sketch.js";
import { EVERYTHING, type Support, traitKeys } from "../../src/generators/space.js";
import { MICROSOFT } from "../../src/graph/domain.js";
import { inputsOf, type Node } from "../../src/graph/graph.js";
import { signatureOf } from "../../src/graph/signature.js";
import { Rng } from "../../src/tensor/rng.js";

/** `OPERATOR_DEPTH=30` tries thirty times as many nodes, which is worth doing after a change to a rule. */
const DEPTH = Number(process.env.OPERATOR_DEPTH ?? 1);

/** A sequence comes with the nodes that make it and take it apart. */
export const nodeOf = ({ graph }: FedGraph, op: string) => graph.nodes.findLast((node) => node.op === op);

export const operandsOf = ({ graph, inputs }: FedGraph, node: Node) =>
  node.inputs.map((name) => inputs.get(name) ?? graph.constants.get(name));

/** Nodes with the generator's edge cases. Each trait, such as a value of an attribute, shows in a few of them. */
export function variedNodes(op: string, support: Support): FedGraph[] {
  const seen = new Map<string, number>();
  const chosen: FedGraph[] = [];
  // Few seeds draw the opset of an operator that has only just come.
  for (let seed = 0; seed < (chosen.length < 8 * DEPTH ? 240 : 60) * DEPTH; seed++) {
    const drawing = new Drawing(new Rng(`${op}:${seed}`), { nodes: 1, ops: [op], support });
    const drawn = drawing.addNode(op) && drawing.finish();
    const node = drawn ? nodeOf(drawn, op) : undefined;
    if (!drawn || !node) continue;
    const first = operandsOf(drawn, node)[0];
    const signature = { ...signatureOf(op, drawn.graph.opset)!, since: 0 };
    const traits = [...traitKeys(signature, node, () => true, 0), `${first?.dtype}`];
    if (
      traits.every((trait) => (seen.get(trait) ?? 0) >= (trait.includes("=") ? 4 : 1) * DEPTH) &&
      chosen.length >= 8 * DEPTH
    )
      continue;
    for (const trait of traits) seen.set(trait, (seen.get(trait) ?? 0) + 1);
    chosen.push(drawn);
  }
  return chosen;
}

/** Nodes on ordinary data. None is drawn again for being loose. */
export function plainNodes(op: string): FedGraph[] {
  return Array.from({ length: 12 * DEPTH }, (_, seed) => {
    const rng = new Rng(`${op}:${seed}`);
    const [oldest, newest] = EVERYTHING.opsets;
    const sketch = new Sketch(rng, {
      opset: seed % 2 ? rng.between(oldest, newest) : newest,
      support: { ...EVERYTHING, domains: [MICROSOFT] },
      dtypes: [
        "float32",
        "int32",
        "bool",
        ...(/Quant|QLinear|QGemm|Integer|BitShift/.test(op) ? (["uint8"] as const) : []),
      ],
      features: new Set(),
    });
    const results = drawNode(sketch, op, { dtype: "float32", loose: true, anyResult: true });
    const graph = results && sketch.graph(results);
    return graph ? [{ graph, inputs: inputsOf(graph, sketch.inputs) }] : [];
  }).flat();
}
