// Reducers that remove steps, outputs, nodes and operands.
import { namesOf, redirected, renamed, renamedNode } from "../graph/edit.js";
import { type Graph, hasBranches, type Node, type Port, portOf, readsOf, subgraphsOf } from "../graph/graph.js";
import { signatureOf } from "../graph/signature.js";
import { middleOf } from "../tensor/envelope.js";
import { sameType, type Tensors } from "../tensor/tensor.js";
import { isStructural } from "../oracles/excerpt.js";
import type { Recipe } from "../oracles/recipe.js";
import { chunksOf, type Reducer, type Specimen, withGraph } from "./reducer.js";

/** Up to this many nodes, every one is tried on its own. */
const FEW = 48;

export const dropSteps: Reducer = function* (specimen) {
  for (const chunk of chunksOf(specimen.steps))
    yield { ...specimen, steps: specimen.steps.filter((step) => !chunk.includes(step)) };
};

export const dropDeadEnds: Reducer = function* (specimen) {
  for (const chunk of chunksOf(specimen.deadEnds)) {
    yield withGraph(specimen, { nodes: specimen.graph.nodes.filter((node) => !chunk.includes(node.outputs[0])) });
  }
};

export const dropOutputs: Reducer = function* (specimen) {
  const { outputs } = specimen.graph;
  // Most failures need one output, and for a crash each step that succeeds costs a process.
  if (outputs.length > 2) for (const port of outputs.slice(-FEW)) yield withGraph(specimen, { outputs: [port] });
  for (const chunk of chunksOf(outputs)) {
    if (chunk.length < outputs.length)
      yield withGraph(specimen, { outputs: outputs.filter((port) => !chunk.includes(port)) });
  }
};

/** 1, 2, 3, 4, 6, 9...: near either end of a list every position, and ever fewer between. */
function positionsIn(length: number): number[] {
  const positions = new Set<number>();
  for (let step = 1; step < length; step = length <= FEW ? step + 1 : Math.max(step + 1, Math.floor(step * 1.5)))
    positions.add(step).add(length - step);
  return [...positions].sort((a, b) => a - b);
}

/** Ends the graph early: what the first `count` nodes leave unread becomes its outputs. */
export function prefixOf(specimen: Specimen, count: number): Recipe {
  const { graph, envelopes } = specimen;
  const nodes = graph.nodes.slice(0, count);
  const read = new Set(nodes.flatMap((node) => node.inputs));
  const ends = nodes
    .flatMap((node) => node.outputs)
    .filter((name) => envelopes.has(name) && (!read.has(name) || graph.outputs.some((port) => port.name === name)));
  return withGraph(specimen, { nodes, outputs: ends.map((name) => portOf(name, envelopes.get(name)!)) });
}

export const dropLastNodes: Reducer = function* (specimen) {
  for (const count of positionsIn(specimen.graph.nodes.length)) yield prefixOf(specimen, count);
};

/** Feeds the results of `cut` instead of computing them. */
export function fed(specimen: Specimen, cut: readonly Node[], asConstants = false): Recipe {
  const { graph, envelopes } = specimen;
  const gone = new Set(cut.filter((node) => node.outputs.every((name) => !name || envelopes.has(name))));
  const nodes = graph.nodes.filter((node) => !gone.has(node));
  const names = new Set([...gone].flatMap((node) => node.outputs));
  const [inputs, constants, ports] = [new Map(specimen.inputs), new Map(graph.constants), [...graph.inputs]];
  for (const name of new Set(nodes.flatMap(readsOf))) {
    if (!names.has(name)) continue;
    const tensor = middleOf(envelopes.get(name)!);
    if (asConstants || (isStructural(tensor) && tensor.dtype === "int64" && tensor.shape.length < 2))
      constants.set(name, tensor);
    else ports.push(portOf(name, inputs.set(name, tensor).get(name)!));
  }
  return {
    ...withGraph(specimen, {
      nodes,
      constants,
      inputs: ports,
      outputs: graph.outputs.filter(({ name }) => !names.has(name)),
    }),
    inputs,
  };
}

export const dropFirstNodes: Reducer = function* (specimen) {
  const { nodes } = specimen.graph;
  for (const count of positionsIn(nodes.length).reverse()) yield fed(specimen, nodes.slice(0, count));
};

/** The new inputs of `cut` with symbolic sizes, as the values that they stand for may have had. */
export function opened({ inputs }: Recipe, cut: Recipe): Recipe {
  const open = (port: Port): Port =>
    inputs.has(port.name) ? port : { ...port, shape: port.shape?.map((_, axis) => `${port.name}_${axis}`) };
  return withGraph(cut, { inputs: cut.graph.inputs.map(open) });
}

export const cutNodes: Reducer = function* (specimen) {
  for (const node of specimen.graph.nodes.slice(-FEW).reverse()) {
    yield fed(specimen, [node]);
    yield fed(specimen, [node], true);
    if (specimen.graph.inputs.some(({ shape }) => shape?.some((dim) => typeof dim === "string")))
      yield opened(specimen, fed(specimen, [node]));
  }
};

