import { renamedNode } from "../graph/edit.js";
import {
  type Attribute,
  fitsPort,
  type Graph,
  hasSubgraphs,
  type Node,
  type Port,
  portOf,
  readsOf,
} from "../graph/graph.js";
import { type Operand, type Signature, signatureOf } from "../graph/signature.js";
import { Composer } from "../ops/composition.js";
import { type Drawn, isValue, node, type Value, valueOf } from "../ops/draft.js";
import { isAheadOfOpset } from "../ops/old-opsets.js";
import { NoResult } from "../ops/operator.js";
import { OPERATORS } from "../ops/table.js";
import { hasBothPaddings } from "../ops/window.js";
import { type EvaluationOptions, evaluateNode, type Lookup, storedEnvelope } from "../oracles/envelopes.js";
import { type DType, isFloat, TYPES } from "../tensor/dtype.js";
import { type Envelope, firstDisjoint } from "../tensor/envelope.js";
import { InputError } from "../tensor/input-error.js";
import { type Shape, sizeOf } from "../tensor/shape.js";
import { type Scalar, type Tensor, tensorOf } from "../tensor/tensor.js";
import { isNarrow, takesInside } from "./narrow-types.js";
import { hasRefusedTrait, refusedTypes, type Support, traitKeys } from "./space.js";

/** Thrown again and again, so made once: a stack trace costs more than drawing a node. */
const REJECTED = new Error("what was being built is not wanted");

/** An optimizer unrolls a sequence, so a long one is as slow as a model of that many nodes. */
const MOST_ITEMS = 256;

/** Gives up the innermost `attempt` unless `condition` holds. */
export function need(condition: unknown): asserts condition {
  if (!condition) throw REJECTED;
}

/** A subgraph's ports were declared when it was drawn, and a mutation may have given it other operands since. */
const needDeclaredTypes: EvaluationOptions["onRun"] = (subgraph, inputs, results) => {
  need(subgraph.inputs.every((port, at) => fitsPort(port, inputs[at])));
  need(subgraph.outputs.every((port, at) => fitsPort(port, results[at])));
};

/** Builds a graph node by node and evaluates each as it comes, so that only valid, defined ones get in. */
export class Builder extends Composer {
  nodes: Node[] = [];
  /** The inputs, constants and results, oldest first. */
  readonly values: Value[] = [];
  readonly inputs = new Map<string, Tensor>();
  readonly constants = new Map<string, Tensor>();
  /** Sees each node before it is added, and may change it. */
  intercept?: (op: string, drawn: Drawn) => readonly [string, Drawn];
  isOuterConstant: (name: string) => boolean = () => false;
  readonly #symbols = new Map<string, readonly string[]>();
  readonly #envelopes = new Map<string, Envelope>();
  readonly lookup: Lookup = (name) => this.#envelopes.get(name) ?? this.outer?.(name);
  #names = 0;

  constructor(
    readonly opset: number,
    readonly support: Support,
    /** Keeps the new names apart from those of the graph that `outer` looks into. */
    readonly prefix = "",
    readonly outer?: Lookup,
  ) {
    super();
  }

  /** `symbols` name its first dimensions, for a backend that takes symbolic ones. */
  input(tensor: Tensor, symbols: readonly string[] = []): Value {
    need(this.support.dtypes.includes(tensor.dtype));
    const value = this.#leaf("x", this.inputs, tensor);
    if (symbols.length > 0 && this.support.dynamicShapes) this.#symbols.set(value.name, symbols);
    return value;
  }

  stored(tensor: Tensor): Value {
    return this.#leaf("c", this.constants, tensor);
  }

  constant(dtype: DType, shape: Shape, values: ArrayLike<Scalar>): Value {
    if (!isFloat(dtype)) {
      for (let i = 0; i < values.length; i++) {
        need(
          typeof values[i] === "bigint" ||
            (Number.isInteger(values[i]) && values[i] >= TYPES[dtype].range[0] && values[i] <= TYPES[dtype].range[1]),
        );
      }
    }
    return this.stored(tensorOf(dtype, shape, values));
  }

