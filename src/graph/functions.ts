// A graph holds a local function as a run of nodes that are marked with the call that they belong to. So all that reads
// a graph sees functions inlined, and only a writer needs them apart.
import { qualified } from "./domain.js";
import { renamedNode, withSubgraphs } from "./edit.js";
import {
  type Attribute,
  type AttributeType,
  type FunctionCall,
  type Graph,
  hasSubgraphs,
  importsOf,
  isGraph,
  isTensor,
  type Node,
  readsOf,
  subgraphsOf,
} from "./graph.js";
import { attributeType } from "./signature.js";

export const FUNCTION_DOMAIN = "local";

/** A node as it is written. In a function's body, it may take attributes from the call. */
export interface WrittenNode extends Node {
  /** By the node's own name for each. */
  readonly references?: ReadonlyMap<string, { readonly name: string; readonly type: AttributeType }>;
}

export interface LocalFunction {
  readonly name: string;
  readonly inputs: readonly string[];
  readonly outputs: readonly string[];
  readonly nodes: readonly WrittenNode[];
  /** The attributes that each call must give. */
  readonly required: readonly string[];
  /** The others, as the attributes of a node. */
  readonly defaults: Node;
}

const isPlain = (value: Attribute): boolean => !isGraph(value) && !isTensor(value);

/** Neighbours that belong to the same outermost call, or to none. */
function runsOf(nodes: readonly Node[]): Node[][] {
  const runs: Node[][] = [];
  for (const node of nodes) {
    if (runs.length > 0 && runs.at(-1)![0].within?.[0] === node.within?.[0]) runs.at(-1)!.push(node);
    else runs.push([node]);
  }
  return runs;
}

class CallWriter {
  /** By their text, so that calls with equal bodies share a function. A function comes after those that it calls. */
  readonly functions = new Map<string, LocalFunction>();

  constructor(readonly opset: number) {}

  graph(graph: Graph): Graph {
    return {
      ...graph,
      nodes: this.#nodes(
        graph.nodes,
        graph.outputs.map(({ name }) => name),
      ),
    };
  }

  #nodes(nodes: readonly Node[], outputs: readonly string[]): Node[] {
    const needed = new Set(outputs);
    const written = runsOf(nodes)
      .toReversed()
      .map((run) => {
        const call = run[0].within?.[0];
        const own = call
          ? [this.#call(call, run, needed)]
          : run.map((node) => withSubgraphs(node, (inner) => this.graph(inner)));
        for (const name of run.flatMap(readsOf)) needed.add(name);
        return own;
      });
    return written.toReversed().flat();
  }

  #call({ name, attributes }: FunctionCall, run: readonly Node[], needed: ReadonlySet<string>): Node {
    const results = new Set(run.flatMap((node) => node.outputs));
    const inputs = [...new Set(run.flatMap(readsOf))].filter((value) => !results.has(value));
    const used = [...results].filter((value) => needed.has(value));
    const outputs = used.length > 0 ? used : run.at(-1)!.outputs.filter(Boolean);
    const formals = new Map<string, string>();
    const formal = (value: string): string => formals.get(value) ?? formals.set(value, `v${formals.size}`).get(value)!;
    const ends = { inputs: inputs.map(formal), outputs: outputs.map(formal) };

    const [attrs, attributeTypes] = [{} as Record<string, Attribute>, new Map<string, AttributeType>()];
    const referring = (node: Node): WrittenNode => {
      const passed = Object.keys(node.attrs).filter((own) => isPlain(node.attrs[own]) && !node.verbatim?.has(own));
      const references = passed.map((own) => {
        const reference = { name: `a${attributeTypes.size}`, type: attributeType(node, own, this.opset) };
        attrs[reference.name] = node.attrs[own];
        attributeTypes.set(reference.name, reference.type);
        return [own, reference] as const;
      });
      const kept = Object.entries(node.attrs).filter(([own]) => !passed.includes(own));
      return { ...node, attrs: Object.fromEntries(kept), references: new Map(references) };
    };
    const inner = this.#nodes(
      run.map((node) => ({ ...node, name: undefined, within: node.within!.slice(1) })),
      outputs,
    );
    const nodes = inner.map((node) => renamedNode(attributes ? referring(node) : node, formal));

    const holding = (own: boolean): Node => ({
      op: "",
      inputs: [],
      outputs: [],
      attrs: own ? attrs : {},
      attributeTypes,
    });
    const body = {
      ...ends,
      nodes,
      required: attributes === "passed" ? Object.keys(attrs) : [],
      defaults: holding(attributes === "defaults"),
    };
    return {
      ...holding(attributes === "passed"),
      op: qualified(FUNCTION_DOMAIN, this.#named(name, body)),
      name: run[0].name,
      inputs,
      outputs,
    };
  }

  #named(wanted: string, body: Omit<LocalFunction, "name">): string {
    const isComparable = body.nodes.every(({ attrs, verbatim }) => !verbatim && Object.values(attrs).every(isPlain));
    // JSON has no infinities, and only one zero.
    const spelled = (_: string, value: unknown): unknown =>
      value instanceof Map ? [...value] : typeof value === "number" ? `${value} ${1 / value}` : value;
    const key = isComparable ? JSON.stringify(body, spelled) : String(this.functions.size);
    if (!this.functions.has(key)) this.functions.set(key, { name: `${wanted}_${this.functions.size}`, ...body });
    return this.functions.get(key)!.name;
  }
}

/** A graph as its model holds it. */
export interface WrittenModel {
  /** With a call in place of each marked run of nodes. */
  readonly graph: Graph;
  readonly functions: readonly LocalFunction[];
  /** The version of each domain, ONNX's own first. */
  readonly imports: ReadonlyMap<string, number>;
}

export function withCalls(graph: Graph): WrittenModel {
  const imports = new Map([["", graph.opset], ...importsOf(graph)]);
  if (!hasFunctions(graph)) return { graph, functions: [], imports };
  const writer = new CallWriter(graph.opset);
  return {
    graph: writer.graph(graph),
    functions: [...writer.functions.values()],
    imports: imports.set(FUNCTION_DOMAIN, 1),
  };
}

export const hasFunctions = (graph: Graph): boolean =>
  graph.nodes.some((node) => node.within?.length || (hasSubgraphs(node) && subgraphsOf(node).some(hasFunctions)));