/** Has whatever read a node's result read one of its operands. */
function bypassed(specimen: Specimen, operandOf: ReadonlyMap<Node, string>): Recipe {
  const targets = new Map<string, string>();
  for (const [node, operand] of operandOf) targets.set(node.outputs[0], targets.get(operand) ?? operand);
  const { nodes, outputs } = specimen.graph;
  const moved = outputs.map((port) => ({ ...port, name: targets.get(port.name) ?? port.name }));
  return withGraph(specimen, { nodes: redirected(nodes, targets), outputs: moved });
}

export const bypassNodes: Reducer = function* (specimen) {
  const { graph, envelopes } = specimen;
  const alike = graph.nodes.flatMap((node) => {
    const result = envelopes.get(node.outputs[0]);
    const operand = result && node.inputs.find((name) => envelopes.has(name) && sameType(envelopes.get(name)!, result));
    return operand ? [[node, operand] as const] : [];
  });
  for (const chunk of chunksOf(alike)) yield bypassed(specimen, new Map(chunk));
  for (const node of graph.nodes.slice(-FEW))
    for (const operand of node.inputs.slice(0, 3)) if (operand) yield bypassed(specimen, new Map([[node, operand]]));
};

/** The fresh nodes lie in the local functions that the old one lay in. */
export function replacing(recipe: Recipe, old: Node, ...fresh: Node[]): Recipe {
  const { within: outer } = old;
  const placed = fresh.map((node) =>
    outer && node.within?.[0] !== outer[0] ? { ...node, within: [...outer, ...(node.within ?? [])] } : node,
  );
  return withGraph(recipe, { nodes: recipe.graph.nodes.flatMap((node) => (node === old ? placed : [node])) });
}

/** The node as another operator, with those of its attributes that the other takes. */
export function withOperator(recipe: Recipe, node: Node, op: string): Recipe {
  const attrs = Object.entries(node.attrs).filter(([name]) => signatureOf(op, recipe.graph.opset)?.attrs.has(name));
  return replacing(recipe, node, { ...node, op, attrs: Object.fromEntries(attrs) });
}

export const dropOperands: Reducer = function* (specimen) {
  for (const node of specimen.graph.nodes.slice(-FEW)) {
    for (let at = node.inputs.length - 1; at >= 0; at--) {
      yield replacing(specimen, node, { ...node, inputs: node.inputs.toSpliced(at, 1) });
      if (node.inputs[at] && at < node.inputs.length - 1)
        yield replacing(specimen, node, { ...node, inputs: node.inputs.with(at, "") });
    }
    if (node.outputs.length > 1) yield replacing(specimen, node, { ...node, outputs: node.outputs.slice(0, -1) });
  }
};

/** Replaces a node by one of its branches. */
export const inlineBranches: Reducer = function* (specimen) {
  for (const node of specimen.graph.nodes.filter(hasBranches)) {
    for (const branch of subgraphsOf(node)) {
      const results = branch.outputs.map(({ name }) => name);
      const { nodes, constants } = renamed(branch, (name) => node.outputs[results.indexOf(name)] || name);
      yield withGraph(replacing(specimen, node, ...nodes), {
        constants: new Map([...specimen.graph.constants, ...constants]),
      });
    }
  }
};

export const fixDimensions: Reducer = function* (specimen) {
  const { graph, inputs, envelopes } = specimen;
  const fixed = (ports: Graph["inputs"]): Graph["inputs"] =>
    ports.map((port) => ({ ...port, shape: (inputs.get(port.name) ?? envelopes.get(port.name) ?? port).shape }));
  yield withGraph(specimen, {
    inputs: fixed(graph.inputs),
    outputs: fixed(graph.outputs),
    annotations: graph.annotations && fixed(graph.annotations),
  });
  for (const [at, port] of graph.inputs.entries()) {
    for (const [axis, size] of inputs.get(port.name)?.shape.entries() ?? []) {
      if (typeof port.shape?.[axis] === "string")
        yield withGraph(specimen, { inputs: graph.inputs.with(at, { ...port, shape: port.shape.with(axis, size) }) });
    }
  }
};

/** x0, x1... for inputs, c for constants, y for outputs and t for the rest. */
export function tidyNames(recipe: Recipe): Recipe {
  const { graph } = recipe;
  const counts = { x: 0, c: 0, y: 0, t: 0 };
  const names = new Map<string, string>();
  for (const name of namesOf(graph)) {
    const is = (ports: Graph["inputs"]): boolean => ports.some((port) => port.name === name);
    const letter = is(graph.inputs) ? "x" : graph.constants.has(name) ? "c" : is(graph.outputs) ? "y" : "t";
    names.set(name, `${letter}${counts[letter]++}`);
  }
  const rename = (name: string): string => names.get(name) ?? name;
  const tidied = (set: Tensors): Tensors => new Map([...set].map(([name, tensor]) => [rename(name), tensor]));
  const inputs = tidied(recipe.inputs);
  return {
    graph: renamed(graph, rename),
    inputs,
    earlier: recipe.earlier?.map((set) => (set === recipe.inputs ? inputs : tidied(set))),
    steps: recipe.steps.map((step) => ({
      ...step,
      at: rename(step.at),
      fused: step.fused && renamedNode(step.fused, rename),
    })),
  };
}
