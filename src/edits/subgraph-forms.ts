// The ways in which exporters write a subgraph. Each is put on here, and has a setting that takes it off.
import { freshName, namesOf, pruned, redirected, withSubgraphs } from "../graph/edit.js";
import { allGraphs, defaultsOf, everywhere, inSubgraphs } from "../graph/form.js";
import {
  allNodes,
  capturesOf,
  type Graph,
  hasOpenSide,
  hasSubgraphs,
  type Node,
  type Port,
  readsOf,
  subgraphsOf,
} from "../graph/graph.js";
import type { Rng } from "../tensor/rng.js";
import { tensorOf } from "../tensor/tensor.js";
import { plainNode } from "./additions.js";
import { ofGraph, withDistinctNames } from "./file-forms.js";

const innerGraphsOf = (graph: Graph): Graph[] => allNodes(graph).flatMap(subgraphsOf);

const withLoops = (graph: Graph, change: (loop: Node, body: Graph, own: Graph) => Node): Graph =>
  everywhere(graph, (own) => ({
    ...own,
    nodes: own.nodes.map((node) => (node.op === "Loop" ? change(node, node.attrs.body as Graph, own) : node)),
  }));

/** A constant that only subgraphs read moves into each that does. With `holder`, only into that node's. */
export function withInnerInitializers(graph: Graph, holder?: Node): Graph {
  const takes = (node: Node): boolean => hasSubgraphs(node) && (!holder || node === holder);
  const staying = new Set([
    ...graph.nodes.flatMap((node) => (takes(node) ? node.inputs : readsOf(node))),
    ...[...graph.outputs, ...(graph.listsInitializers ? [] : defaultsOf(graph))].map(({ name }) => name),
  ]);
  const constants = new Map(graph.constants);
  const holding = (inner: Graph): Graph => {
    const moved = capturesOf(inner).filter((name) => graph.constants.has(name) && !staying.has(name));
    for (const name of moved) constants.delete(name);
    const own = new Map([...inner.constants, ...moved.map((name) => [name, graph.constants.get(name)!] as const)]);
    return withInnerInitializers({ ...inner, constants: own });
  };
  return { ...graph, nodes: graph.nodes.map((node) => (takes(node) ? withSubgraphs(node, holding) : node)), constants };
}

function withOuterInitializers(given: Graph): Graph {
  const graph = withDistinctNames(given);
  const constants = new Map(allGraphs(graph).flatMap((own) => [...own.constants]));
  return { ...inSubgraphs(graph, (inner) => ({ ...inner, constants: new Map() })), constants };
}

export const innerInitializers = ofGraph(
  "each initializer of a subgraph",
  (graph) => innerGraphsOf(graph).some(({ constants }) => constants.size > 0),
  withOuterInitializers,
);

const isInputOf = ({ inputs }: Graph, name: string): boolean => inputs.some((port) => port.name === name);

/** Without the Identity nodes that only lead from a subgraph's input to its output. */
export const withInputsHandedOn = (graph: Graph): Graph =>
  inSubgraphs(graph, (inner) => {
    let { nodes, outputs } = inner;
    for (const node of inner.nodes) {
      const [[from], [to]] = [node.inputs, node.outputs];
      const isOutput = (name: string): boolean => outputs.some((port) => port.name === name);
      if (node.op !== "Identity" || !isInputOf(inner, from) || !isOutput(to) || isOutput(from)) continue;
      const others = nodes.filter((own) => own.outputs !== node.outputs);
      nodes = redirected(others, new Map([[to, from]]));
      outputs = outputs.map((port) => (port.name === to ? { ...port, name: from } : port));
    }
    return { ...inner, nodes, outputs };
  });

function withIdentities(graph: Graph): Graph {
  const taken = namesOf(graph);
  return inSubgraphs(graph, (inner) => {
    const nodes = [...inner.nodes];
    const outputs = inner.outputs.map((port) => {
      if (!isInputOf(inner, port.name)) return port;
      nodes.push(plainNode("Identity", [port.name], freshName("t", taken)));
      return { ...port, name: nodes.at(-1)!.outputs[0] };
    });
    return { ...inner, nodes, outputs };
  });
}

