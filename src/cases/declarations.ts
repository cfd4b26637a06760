// Editing a model outdates the shapes that it declares. An optimizer may trust them, so they are mended first.
import { elementTypesOf } from "../graph/element-types.js";
import { withoutAnnotations } from "../graph/form.js";
import { fitsPort, type Graph, isSymbol, type Port } from "../graph/graph.js";
import { nameText, portText } from "../graph/text.js";
import type { Note } from "../onnx/decode.js";
import { outline } from "../oracles/outline.js";
import { type Tensors, type TensorType, typeText } from "../tensor/tensor.js";

type Types = ReadonlyMap<string, TensorType>;

/** The ports whose declared shape is not their value's. A symbol stands for one size throughout. */
function outdated(ports: readonly Port[], types: Types): Port[] {
  const sizes = new Map<string, number>();
  return ports.filter((port) => {
    const type = types.get(port.name);
    if (!type || type.dtype !== port.dtype) return false;
    const clashes = (dim: number | string, axis: number): boolean => {
      if (!isSymbol(dim)) return false;
      if (!sizes.has(dim)) sizes.set(dim, type.shape[axis]);
      return sizes.get(dim) !== type.shape[axis];
    };
    return !fitsPort(port, type) || (port.shape?.some(clashes) ?? false);
  });
}

/** The graph, declaring nothing that is false on any of the data sets. */
export function withTrueDeclarations(graph: Graph, dataSets: readonly Tensors[], onMend?: Note): Graph {
  const outlines = dataSets.map((inputs) => outline(graph, inputs).types);
  const wrong = new Map<Port, TensorType>();
  for (const types of outlines) {
    for (const port of outdated([...graph.inputs, ...graph.outputs, ...(graph.annotations ?? [])], types))
      if (!graph.inputs.includes(port)) wrong.set(port, types.get(port.name)!);
  }
  const untyped = graph.outputs.filter(({ verbatimType }) => verbatimType);
  if (wrong.size + untyped.length === 0) return graph;

  if (untyped.length > 0)
    onMend?.(`it declares no type for the output ${untyped.map(({ name }) => nameText(name)).join(", ")}`);
  for (const [port, type] of [...wrong].slice(0, 1)) {
    const more = wrong.size > 1 ? `, and ${wrong.size - 1} more of its shapes are outdated` : "";
    onMend?.(`it declares ${portText(port)}, but computes ${typeText(type)}${more}`);
  }
  const dtypes = elementTypesOf(graph);
  const outputs = graph.outputs.map((port): Port => {
    if (!wrong.has(port) && !port.verbatimType) return port;
    const [first, ...others] = outlines.map((types) => types.get(port.name));
    const dtype = first?.dtype ?? dtypes.get(port.name);
    const hasOneRank = others.every((type) => type?.shape.length === first?.shape.length);
    const shape = first?.shape.map((dim, axis) => (others.every((type) => type?.shape[axis] === dim) ? dim : ""));
    return dtype ? { name: port.name, dtype, shape: hasOneRank ? shape : undefined } : port;
  });
  // Behind a gap there may be more that are outdated.
  return { ...(wrong.size > 0 ? withoutAnnotations(graph) : graph), outputs };
}
