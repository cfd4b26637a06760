import { deadEndsOf, freePrefix, namesOf, pruned, redirected } from "../../graph/edit.js";
import { type Case, type Graph, type Node, portOf, producerOf } from "../../graph/graph.js";
import type { Feature, Value } from "../../ops/draft.js";
import { storedEnvelope } from "../../oracles/envelopes.js";
import { rememberedAnalysis } from "../../oracles/plan.js";
import type { Recipe, Step } from "../../oracles/recipe.js";
import { isFloat } from "../../tensor/dtype.js";
import { type Envelope, firstDisjoint, isBounded, isExact } from "../../tensor/envelope.js";
import { Rng } from "../../tensor/rng.js";
import { sizeOf, withElementLimit } from "../../tensor/shape.js";
import { sameType, type Tensor, type Tensors } from "../../tensor/tensor.js";
import { tightShare } from "../../tensor/tightness.js";
import { need } from "../builder.js";
import { Sketch } from "../sketch.js";
import { isExcluded, type Support } from "../space.js";
import { type Edit, Site, type Surroundings } from "./rewrite.js";
import { REWRITES } from "./table.js";

const NO_FEATURES: ReadonlySet<Feature> = new Set();
/** A step may make a tensor of twice the graph's largest, and this many elements more. */
const SPARE_ELEMENTS = 2 ** 16;

/** A graph on its way to becoming its equivalent. A rewritten value keeps its name, so steps compose. */
export class Rewriting {
  #graph: Graph;
  readonly #inputs: Map<string, Tensor>;
  /** Those downstream of a step go stale, but keep their types and still hold the real result. */
  readonly #envelopes: Map<string, Envelope>;
  readonly #kept: string[];
  readonly #taken: readonly string[];
  readonly #mostElements: number;
  #count = 0;

