// Confirmed fusion bugs of ONNX Runtime, each as a few nodes that turn a hidden state into another of its shape.
import { namesOf } from "../../dist/graph/edit.js";
import { tensorOf } from "../../dist/tensor/tensor.js";

const floats = (shape, value) => tensorOf("float32", shape, Array(shape[0] ?? 1).fill(value));
const list = (...values) => tensorOf("int64", [values.length], values);

/** By the pass at fault. `op` adds a node, whose operands are names or constants. */
export const SPLICES = {
  // findings/confirmed/ort-wrong-result-skiplayernormfusion-37c7dc: the fused kernel ignores the axis.
  SkipLayerNormFusion: {
    nodes: 2,
    build: (op, x, width) =>
      op("LayerNormalization", [op("Add", [x, op("Tanh", [x])]), floats([width], 0.5)], { axis: 1 }),
  },
  // ort-wrong-result-layernormfusion-b4eb4d: the mean minus x is taken for x minus the mean.
  LayerNormFusion: {
    nodes: 9,
    build(op, x, width) {
      const centered = op("Sub", [op("ReduceMean", [x], { axes: [-1] }), x]);
      const variance = op("ReduceMean", [op("Pow", [centered, floats([], 2)])], { axes: [-1] });
      const normalized = op("Div", [centered, op("Sqrt", [op("Add", [variance, floats([], 1e-5)])])]);
      return op("Add", [op("Mul", [normalized, floats([width], -0.5)]), floats([width], 0.1)]);
    },
  },
  // ort-wrong-result-pad-fusion-0d8147: padding with zeros becomes padding that never wins. Few elements change.
  Pad_Fusion: {
    nodes: 2,
    build: (op, x) => op("MaxPool", [op("Pad", [x, list(0, 0, 1, 0, 0, 0)])], { kernel_shape: [2] }),
  },
};

/** `graph` with a splice between the value `name`, of this shape, and its readers. */
export function spliced(graph, name, shape, { build }) {
  const [constants, added] = [new Map(graph.constants), []];
  const fresh = () => `splice_${constants.size}_${added.length}`;
  if (namesOf(graph).has(fresh())) throw new Error("the model has a splice already");
  function op(type, operands, attrs = {}) {
    const inputs = operands.map((operand) => {
      if (typeof operand === "string") return operand;
      const constant = fresh();
      constants.set(constant, operand);
      return constant;
    });
    const output = `${fresh()}_${type}`;
    added.push({ op: type, inputs, outputs: [output], attrs });
    return output;
  }
  // The fusions want to know the shape.
  const result = build(op, op("Reshape", [name, list(...shape)]), shape.at(-1));
  const nodes = graph.nodes.flatMap((node) =>
    node.outputs.includes(name)
      ? [node, ...added]
      : [{ ...node, inputs: node.inputs.map((input) => (input === name ? result : input)) }],
  );
  return { ...graph, nodes, constants };
}
