// The ways in which exporters write one and the same graph. Each is put on here, and has a setting that takes it off.
import { typeNameOf } from "../graph/domain.js";
import { freshName, namesOf, renamed, withSubgraphs } from "../graph/edit.js";
import {
  allGraphs,
  annotationsOf,
  defaultsOf,
  everywhere,
  innerValuesOf,
  inSubgraphs,
  isIr3,
  sharesNodeNames,
  usesExternalData,
  withoutAnnotations,
  withoutNodeNames,
} from "../graph/form.js";
import {
  allNodes,
  type Dim,
  type Graph,
  isSymbol,
  MINUS_ONE,
  type Node,
  type Port,
  portOf,
  readsOf,
  storedBy,
} from "../graph/graph.js";
import { signatureOf } from "../graph/signature.js";
import type { Rng } from "../tensor/rng.js";
import { numbersOf, type Tensor } from "../tensor/tensor.js";
import { ofCase, type Setting } from "./setting.js";
import { tidyNames } from "./structure.js";

const LONGEST_LITERAL = 8;

/** A form that a graph has or lacks, and that `without` takes off. */
export const ofGraph = (about: string, isThere: (graph: Graph) => boolean, without: (graph: Graph) => Graph): Setting =>
  ofCase(
    about,
    ({ graph }) => isThere(graph),
    (specimen) => [{ ...specimen, graph: without(specimen.graph) }],
  );

type Naming = (type: string, number: number) => string | undefined;

/** As PyTorch's old exporter, its later one and onnxscript name nodes. */
export const NAMINGS: readonly Naming[] = [
  (type, number) => `${type}_${number}`,
  (type, number) => `/layers.${number}/${type}`,
  (type, number) => `node_${type}_${number}`,
];

export function withNodeNames(graph: Graph, naming: Naming): Graph {
  let count = 0;
  return everywhere(graph, (own) => ({
    ...own,
    sharedNodeName: undefined,
    nodes: own.nodes.map((node) => ({ ...node, name: naming(typeNameOf(node.op), count++) })),
  }));
}

/** Those of some operators, as a tool that names only what it adds would leave them. */
export function withSomeNodeNames(graph: Graph, rng: Rng): Graph {
  const [naming, types] = [rng.pick(NAMINGS), [...new Set(allNodes(graph).map(({ op }) => typeNameOf(op)))]];
  const named = rng.shuffled(types).slice(rng.between(1, types.length - 1));
  const isNamed = (type: string, number: number): boolean => (types.length > 1 ? named.includes(type) : number % 2 > 0);
  return withNodeNames(graph, (type, number) => (isNamed(type, number) ? naming(type, number) : undefined));
}

export const withSharedNodeName = (graph: Graph): Graph => ({ ...withoutNodeNames(graph), sharedNodeName: "n0" });

function namingOf(graph: Graph): string {
  if (sharesNodeNames(graph)) return "of one name";
  const nodes = allNodes(graph).filter(({ within }) => !within?.length);
  const named = graph.sharedNodeName ? nodes : nodes.filter(({ name }) => name);
  return named.length === 0 ? "unnamed" : named.length === nodes.length ? "named" : "partly named";
}

export const nodeNames: Setting = {
  about: "the set of nodes",
  spots: () => [{}],
  valueAt: ({ graph }) => namingOf(graph),
  values: () => ["unnamed", "named"],
  set: (specimen, _, value) => [
    {
      ...specimen,
      graph: value === "named" ? withNodeNames(specimen.graph, NAMINGS[0]) : withoutNodeNames(specimen.graph),
    },
  ],
};

const isNumeric = (name: string): boolean => /^\d+$/.test(name);

/** Numbers from `first` on for all values but the inputs and outputs, which keep their names for those who call it. */
export function withNumericNames(graph: Graph, first: number): Graph {
  const ports = new Set([...graph.inputs, ...graph.outputs].map(({ name }) => name));
  const numbers = new Map<string, string>();
  let next = first;
  for (const name of namesOf(graph)) {
    while (ports.has(String(next))) next++;
    if (!ports.has(name)) numbers.set(name, String(next++));
  }
  return renamed(graph, (name) => numbers.get(name) ?? name);
}