export const handedOnInputs = ofGraph(
  "each input that a subgraph hands straight on",
  (graph) => innerGraphsOf(graph).some((inner) => inner.outputs.some(({ name }) => isInputOf(inner, name))),
  withIdentities,
);

/** Each Loop carries one more value, unchanged, which its body has read from outside. Its type is yet to be declared. */
export function withCarriedCapture(graph: Graph, rng: Rng): Graph {
  const taken = namesOf(graph);
  return withLoops(graph, (loop, body) => {
    const value = rng.pick(capturesOf(body)) ?? loop.inputs[2];
    if (!value) return loop;
    const [state, next, last] = ["s", "t", "t"].map((letter) => freshName(letter, taken));
    const [port, count] = [{ dtype: "bool", shape: [] } as const, loop.inputs.length - 2];
    const carrying: Graph = {
      ...body,
      inputs: [...body.inputs, { ...port, name: state }],
      nodes: [...redirected(body.nodes, new Map([[value, state]])), plainNode("Identity", [state], next)],
      outputs: body.outputs.toSpliced(count + 1, 0, { ...port, name: next }),
    };
    const [inputs, outputs] = [[...loop.inputs, value], loop.outputs.toSpliced(count, 0, last)];
    return { ...loop, inputs, outputs, attrs: { body: carrying } };
  });
}

const withPorts = (graph: Graph, change: (port: Port) => Port): Graph =>
  inSubgraphs(graph, (inner) => {
    const changed = (port: Port): Port => (port.verbatimType ? port : change(port));
    return { ...inner, inputs: inner.inputs.map(changed), outputs: inner.outputs.map(changed) };
  });

/** With the first so many sides of each subgraph's ports unknown. */
export const withOpenPorts = (graph: Graph, sides: number): Graph =>
  withPorts(graph, (port) => ({
    ...port,
    shape: port.shape?.map((dim, axis) => (axis < sides && typeof dim === "number" ? "" : dim)),
  }));

export const openPorts = ofGraph(
  "each unknown size in a subgraph's ports",
  (graph) => innerGraphsOf(graph).some(({ inputs, outputs }) => [...inputs, ...outputs].some(hasOpenSide)),
  (graph) => withPorts(graph, (port) => ({ ...port, shape: [] })),
);

/** The results of a node with subgraphs lose their names where nothing needs them. With `spare`, an output may go too. */
export function withOmittedResults(graph: Graph, spare?: string): Graph {
  const outputs = graph.outputs.filter(({ name }) => name !== spare);
  return everywhere({ ...graph, outputs }, (own) => {
    const needed = new Set([...own.nodes.flatMap(readsOf), ...own.outputs.map(({ name }) => name)]);
    const omitting = (node: Node): Node =>
      hasSubgraphs(node) && node.outputs.some((name) => needed.has(name))
        ? { ...node, outputs: node.outputs.map((name) => (needed.has(name) ? name : "")) }
        : node;
    return { ...own, nodes: own.nodes.map(omitting) };
  });
}

/** The outputs of the graph that come from an If or a Loop that has other results. */
export const spareResultsOf = ({ nodes, outputs }: Graph): string[] =>
  nodes
    .flatMap((node) => (hasSubgraphs(node) && node.outputs.filter(Boolean).length > 1 ? node.outputs : []))
    .filter((name) => outputs.length > 1 && outputs.some((port) => port.name === name));

function withNamedResults(graph: Graph): Graph {
  const taken = namesOf(graph);
  const naming = (node: Node): Node =>
    hasSubgraphs(node) ? { ...node, outputs: node.outputs.map((name) => name || freshName("t", taken)) } : node;
  return everywhere(graph, (own) => ({ ...own, nodes: own.nodes.map(naming) }));
}

export const omittedResults = ofGraph(
  "each omitted result of an If, a Loop or a Scan",
  (graph) => allNodes(graph).some((node) => hasSubgraphs(node) && node.outputs.includes("")),
  withNamedResults,
);

