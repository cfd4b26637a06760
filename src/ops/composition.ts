// An operator may be written as a small graph of others: its body. Run on envelopes, the body bounds the operator.
// Run on a builder, it adds the parts to a graph, which is how rewrites spell the operator out.
import type { Attribute, Graph } from "../graph/graph.js";
import { NEWEST_OPSET, signatureOf } from "../graph/signature.js";
import type { DType } from "../tensor/dtype.js";
import { either, type Envelope } from "../tensor/envelope.js";
import type { Shape } from "../tensor/shape.js";
import { type Drawn, isValue, node, type Operands, type Params, type Value, valueOf } from "./draft.js";
import { literal } from "./interval/rounding.js";
import { Call, demand, exactNumbers, InvalidNode, NoResult, type Operator } from "./operator.js";
import { evaluateProfiled } from "./profiled.js";

/** What a body is written against. */
export abstract class Composer {
  abstract readonly opset: number;

  abstract add(op: string, drawn: Drawn): Value[];

  abstract constant(dtype: DType, shape: Shape, values: ArrayLike<number>): Value;

  /** A value that kernels compute in several ways. Its envelope holds them all, and a graph gets the first. */
  abstract either(first: () => Value, ...others: (() => Value)[]): Value;

  /** `x`, with room for an error that a fused kernel has and its parts don't. */
  abstract allowing(x: Value, widen: (envelope: Envelope) => Envelope): Value;

  /** The nodes of one of the operator's subgraphs, run on `inputs`. */
  abstract inlined(subgraph: Graph, inputs: readonly Value[]): Value[];

  /** The value that `parts` computes. Where only its envelope is wanted, `bound` may know a quicker way to that. */
  shortcut(parts: () => Value, _bound: () => Envelope | undefined): Value {
    return parts();
  }

  /** The one number of an operand on which it depends what parts there are. */
  known(x: Value, name: string): number {
    demand(x.envelope.lo.length === 1, `${name} must have one element`);
    return exactNumbers(x.envelope, name)[0];
  }

  /** A node with one result. */
  op(op: string, operands: Operands, params: Params = {}): Value {
    const dtype = operands.findLast((operand) => typeof operand === "object")?.dtype ?? "float32";
    const inputs = operands.map((operand) =>
      typeof operand === "number" ? this.constant(dtype, [], [operand]) : operand,
    );
    return this.add(op, node(inputs, params))[0];
  }
}

/** An omitted operand is a hole. Results past the node's outputs may be left out. */
export type Body = (b: Composer, call: Call, operands: readonly Value[]) => Value | Value[];

/** An operator whose envelope is that of its body. */
export type Composed = Omit<Operator, "evaluate"> & { readonly body: Body };

/** Bounds each part, and builds nothing. The parts are those of the newest opset, whichever the model has. */
class Evaluator extends Composer {
  readonly opset = NEWEST_OPSET;

  constructor(
    readonly operators: ReadonlyMap<string, Operator>,
    readonly whole: Call,
  ) {
    super();
  }

  add(op: string, { inputs: given, params, outputs }: Drawn): Value[] {
    const signature = signatureOf(op, this.opset)!;
    const inputs = given.map((input) => input?.envelope);
    // A call reads a parameter from an attribute as well as from an operand.
    const attrs: Record<string, Attribute> = {};
    for (const name in params) {
      const param = params[name];
      if (param === undefined) continue;
      if (isValue(param)) inputs[signature.inputs.findIndex((operand) => operand.name === name)] = param.envelope;
      else attrs[name] = param;
    }
    const part = { op, inputs: [], outputs: Array<string>(outputs).fill("part"), attrs };
    const [operator, { run, profile }] = [this.operators.get(op)!, this.whole];
    const call = new Call(part, signature, inputs as Envelope[], run);
    const results = profile ? evaluateProfiled(operator, call, profile) : operator.evaluate(call);
    return Array.isArray(results) ? results.map((result) => valueOf("", result)) : [valueOf("", results)];
  }

  constant(dtype: DType, shape: Shape, values: ArrayLike<number>): Value {
    return valueOf("", literal(dtype, shape, values));
  }

  either(...ways: (() => Value)[]): Value {
    return valueOf("", ways.map((way) => way().envelope).reduce(either));
  }

  allowing(x: Value, widen: (envelope: Envelope) => Envelope): Value {
    return valueOf("", widen(x.envelope));
  }

  override shortcut(parts: () => Value, bound: () => Envelope | undefined): Value {
    const envelope = bound();
    return envelope ? valueOf("", envelope) : parts();
  }

  inlined(subgraph: Graph, inputs: readonly Value[]): Value[] {
    return this.whole
      .run(
        subgraph,
        inputs.map(({ envelope }) => envelope),
      )
      .map((result) => valueOf("", result));
  }
}

/** Gives a composed operator its `evaluate`. `operators` is where its parts are looked up. */
export function completed(definition: Operator | Composed, operators: ReadonlyMap<string, Operator>): Operator {
  if ("evaluate" in definition) return definition;
  return {
    ...definition,
    composed: true,
    evaluate(call) {
      const operands = call.inputs.map((input) => input && valueOf("", input));
      try {
        const results = [definition.body(new Evaluator(operators, call), call, operands)].flat();
        return results.slice(0, call.node.outputs.length).map(({ envelope }) => envelope);
      } catch (error) {
        // No spec says what a vendor's operator must refuse, and another release may take this node.
        throw call.signature.vendor && error instanceof InvalidNode
          ? new NoResult("no-envelope", error.message)
          : error;
      }
    },
  };
}