  /** Gives up if the ways disagree, as the graph would then stand for one reading of the spec only. */
  either(first: () => Value, ...others: (() => Value)[]): Value {
    const value = first();
    let agree = true;
    for (const other of others)
      this.attempt(() => void (agree &&= firstDisjoint(value.envelope, other().envelope) < 0));
    need(agree);
    return value;
  }

  allowing(x: Value): Value {
    return x;
  }

  /** Returns the results that have a name. A `lenient` node goes without the parameters that the opset lacks. */
  add(proposedOp: string, proposed: Drawn, lenient = false): Value[] {
    const [op, { inputs: given, params, outputs: count, omitted }] = this.intercept?.(proposedOp, proposed) ?? [
      proposedOp,
      proposed,
    ];
    const signature = signatureOf(op, this.opset);
    need(signature && !signature.deprecated);
    const inputs = [...given];
    const attrs: Record<string, Attribute> = {};
    for (const name in params) {
      const param = params[name];
      if (param === undefined) continue;
      const position = signature.attrs.has(name) ? -1 : signature.inputs.findIndex((operand) => operand.name === name);
      if (position >= 0)
        inputs[position] = isValue(param)
          ? param
          : this.#parameter(signature, signature.inputs[position], param, given[0]);
      else if (signature.attrs.has(name) && !isValue(param))
        attrs[name] = typeof param === "number" ? Math.fround(param) : param;
      else need(lenient);
    }
    while (inputs.length > 0 && !inputs.at(-1)) inputs.pop();
    const outputs = Array.from({ length: count }, (_, at) => (omitted?.includes(at) ? "" : this.fresh("t")));
    const added: Node = { op, inputs: Array.from(inputs, (input) => input?.name ?? ""), outputs, attrs };
    need(!hasBothPaddings(attrs) && !isAheadOfOpset(added, this.opset, this.lookup));
    // A subgraph from elsewhere may read a value that is gone.
    need(!hasSubgraphs(added) || readsOf(added).every((name) => !name || this.lookup(name)));
    const takes = OPERATORS.get(op)?.takes;
    const refused = refusedTypes(this.support, signature);
    const subject = takes?.result ? undefined : inputs[takes?.position ?? 0];
    need(!subject || !refused.includes(subject.dtype));
    const isConstant = (name: string): boolean => this.constants.has(name) || this.isOuterConstant(name);
    need(!hasRefusedTrait(this.support, () => traitKeys(signature, added, isConstant, inputs[0]?.shape.length ?? 0)));
    const onRun = hasSubgraphs(added) ? needDeclaredTypes : undefined;
    const results = evaluateNode(added, this.opset, this.lookup, { profile: this.support.profile, onRun });
    // A backend that can't cast from a narrow type can't cast to it either.
    need(!((!subject || isNarrow(results[0].dtype)) && refused.includes(results[0].dtype)));
    need(results.every(({ items }) => !items || items.length <= MOST_ITEMS));
    this.nodes.push(added);
    return results.flatMap((envelope, at) => (outputs[at] ? [this.#define(outputs[at], envelope)] : []));
  }

  /** Runs `build`, and takes back all that it added if it gives up, returns nothing or makes an invalid node. */
  attempt<T>(build: () => T | undefined): T | undefined {
    const [nodes, values] = [this.nodes.length, this.values.length];
    const traceLimit = Error.stackTraceLimit;
    Error.stackTraceLimit = 0;
    try {
      const result = build();
      if (result !== undefined) return result;
    } catch (error) {
      if (error !== REJECTED && !(error instanceof InputError || error instanceof NoResult)) throw error;
    } finally {
      Error.stackTraceLimit = traceLimit;
    }
    this.nodes.length = nodes;
    for (const { name } of this.values.splice(values))
      for (const table of [this.inputs, this.constants]) table.delete(name);
    return undefined;
  }

  /** Its constants stay outside. */
  subgraph(first: readonly Value[], build: (inputs: Value[]) => Value[]): Graph {
    const [nodes, values] = [this.nodes.length, this.values.length];
    const inputs = first.map(({ envelope }) => this.#define(this.fresh("s"), envelope));
    const results = build(inputs);
    const own = this.nodes.splice(nodes);
    need(results.every(({ name }) => own.some(({ outputs }) => outputs.includes(name))));
    const leaves = this.values.splice(values).filter(({ name }) => this.inputs.has(name) || this.constants.has(name));
    this.values.push(...leaves);
    const portsOf = (ends: readonly Value[]): Port[] => ends.map((value) => portOf(value.name, value));
    return { opset: this.opset, inputs: portsOf(inputs), constants: new Map(), nodes: own, outputs: portsOf(results) };
  }

  inlined(subgraph: Graph, inputs: readonly Value[]): Value[] {
    const names = new Map(subgraph.inputs.map(({ name }, at) => [name, inputs[at].name]));
    for (const [name, tensor] of subgraph.constants) names.set(name, this.stored(tensor).name);
    const rename = (name: string): string => names.get(name) ?? name;
    const valueNamed = (name: string): Value => {
      const envelope = this.lookup(name);
      need(envelope);
      return valueOf(name, envelope);
    };
    for (const original of subgraph.nodes) {
      const { op, inputs: operands, attrs, outputs } = renamedNode(original, rename);
      const drawn = node(
        operands.map((name) => (name ? valueNamed(name) : undefined)),
        attrs,
        outputs.length,
      );
      this.add(op, drawn).forEach((result, at) => names.set(original.outputs[at], result.name));
    }
    return subgraph.outputs.map(({ name }) => valueNamed(rename(name)));
  }

  /** Only of a value that constants alone decide, so that the parts hold for any inputs. */
  override known(x: Value, name: string): number {
    need(this.#isFixed(x.name));
    return super.known(x, name);
  }

  graph(outputs: readonly Value[]): Graph {
    const inputs = [...this.inputs].map(([name, { dtype, shape }]) => ({
      name,
      dtype,
      shape: shape.map((dim, axis) => this.#symbols.get(name)?.[axis] ?? dim),
    }));
    // A compiler would infer the symbols' sizes back from outputs that state theirs.
    const isSymbolic = inputs.some(({ name }) => this.#symbols.has(name));
    const declared = (port: Port): Port => (isSymbolic ? { ...port, shape: port.shape?.map(() => "") } : port);
    return {
      opset: this.opset,
      inputs,
      constants: this.constants,
      nodes: this.nodes,
      outputs: outputs.map((value) => declared(portOf(value.name, value))),
    };
  }

  fresh(letter: string): string {
    return `${this.prefix}${letter}${this.#names++}`;
  }

  /** Makes the operand that stands for a parameter. */
  protected parameter(tensor: Tensor): Value {
    return this.stored(tensor);
  }

  #isFixed(name: string): boolean {
    if (this.constants.has(name) || this.isOuterConstant(name)) return true;
    const producer = this.nodes.findLast(({ outputs }) => outputs.includes(name));
    return producer !== undefined && readsOf(producer).every((read) => this.#isFixed(read));
  }

  #parameter(signature: Signature, operand: Operand, param: Attribute, first?: Value): Value {
    const sharesType = first && operand.variable !== "" && operand.variable === signature.inputs[0].variable;
    const dtype = sharesType ? first.dtype : operand.dtypes.includes("int64") ? "int64" : "float32";
    const numbers = [param as number | number[]].flat();
    const shape = typeof param === "number" ? [] : [numbers.length];
    if (dtype !== "int64") return this.constant(dtype, shape, numbers);
    need(numbers.every(Number.isInteger));
    return this.parameter(
      tensorOf(
        dtype,
        shape,
        numbers.map((value) => (value >= 2 ** 63 ? 2n ** 63n - 1n : value)),
      ),
    );
  }

  #leaf(letter: string, table: Map<string, Tensor>, tensor: Tensor): Value {
    const name = this.fresh(letter);
    table.set(name, tensor);
    return this.#define(name, storedEnvelope(tensor));
  }

  #define(name: string, envelope: Envelope): Value {
    need(takesInside(this.support, envelope.dtype));
    const value = valueOf(name, envelope);
    this.#envelopes.set(name, envelope);
    this.values.push(value);
    return value;
  }
}

export const elementCount = ({ shape }: Value): number => sizeOf(shape);