/** Each Loop's condition in another shape of one element. A stored one is stored anew, and others are reshaped. */
export function withLoopConditions(graph: Graph, shape: readonly 1[]): Graph {
  const [taken, constants] = [namesOf(graph), new Map(graph.constants)];
  const store = (tensor: ReturnType<typeof tensorOf>): string => {
    const name = freshName("c", taken);
    return (constants.set(name, tensor), name);
  };
  const reshaped = (name: string): Node =>
    plainNode("Reshape", [name, store(tensorOf("int64", [shape.length], shape))], freshName("t", taken));
  const nodes = graph.nodes.flatMap((loop) => {
    const [body, first] = [loop.attrs.body as Graph, loop.inputs[1]];
    if (loop.op !== "Loop" || !first || body.inputs[1].shape?.length === shape.length) return [loop];
    const [going, goesOn, stored] = [body.inputs[1].name, body.outputs[0].name, graph.constants.get(first)];
    const isKept = (name: string): boolean =>
      name === going ||
      body.nodes.some((own) => own.op === "Identity" && own.outputs[0] === name && isKept(own.inputs[0]));
    const [before, after] = [stored ? [] : [reshaped(first)], isKept(goesOn) ? [] : [reshaped(goesOn)]];
    const own: Graph = {
      ...body,
      inputs: body.inputs.with(1, { ...body.inputs[1], shape }),
      nodes: [...body.nodes, ...after],
      outputs: body.outputs.with(0, { name: after[0]?.outputs[0] ?? goesOn, dtype: "bool", shape }),
    };
    const inputs = loop.inputs.with(1, stored ? store({ ...stored, shape }) : before[0].outputs[0]);
    return [...before, { ...loop, inputs, attrs: { body: own } }];
  });
  return { ...graph, nodes, constants };
}

export const vectorConditions = ofGraph(
  "each Loop condition of rank 1",
  ({ nodes }) => nodes.some((node) => node.op === "Loop" && subgraphsOf(node)[0].inputs[1]?.shape?.length === 1),
  (graph) => withLoopConditions(graph, []),
);

/** One of the values that a node's subgraphs read from outside comes to them as the item of a sequence. */
export function withCapturedSequence(graph: Graph, rng: Rng): Graph {
  const holder = rng.pick(graph.nodes.filter(hasSubgraphs));
  const value = rng.pick(subgraphsOf(holder).flatMap(capturesOf));
  if (!value) return graph;
  const taken = namesOf(graph);
  const [sequence, position] = [freshName("t", taken), freshName("c", taken)];
  const reading = withSubgraphs(holder, (inner) => {
    if (!capturesOf(inner).includes(value)) return inner;
    const item = plainNode("SequenceAt", [sequence, position], freshName("t", taken));
    return { ...inner, nodes: [item, ...redirected(inner.nodes, new Map([[value, item.outputs[0]]]))] };
  });
  const made = {
    ...plainNode("SequenceConstruct", rng.pick([[value], [value, value]]), sequence),
    within: holder.within,
  };
  return {
    ...graph,
    nodes: graph.nodes.flatMap((node) => (node === holder ? [made, reading] : [node])),
    constants: new Map(graph.constants).set(position, tensorOf("int64", [], [rng.pick([0, -1])])),
  };
}

/** For each sequence that a SequenceConstruct makes and a subgraph takes an item of, its first item. */
function capturedItemsOf(graph: Graph): Map<string, string> {
  const read = innerGraphsOf(graph).flatMap(({ nodes }) => nodes.filter(({ op }) => op === "SequenceAt"));
  const made = graph.nodes.filter(
    ({ op, outputs }) => op === "SequenceConstruct" && read.some(({ inputs }) => inputs[0] === outputs[0]),
  );
  return new Map(made.map(({ inputs, outputs }) => [outputs[0], inputs[0]]));
}

function withCapturedItems(graph: Graph): Graph {
  const items = capturedItemsOf(graph);
  const direct = (node: Node): Node =>
    node.op === "SequenceAt" && items.has(node.inputs[0])
      ? { ...node, op: "Identity", inputs: [items.get(node.inputs[0])!], attrs: {} }
      : node;
  return inSubgraphs(graph, (inner) => ({
    ...pruned({ ...inner, nodes: inner.nodes.map(direct) }),
    inputs: inner.inputs,
  }));
}

export const capturedSequences = ofGraph(
  "each sequence that a subgraph reads from outside",
  (graph) => capturedItemsOf(graph).size > 0,
  withCapturedItems,
);