export const numericNames = ofCase(
  "each name that is a number",
  ({ graph }) => [...namesOf(graph)].some(isNumeric),
  (specimen) => [tidyNames(specimen)],
);

/** With `value_info` for the values that `isWanted` picks. Their types are filled in when the graph is declared anew. */
export const withAnnotations = (graph: Graph, isWanted: (name: string, own: Graph) => boolean): Graph =>
  everywhere(graph, (own) => {
    const names = [...own.constants.keys(), ...innerValuesOf(own)].filter(
      (name) => !own.outputs.some((port) => port.name === name) && isWanted(name, own),
    );
    return { ...own, annotations: names.map((name): Port => ({ name, dtype: "float32", shape: [] })) };
  });

export const valueInfo = ofGraph(
  "each value_info",
  (graph) => allGraphs(graph).some((own) => annotationsOf(own).length > 0),
  withoutAnnotations,
);

const mapDims = (ports: readonly Port[], change: (dim: Dim, port: Port, axis: number) => Dim): Port[] =>
  ports.map((port) => (port.shape ? { ...port, shape: port.shape.map((dim, axis) => change(dim, port, axis)) } : port));

function withDims(graph: Graph, change: Parameters<typeof mapDims>[1]): Graph {
  const [inputs, outputs] = [mapDims(graph.inputs, change), mapDims(graph.outputs, change)];
  return { ...graph, inputs, outputs, annotations: graph.annotations && mapDims(graph.annotations, change) };
}

export const withUnnamedSides = (graph: Graph): Graph =>
  everywhere(graph, (own) => withDims(own, (dim) => (isSymbol(dim) ? "" : dim)));

const hasDim = (ports: readonly Port[], dim: Dim): boolean => ports.some(({ shape }) => shape?.includes(dim));

export const minusOne = ofGraph(
  "each -1 for an unknown size",
  (graph) => allGraphs(graph).some((own) => hasDim([...own.inputs, ...own.outputs, ...annotationsOf(own)], MINUS_ONE)),
  (graph) => everywhere(graph, (own) => withDims(own, (dim) => (dim === MINUS_ONE ? "" : dim))),
);

export const unnamedSides = ofGraph(
  "each unknown size that has no name",
  ({ inputs }) => hasDim(inputs, ""),
  (graph) => ({
    ...graph,
    inputs: mapDims(graph.inputs, (dim, { name }, axis) => (dim === "" ? `${name}_${axis}` : dim)),
  }),
);

/** Each stands just before its first reader, where exporters put it. */
export const withConstantNodes = (graph: Graph, isWanted: (tensor: Tensor) => boolean): Graph =>
  everywhere(graph, (own) => {
    const { dtypes } = signatureOf("Constant", own.opset)?.outputs[0] ?? {};
    const waiting = new Map([...own.constants].filter(([, value]) => dtypes?.includes(value.dtype) && isWanted(value)));
    const placed = new Set<string>();
    const nodesFor = (names: readonly string[]): Node[] =>
      names
        .filter((name) => waiting.has(name) && placed.size < placed.add(name).size)
        .map((name) => ({ op: "Constant", inputs: [], outputs: [name], attrs: { value: waiting.get(name)! } }));
    const nodes = own.nodes.flatMap((node) => [
      ...nodesFor(readsOf(node)).map((fresh) => ({ ...fresh, within: node.within })),
      node,
    ]);
    return { ...own, nodes, constants: new Map([...own.constants].filter(([name]) => !placed.has(name))) };
  });

function withInitializers(graph: Graph): Graph {
  const stored = graph.nodes.flatMap((node) => (storedBy(node) ? [[node.outputs[0], storedBy(node)!] as const] : []));
  return {
    ...graph,
    nodes: graph.nodes.filter((node) => !storedBy(node)),
    constants: new Map([...graph.constants, ...stored]),
  };
}

export const constantNodes = ofGraph(
  "each Constant node that could be an initializer",
  (graph) => allNodes(graph).some(storedBy),
  (graph) => everywhere(graph, withInitializers),
);

const withNodes = (graph: Graph, change: (node: Node) => Node): Graph =>
  everywhere(graph, (own) => ({ ...own, nodes: own.nodes.map(change) }));

