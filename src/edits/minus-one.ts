// ONNX's shape inference takes -1 for a size, and computes with it. A file that writes it for an unknown size passes
// the checker only where that size is handed on as it is, so no other graph gets this form.
import { type Graph, hasSubgraphs, MINUS_ONE, type Node, type Port } from "../graph/graph.js";
import { signatureOf } from "../graph/signature.js";
import { parameterName } from "../ops/kin.js";
import { analyze } from "../oracles/envelopes.js";
import type { Recipe } from "../oracles/recipe.js";
import { InputError } from "../tensor/input-error.js";
import { resized } from "../tensor/resized.js";
import { sizeOf } from "../tensor/shape.js";
import type { Tensors, TensorType } from "../tensor/tensor.js";

const MOST_ELEMENTS = 2 ** 16;
/** No sum or multiple of a size changes in the same way. */
const stretched = (size: number): number => 2 * size + 5;

/** These may take an unknown side away. */
const CONSUMING = /^(Reduce|Arg|Global|Shape$|Size$|Gather$|MatMul$|Gemm$)/;
/** These compare sizes with their parameters, or round them. */
const MEASURING = /^(Slice|Split|TopK|Resize|CenterCropPad|Einsum|Attention|STFT|DFT|Col2Im)/;

type Types = ReadonlyMap<string, TensorType>;

function typesUnder(graph: Graph, inputs: Tensors): Types | undefined {
  try {
    const { envelopes, gaps } = analyze(graph, inputs);
    return gaps.length === 0 ? envelopes : undefined;
  } catch (error) {
    if (error instanceof InputError) return undefined;
    throw error;
  }
}

/** With -1 for each open side of an input, and wherever that side comes out again. Nothing if the checker would mind. */
export function withMinusOne(graph: Graph, inputs: Tensors): Graph | undefined {
  const shapes = graph.inputs.map(({ name, shape }) =>
    inputs.get(name)!.shape.map((size, axis) => (typeof shape?.[axis] === "string" ? stretched(size) : size)),
  );
  if (graph.nodes.some(hasSubgraphs) || shapes.some((shape) => sizeOf(shape) > MOST_ELEMENTS)) return undefined;
  const longer = new Map(graph.inputs.map(({ name }, at) => [name, resized(inputs.get(name)!, shapes[at])]));
  const [before, after] = [typesUnder(graph, inputs), typesUnder(graph, longer)];
  if (!before || !after) return undefined;
  const sidesOf = (name: string): ("fixed" | "handed on" | "computed")[] =>
    (before.get(name)?.shape ?? []).map((size, axis) => {
      const other = after.get(name)!.shape[axis];
      return other === size ? "fixed" : other === stretched(size) ? "handed on" : "computed";
    });
  const countIn = (name: string, kind: string): number => sidesOf(name).filter((own) => own === kind).length;
  function isHarmless(node: Node): boolean {
    const { op, inputs: operands, outputs } = node;
    const open = Math.max(0, ...operands.map((name) => countIn(name, "handed on")));
    // Of a shape that is computed, the checker knows nothing.
    const isOpaque = (name: string, at: number): boolean =>
      parameterName(node, at, graph.opset) === "shape" &&
      graph.nodes.some((own) => own.op !== "Constant" && own.outputs.includes(name));
    if (open === 0 || (op === "Reshape" && operands.some(isOpaque))) return true;
    const isBatch = (name: string, at: number): boolean =>
      sidesOf(name).every((side, axis) => side === "fixed" || at + axis === 0);
    if (signatureOf(op, graph.opset)?.attrs.has("kernel_shape") && !operands.every(isBatch)) return false;
    const fits = (name: string): boolean =>
      countIn(name, "computed") === 0 && (CONSUMING.test(op) || countIn(name, "handed on") >= open);
    return !MEASURING.test(op) && outputs.filter(Boolean).every(fits);
  }
  if (!graph.nodes.every(isHarmless)) return undefined;
  const declared = (port: Port): Port => {
    const sides = sidesOf(port.name);
    const shape = port.shape?.map((dim, axis) =>
      sides[axis] === "handed on" ? MINUS_ONE : sides[axis] === "computed" || typeof dim === "string" ? "" : dim,
    );
    return shape ? { ...port, shape } : port;
  };
  const [ports, outputs] = [graph.inputs.map(declared), graph.outputs.map(declared)];
  return { ...graph, inputs: ports, outputs, annotations: graph.annotations?.map(declared) };
}

export function inMinusOne(recipe: Recipe): Recipe[] {
  const graph = withMinusOne(recipe.graph, recipe.inputs);
  return graph ? [{ ...recipe, graph }] : [];
}

export const hasMinusOne = ({ inputs, outputs, annotations = [] }: Graph): boolean =>
  [...inputs, ...outputs, ...annotations].some(({ shape }) => shape?.includes(MINUS_ONE));
