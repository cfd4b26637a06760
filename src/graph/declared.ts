// Ports that fit every data set of a case.
import type { TensorType } from "../tensor/tensor.js";
import { type Case, type Dim, type Graph, isSymbol, type Port, portOf } from "./graph.js";

/** A port for an inner value, whose sizes may be others in an earlier data set. */
export const innerPortOf = ({ earlier }: Case, name: string, type: TensorType): Port =>
  earlier?.length ? { ...portOf(name, type), shape: type.shape.map(() => "") } : portOf(name, type);

/**
 * The graph with its ports and annotations declared as the data sets have them. `typesOf` gives a value's type in each, or nothing.
 * A size that varies gets a symbol, and one symbol stands for the same sizes wherever it is.
 */
export function declaredFor(graph: Graph, typesOf: (name: string) => readonly TensorType[] | undefined): Graph {
  const symbols = new Map<string, string>();
  const taken = new Set([...graph.inputs, ...graph.outputs].flatMap(({ shape }) => shape ?? []));
  function fresh(): string {
    let number = 0;
    while (taken.has(`n${number}`)) number++;
    return (taken.add(`n${number}`), `n${number}`);
  }
  function dimFor(old: Dim | undefined, sizes: readonly number[], isInput: boolean): Dim {
    const key = sizes.join();
    if (typeof old === "string" && (!isSymbol(old) || (symbols.get(old) ?? key) === key))
      return (symbols.set(old, key), old);
    if (sizes.every((size) => size === sizes[0]) && !(isInput && typeof old === "string")) return sizes[0];
    const same = [...symbols].find(([name, other]) => isSymbol(name) && other === key)?.[0];
    const symbol = same ?? (isInput ? fresh() : "");
    return (symbols.set(symbol, key), symbol);
  }
  function portFor(port: Port, isInput: boolean): Port {
    const types = typesOf(port.name);
    if (!types) return port;
    const [{ dtype, shape }] = types;
    if (types.some((type) => type.shape.length !== shape.length)) return { name: port.name, dtype };
    const old = port.shape?.length === shape.length ? port.shape : undefined;
    const dims = shape.map((_, axis) =>
      dimFor(
        old?.[axis],
        types.map((type) => type.shape[axis]),
        isInput,
      ),
    );
    const isSame = port.dtype === dtype && old?.every((dim, axis) => dim === dims[axis]);
    return isSame ? port : { ...portOf(port.name, types[0]), shape: dims };
  }
  const inputs = graph.inputs.map((port) => portFor(port, true));
  const outputs = graph.outputs.map((port) => portFor(port, false));
  const annotations = graph.annotations?.filter(({ name }) => typesOf(name)).map((port) => portFor(port, false));
  return { ...graph, inputs, outputs, ...(annotations && { annotations }) };
}
