// Runs a user's own model with more of its values as outputs.
import { namesOf } from "../../graph/edit.js";
import { elementTypesOf } from "../../graph/element-types.js";
import { type Case, type Graph, type Node, type Port } from "../../graph/graph.js";
import { operandAt, signatureOf } from "../../graph/signature.js";
import { COMMON_DTYPES, type DType, TYPES } from "../../tensor/dtype.js";
import { type Shape, sizeOf } from "../../tensor/shape.js";
import { numbersOf, type Tensors } from "../../tensor/tensor.js";
import type { Budget } from "../budget.js";
import { exposing } from "../excerpt.js";
import { type Outline, outline } from "../outline.js";
import { randomNodesOf } from "../random.js";
import { jobOf, type Runner } from "../runner.js";
import type { Side } from "../verdict.js";
import { Levels } from "./levels.js";

export interface ProbeOptions {
  readonly budget: Budget;
  /** Is told what is being done, often. */
  readonly onActivity?: (activity: string) => void;
}

/** The share of the memory budget that the values of one run may take. They are copied on their way here. */
const SHOWN_SHARE = 1 / 8;

/** Why little was judged, if that is because one of these couldn't show its values. */
export function failureOf(probes: readonly Probe[]): string | undefined {
  const complaint = probes.find((probe) => probe.complaint)?.complaint;
  return (
    complaint && `the backend fails on the model once its inner values are outputs, with ${complaint.slice(0, 300)}`
  );
}

/** What an added output declares, the least first. A shape tells an optimizer more than the user's model does. */
const DECLARED = ["nothing", "dtype", "shape"] as const;
type Declared = (typeof DECLARED)[number];

const untyped = (name: string): Port => ({ name, dtype: "float32", verbatimType: new Uint8Array() });

/** The values that their writer or a reader takes only as a sequence or an optional. */
function containersOf({ nodes, opset }: Graph): Set<string> {
  const names = new Set<string>();
  for (const node of nodes) {
    const signature = signatureOf(node.op, opset);
    for (const side of signature ? (["inputs", "outputs"] as const) : [])
      node[side].forEach((name, at) => operandAt(signature![side], at)?.dtypes.length === 0 && names.add(name));
  }
  return names;
}

export class Probe {
  /** What is known without a backend. */
  readonly outline: Outline;
  readonly levels: Levels;
  readonly random: readonly Node[];
  readonly shapes: Map<string, Shape>;
  /** Compilations so far. */
  models = 0;
  /** What the backend said when it last couldn't show some values. */
  complaint?: string;
  readonly #containers: ReadonlySet<string>;
  readonly #dtypes: ReadonlyMap<string, DType | undefined>;
  /** By configuration: what outputs must declare, once a run has shown it. */
  readonly #declared = new Map<string, Declared>();
  #hasHung = false;

  constructor(
    readonly side: Side,
    readonly graph: Graph,
    readonly inputs: Tensors,
    readonly runner: Runner,
    readonly options: ProbeOptions,
  ) {
    const { types } = (this.outline = outline(graph, inputs));
    this.random = randomNodesOf(graph, inputs);
    this.levels = new Levels(graph, this.random);
    this.shapes = new Map([...types, ...graph.constants, ...inputs].map(([name, { shape }]) => [name, shape]));
    this.#containers = containersOf(graph);
    this.#dtypes = elementTypesOf(graph);
  }