/** Constant nodes of scalars and short lists give them as plain numbers, as onnxscript writes them. */
export const withLiterals = (graph: Graph): Graph =>
  withNodes(graph, (node) => {
    const tensor = storedBy(node);
    const type = tensor?.dtype === "int64" ? "int" : tensor?.dtype === "float32" && "float";
    if (!tensor || !type || tensor.shape.length > 1 || tensor.data.length > LONGEST_LITERAL) return node;
    const [name, numbers] = [`value_${type}${tensor.shape.length > 0 ? "s" : ""}`, [...numbersOf(tensor)]];
    const isExact = numbers.every(type === "int" ? Number.isSafeInteger : Number.isFinite);
    return isExact && signatureOf("Constant", graph.opset)?.attrs.has(name)
      ? { ...node, attrs: { [name]: tensor.shape.length > 0 ? numbers : numbers[0] } }
      : node;
  });

const isLiteral = (node: Node): boolean => !node.attrs.value && storedBy(node) !== undefined;

export const literals = ofGraph(
  "each Constant node that has plain numbers",
  (graph) => allNodes(graph).some(isLiteral),
  (graph) => withNodes(graph, (node) => (isLiteral(node) ? { ...node, attrs: { value: storedBy(node)! } } : node)),
);

/** Old files list them all, and later ones those that a caller may override. */
export function withListedInitializers(graph: Graph, isWanted: (name: string) => boolean): Graph {
  const old: Graph = { ...graph, listsInitializers: true };
  const listed = [...graph.constants].filter(([name]) => isWanted(name));
  return graph.opset < 9 && isIr3(old)
    ? old
    : { ...graph, defaults: listed.map(([name, value]) => portOf(name, value)) };
}

export const initializerInputs = ofGraph(
  "each input that is an initializer",
  (graph) => defaultsOf(graph).length > 0,
  (graph) => ({ ...graph, defaults: undefined, listsInitializers: undefined }),
);

export const withInitializerOutput = (graph: Graph, name: string): Graph =>
  graph.outputs.some((port) => port.name === name)
    ? graph
    : { ...graph, outputs: [...graph.outputs, portOf(name, graph.constants.get(name)!)] };

export const initializerOutputs = ofGraph(
  "each output that is an initializer",
  ({ outputs, constants }) => outputs.some(({ name }) => constants.has(name)),
  (graph) => ({ ...graph, outputs: graph.outputs.filter(({ name }) => !graph.constants.has(name)) }),
);

export const withExternalData = (graph: Graph): Graph => ({ ...graph, hasExternalData: true });

export const externalData = ofGraph("the external data", usesExternalData, (graph) => ({
  ...graph,
  hasExternalData: undefined,
}));

/** The names that a graph defines itself, and not in a subgraph. */
const ownNamesOf = ({ inputs, constants, nodes }: Graph): string[] => [
  ...inputs.map(({ name }) => name),
  ...constants.keys(),
  ...nodes.flatMap(({ outputs }) => outputs.filter(Boolean)),
];

/** The subgraphs of a graph's nodes call their values alike, as when each was exported by itself. */
export function withReusedNames(graph: Graph): Graph {
  const taken = namesOf(graph);
  const shared: string[] = [];
  const nameAt = (at: number): string => (shared[at] ??= freshName("v", taken));
  const sharing = (inner: Graph): Graph => {
    const names = [...namesOf(inner)];
    return renamed(inner, (name) => (names.includes(name) ? nameAt(names.indexOf(name)) : name));
  };
  return { ...graph, nodes: graph.nodes.map((node) => withSubgraphs(node, sharing)) };
}

export function withDistinctNames(graph: Graph): Graph {
  const taken = namesOf(graph);
  return inSubgraphs(graph, (inner) => {
    const names = new Map(ownNamesOf(inner).map((name) => [name, freshName("t", taken)]));
    return renamed(inner, (name) => names.get(name) ?? name);
  });
}

export const reusedNames = ofGraph(
  "each name that two subgraphs share",
  (graph) => allGraphs(graph).flatMap(ownNamesOf).length > namesOf(graph).size,
  withDistinctNames,
);
