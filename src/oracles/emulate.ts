import { type Graph, hasSubgraphs, type Node, readsOf } from "../graph/graph.js";
import { signatureOf } from "../graph/signature.js";
import { Call, NoResult } from "../ops/operator.js";
import { OPERATORS } from "../ops/table.js";
import { type DType, FLOATS, TYPES } from "../tensor/dtype.js";
import { type Envelope, envelopeOf, exactly, middleAt, middleOf, retyped } from "../tensor/envelope.js";
import { InputError } from "../tensor/input-error.js";
import type { Tensors } from "../tensor/tensor.js";
import { analyze, evaluateNode } from "./envelopes.js";

const mayBeWider = (dtype: DType): boolean => FLOATS.includes(dtype);
const widened = (value: Envelope): Envelope => (mayBeWider(value.dtype) ? retyped(value, "float64") : value);

/** The operator's own rule, run in float64, where its allowances all but vanish. */
function unrounded(node: Node, opset: number, values: ReadonlyMap<string, Envelope>, dtype: DType): Envelope[] {
  const lookup = (name: string): Envelope | undefined => values.get(name);
  if (hasSubgraphs(node) || node.op === "BitCast") return evaluateNode(node, opset, lookup, { remember: false });
  const signature = signatureOf(node.op, opset)!;
  const typeAttribute = ["to", "stash_type"].find((name) => signature.attrs.has(name) && mayBeWider(dtype));
  const attrs = typeAttribute ? { ...node.attrs, [typeAttribute]: TYPES.float64.code } : node.attrs;
  const inputs = node.inputs.map((name) => (name ? widened(values.get(name)!) : undefined));
  return [
    OPERATORS.get(node.op)!.evaluate(new Call({ ...node, attrs }, signature, inputs as Envelope[], () => [])),
  ].flat();
}

/**
 * Evaluates a graph to concrete values. The nodes that `rounds` picks store their results in their declared types,
 * and the others keep them wider. A value behind a gap is left out.
 */
export function emulate(
  graph: Graph,
  inputs: Tensors,
  rounds: (node: Node) => boolean = () => true,
): Map<string, Envelope> {
  const types = new Map<string, DType>();
  analyze(graph, inputs, { outputsOnly: true, onResult: (name, { dtype }) => types.set(name, dtype) });
  const values = new Map([...inputs, ...graph.constants].map(([name, tensor]) => [name, envelopeOf(tensor)]));
  for (const node of graph.nodes) {
    if (!types.has(node.outputs[0]) || !readsOf(node).every((name) => values.has(name))) continue;
    try {
      unrounded(node, graph.opset, values, types.get(node.outputs[0])!)
        .slice(0, node.outputs.length)
        .forEach((result, at) => {
          const typed = retyped(result, types.get(node.outputs[at])!);
          const kept = mayBeWider(typed.dtype) && !rounds(node);
          values.set(
            node.outputs[at],
            kept
              ? exactly(
                  typed.dtype,
                  typed.shape,
                  typed.lo.map((lo, i) =>
                    lo === -Infinity && typed.hi[i] === Infinity ? NaN : Number(middleAt(typed, i)),
                  ),
                )
              : envelopeOf(middleOf(typed)),
          );
        });
    } catch (error) {
      if (!(error instanceof NoResult || error instanceof InputError)) throw error;
    }
  }
  return values;
}