  /** That of the coarsest float type in the graph, whatever type its outputs are cast to. */
  get tightWidth(): number {
    const dtypes = [...new Set(this.#dtypes.values())].filter((dtype) => dtype !== undefined);
    return Math.max(TYPES.float32.tightWidth, ...dtypes.map((dtype) => TYPES[dtype].tightWidth));
  }

  /** How many elements one run may show. */
  get capacity(): number {
    return (SHOWN_SHARE * this.options.budget.megabytes * 2 ** 20) / 4;
  }

  sizeOf(name: string): number {
    return sizeOf(this.shapes.get(name) ?? [0]);
  }

  /** Few backends hand out sequences, or the element types that NumPy lacks. */
  canShow(name: string): boolean {
    const [producer, dtype] = [this.levels.producerOf(name), this.#dtypes.get(name)];
    if (!producer || producer.op === "Constant" || this.#containers.has(name)) return false;
    return !dtype || (this.runner.dtypes ?? COMMON_DTYPES).includes(dtype);
  }

  #portFor(name: string, declared: Declared): Port[] {
    if (declared === "nothing") return [untyped(name)];
    const type = this.outline.types.get(name);
    const dtype = type?.dtype ?? this.#dtypes.get(name);
    const shape = declared === "shape" ? (type?.shape ?? this.shapes.get(name)?.map(() => "")) : undefined;
    return dtype ? [{ name, dtype, shape }] : [];
  }

  /** Asks the backend for the shapes that we can't tell, such as those behind an operator without an envelope. Tells whether it learnt any. */
  async survey(): Promise<boolean> {
    const unknown = this.graph.nodes
      .flatMap(({ outputs }) => outputs)
      .filter((name) => this.canShow(name) && !this.shapes.has(name));
    if (
      unknown.length === 0 ||
      this.outline.gaps.some(({ node, kind }) => kind === "undefined" && !this.random.includes(node))
    )
      return false;
    this.options.onActivity?.("asking the backend for the shapes of the values");
    const shapeName = this.namer("shape");
    // Its readers wait for a value's shape, or the backend might keep every value until the end.
    const measuring = this.interposed(new Set(unknown), (before, name) => [
      { op: "Shape", inputs: [before], outputs: [shapeName(name)], attrs: {} },
      { op: "Reshape", inputs: [before, shapeName(name)], outputs: [name], attrs: {} },
    ]);
    const ports = unknown.map((name): Port => ({ name: shapeName(name), dtype: "int64", shape: [""] }));
    const [shown] = (await this.#run({ model: exposing(measuring, ports), inputs: this.inputs })) ?? [];
    for (const name of unknown) {
      const dims = shown?.get(shapeName(name));
      if (dims) this.shapes.set(name, [...numbersOf(dims)]);
    }
    return shown !== undefined;
  }

  /** The graph with more nodes between these values and their readers. They compute `name` from `before`. */
  interposed(names: Pick<ReadonlySet<string>, "has">, nodesFor: (before: string, name: string) => Node[]): Graph {
    const before = this.namer("before");
    const nodes = this.graph.nodes.flatMap((node) => [
      { ...node, outputs: node.outputs.map((name) => (names.has(name) ? before(name) : name)) },
      ...node.outputs.filter((name) => names.has(name)).flatMap((name) => nodesFor(before(name), name)),
    ]);
    return { ...this.graph, nodes };
  }

  /** Derives from a value's name one that the graph doesn't have. */
  namer(role: string): (name: string) => string {
    const taken = [...namesOf(this.graph)];
    let suffix = `_${role}`;
    while (taken.some((name) => name.endsWith(suffix))) suffix += "_";
    return (name) => name + suffix;
  }

  /** The outputs and as many of these values as can be shown, or nothing if the backend fails. */
  async show(names: readonly string[], config?: string, subject: Case = this.#own): Promise<Tensors | undefined> {
    return (await this.showAll(names, config, subject))?.at(-1);
  }

  /** The same for each of the data sets of `subject`. */
  async showAll(
    names: readonly string[],
    config = this.runner.configs[0],
    subject = this.#own,
  ): Promise<Tensors[] | undefined> {
    const wanted = [...new Set(names)].filter((name) => this.canShow(name));
    const before = this.complaint;
    const known = wanted.length > 0 ? this.#declared.get(config) : "nothing";
    for (const declared of known ? [known] : DECLARED) {
      const ports = wanted.flatMap((name) => this.#portFor(name, declared));
      const shown = await this.#run({ ...subject, model: exposing(subject.model, ports) }, config);
      if (!shown) continue;
      this.complaint = before;
      if (wanted.length > 0) this.#declared.set(config, declared);
      return shown;
    }
    return undefined;
  }

  get #own(): Case {
    return { model: this.graph, inputs: this.inputs };
  }

  /** A failure says nothing of the user's model, as this is another. */
  async #run(subject: Case, config = this.runner.configs[0]): Promise<Tensors[] | undefined> {
    if (this.#hasHung) return undefined;
    this.models++;
    const [outcome] = await this.runner.run([{ ...jobOf(subject), config, runs: 1, needsValues: true }]);
    this.#hasHung = outcome.kind === "hang";
    if (outcome.kind !== "ran") this.complaint = `${config}: ${outcome.message}`;
    const results = [...(outcome.earlier ?? []), outcome];
    return results.every((result) => result.kind === "ran") ? results.map(({ outputs }) => outputs) : undefined;
  }
}