  constructor(
    readonly base: Graph,
    inputs: Tensors,
    readonly support: Support,
  ) {
    [this.#graph, this.#inputs, this.#kept, this.#taken] = [
      base,
      new Map(inputs),
      deadEndsOf(base),
      [...namesOf(base)],
    ];
    this.#envelopes = new Map(rememberedAnalysis(base, inputs, support.profile).envelopes);
    const largest = [...this.#envelopes.values()].reduce((most, { shape }) => Math.max(most, sizeOf(shape)), 0);
    this.#mostElements = 2 * largest + SPARE_ELEMENTS;
  }

  get graph(): Graph {
    return this.#graph;
  }

  /** The pair. The equivalent keeps every input, so that the two never seem to match by position. */
  get case(): Case {
    return {
      model: this.base,
      equivalent: { ...pruned(this.#graph, this.#kept), inputs: this.#graph.inputs },
      inputs: this.#inputs,
    };
  }

  /** Says whether the step applied. One that would make its value much looser doesn't. */
  apply(step: Step): boolean {
    const { rewrite: name, at, seed } = step;
    const [rewrite, graph, { support }] = [REWRITES.get(name), this.#graph, this];
    const producer = producerOf(graph, at);
    if (!rewrite || isExcluded(support, name) || (rewrite.ops && !rewrite.ops.includes(producer?.op ?? "")))
      return false;
    const setting = { opset: graph.opset, support, dtypes: support.dtypes, features: NO_FEATURES };
    const prefix = freePrefix(`r${this.#count}_`, this.#taken);
    const sketch = new Sketch(new Rng(`${seed}`), setting, prefix, (value) => this.#envelopeOf(value));
    sketch.isOuterConstant = (value) => graph.constants.has(value);
    const around: Surroundings = {
      sketch,
      nodes: graph.nodes,
      producerOf: (value) => producerOf(graph, value) ?? sketch.nodes.find(({ outputs }) => outputs.includes(value)),
      constantOf: (value) => graph.constants.get(value) ?? sketch.constants.get(value),
      inputOf: (value) => this.#inputs.get(value),
    };
    const result = sketch.attempt(() => {
      const built = withElementLimit(this.#mostElements, () => rewrite.apply(sketch, new Site(around, at), step));
      if (!built || !(Array.isArray(built) || "envelope" in built)) return built;
      const replacements = new Map(
        Array.isArray(built)
          ? producer!.outputs.flatMap((old, place) => (old ? [[old, built[place]] as const] : []))
          : [[at, built]],
      );
      for (const [old, fresh] of replacements) {
        const { value } = new Site(around, old);
        if (!sameType(fresh, value)) throw new Error(`${name} changed the type of ${old}`);
        need(
          producer
            ? sketch.nodes.some(({ outputs }) => outputs.includes(fresh.name))
            : !graph.outputs.some((port) => port.name === at),
        );
        need(rewrite.preserves === "bits" || tightShare(fresh.envelope) >= 0.8 * tightShare(value.envelope));
        // Algebra need not hold at 0/0 and at infinities, where an operator's definition may part from its formula.
        const bounded = isBounded(fresh.envelope) && isBounded(value.envelope);
        need(rewrite.preserves === "bits" || bounded || firstDisjoint(fresh.envelope, value.envelope) < 0);
      }
      // Algebra on integers holds only while nothing overflows.
      need(
        rewrite.preserves === "bits" ||
          [...replacements.values()].some(({ dtype }) => isFloat(dtype)) ||
          sketch.values.every(({ dtype, envelope }) => isFloat(dtype) || isExact(envelope)),
      );
      return replacements;
    });
    if (!result) return false;
    this.#count++;
    for (const { name: value, envelope } of sketch.values) this.#envelopes.set(value, envelope);
    for (const [value, tensor] of sketch.inputs) this.#inputs.set(value, tensor);
    const inputs = [...graph.inputs, ...[...sketch.inputs].map(([value, tensor]) => portOf(value, tensor))];
    this.#graph = { ...graph, inputs, constants: new Map([...graph.constants, ...sketch.constants]) };
    if (result instanceof Map) this.#replace(producer, result, sketch);
    else this.#edit(at, result, sketch);
    return true;
  }

  #envelopeOf(name: string): Envelope | undefined {
    const stored = this.#graph.constants.get(name) ?? this.#inputs.get(name);
    return this.#envelopes.get(name) ?? (stored && storedEnvelope(stored));
  }

  #replace(producer: Node | undefined, replacements: ReadonlyMap<string, Value>, sketch: Sketch): void {
    const { nodes } = this.#graph;
    if (!producer) {
      const targets = new Map([...replacements].map(([at, { name }]) => [at, name]));
      this.#graph = { ...this.#graph, nodes: [...sketch.nodes, ...redirected(nodes, targets)] };
      return;
    }
    const names = new Map<string, string>();
    for (const [at, { name, envelope }] of replacements) {
      const old = sketch.fresh("t");
      names.set(at, old).set(name, at);
      this.#envelopes.set(old, this.#envelopes.get(at)!).set(at, envelope);
    }
    const fresh = redirected([producer, ...sketch.nodes], names).map((node) => ({
      ...node,
      outputs: node.outputs.map((name) => names.get(name) ?? name),
    }));
    this.#graph = { ...this.#graph, nodes: nodes.toSpliced(nodes.indexOf(producer), 1, ...fresh) };
  }

  #edit(at: string, edit: Edit, sketch: Sketch): void {
    const graph = this.#graph;
    if ("keep" in edit) {
      this.#kept.push(edit.keep.name);
      this.#graph = { ...graph, nodes: [...graph.nodes, ...sketch.nodes] };
    } else if ("expose" in edit) {
      if (!graph.outputs.some(({ name }) => name === at))
        this.#graph = { ...graph, outputs: [...graph.outputs, portOf(at, edit.expose)] };
    } else {
      const symbol = sketch.fresh("n");
      this.#graph = {
        ...graph,
        inputs: graph.inputs.map((port) =>
          port.name === at ? { ...port, shape: port.shape?.with(edit.symbolicAxis, symbol) } : port,
        ),
      };
    }
  }
}

export function applySteps({ graph, inputs, steps }: Recipe, support: Support): Case {
  const rewriting = new Rewriting(graph, inputs, support);
  for (const step of steps) rewriting.apply(step);
  return rewriting.case;
}
