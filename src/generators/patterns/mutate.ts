// One mutator for every pattern: it changes a thing or two about nodes as they are built.
import { signatureOf } from "../../graph/signature.js";
import type { Drawn, Params, Value } from "../../ops/draft.js";
import { operandInRole } from "../../ops/kin.js";
import { OPERATORS } from "../../ops/table.js";
import { isFloat, TYPES } from "../../tensor/dtype.js";
import { range, sameShape, sizeOf } from "../../tensor/shape.js";
import { elementsOf, filledTensor, type Tensor } from "../../tensor/tensor.js";
import { need } from "../builder.js";
import type { Sketch } from "../sketch.js";

interface Target {
  readonly op: string;
  readonly drawn: Drawn;
  /** Has the value read by something outside the pattern as well. */
  readonly share: (value: Value) => void;
}

type Mutation = (b: Sketch, target: Target) => readonly [string, Drawn];

const isRigid = (b: Sketch, op: string, position: number): boolean =>
  operandInRole("rigid", op, position, b.opset) !== undefined;

function onOperand(
  change: (b: Sketch, operand: Value, target: Target) => Value | undefined,
  only?: "constants",
): Mutation {
  return (b, target) => {
    const { op, drawn } = target;
    const at = b.rng.pick(
      range(drawn.inputs.length).filter(
        (position) => drawn.inputs[position] && (!only || b.constants.has(drawn.inputs[position].name)),
      ),
    );
    need(at !== undefined);
    const changed = change(b, drawn.inputs[at]!, target);
    need(changed && (!isRigid(b, op, at) || sameShape(changed.shape, drawn.inputs[at]!.shape)));
    return [op, { ...drawn, inputs: drawn.inputs.with(at, changed) }];
  };
}

const onConstant = (change: (b: Sketch, tensor: Tensor, widest: Value) => Value): Mutation =>
  onOperand(
    (b, { name }, { drawn }) =>
      change(
        b,
        b.constants.get(name)!,
        drawn.inputs.filter((input) => input !== undefined).reduce((a, c) => (c.shape.length > a.shape.length ? c : a)),
      ),
    "constants",
  );

const PARAMETER_DRAWS = 3;

export const MUTATIONS: Readonly<Record<string, Mutation>> = {
  /** An axis, keepdims or any other parameter, as the operator itself would draw it. */
  parameter(b, { op, drawn }) {
    const { draw, takes } = OPERATORS.get(op)!;
    const x = drawn.inputs[takes?.position ?? 0];
    need(x && draw && x.shape.length >= (takes?.ranks?.[0] ?? 0) && x.shape.length <= (takes?.ranks?.[1] ?? 5));
    const { defaults = {} } = signatureOf(op, b.opset) ?? {};
    // Over several draws, a flag that is mostly left alone gets the same chance as an axis.
    const others = Object.fromEntries(
      range(PARAMETER_DRAWS)
        .flatMap(() => Object.entries(draw(b, x)?.params ?? {}))
        .filter(([key, value]) => value !== undefined && value !== (drawn.params[key] ?? defaults[key])),
    );
    const name = b.rng.pick(Object.keys(others));
    need(name);
    return [op, { ...drawn, params: { ...drawn.params, [name]: others[name] } }];
  },
  operandOrder(b, { op, drawn }) {
    need(drawn.inputs.length > 1);
    const at = b.rng.below(drawn.inputs.length - 1);
    need(!isRigid(b, op, at) && !isRigid(b, op, at + 1));
    return [op, { ...drawn, inputs: drawn.inputs.with(at, drawn.inputs[at + 1]).with(at + 1, drawn.inputs[at]) }];
  },
  sibling(b, { op, drawn }) {
    const { siblings } = OPERATORS.get(op)!;
    need(siblings);
    return [b.rng.pick(siblings.filter((other) => other !== op)), drawn];
  },
  omittedOperand(_, { op, drawn }) {
    need(drawn.inputs.length > 1);
    return [op, { ...drawn, inputs: drawn.inputs.slice(0, -1) }];
  },
  constantValue: onConstant((b, tensor) => {
    const first = Number(elementsOf(tensor)[0] ?? 0);
    const near = isFloat(tensor.dtype) ? [first * 1.02, -first, 1e-9] : [];
    return b.stored(
      filledTensor(tensor.dtype, tensor.shape, b.rng.pick([0, 1, tensor.dtype === "bool" ? 1 : 2, ...near])),
    );
  }),
  constantRank: onConstant((b, tensor, widest) => {
    const ones = range(b.rng.between(1, Math.max(1, widest.shape.length + 1 - tensor.shape.length))).map(() => 1);
    return b.stored({ ...tensor, shape: b.rng.chance(0.75) ? [...ones, ...tensor.shape] : [...tensor.shape, 1] });
  }),
  constantBroadcast: onConstant((b, tensor, widest) => {
    const shape = b.narrowed(widest.shape);
    return b.stored(
      sizeOf(tensor.shape) === 1 && b.rng.chance(0.5)
        ? filledTensor(tensor.dtype, shape, elementsOf(tensor)[0])
        : b.tensor(tensor.dtype, shape),
    );
  }),
  constantAsInput: onConstant(
    (b, tensor) => (
      need(b.setting.dtypes.includes(tensor.dtype) && (b.support.dynamicShapes || isFloat(tensor.dtype))),
      b.input(tensor)
    ),
  ),
  otherOperand: onOperand((b, operand) =>
    b.rng.chance(0.5) ? b.fed(operand.dtype, operand.shape) : b.partner(operand),
  ),
  sameOperand: onOperand((b, operand, { drawn }) =>
    b.rng.pick(drawn.inputs.filter((other) => other && other !== operand)),
  ),
  extraConsumer: onOperand((_, operand, { share }) => (share(operand), operand)),
  noOpBetween: onOperand((b, x) =>
    b.rng.pick([
      () => b.op("Identity", [x]),
      () => b.op("Identity", [x]),
      () => b.op("Cast", [x], { to: TYPES[x.dtype].code }),
      () => b.op("Dropout", [x]),
      () => b.op("Reshape", [x], { shape: x.shape }),
      () => b.op("Transpose", [x], { perm: x.shape.length > 0 ? range(x.shape.length) : undefined }),
    ])(),
  ),
  identityPermutation(_, { op, drawn }) {
    need(op === "Transpose" && drawn.inputs[0]!.shape.length > 0);
    return [op, { ...drawn, params: { perm: range(drawn.inputs[0]!.shape.length) } }];
  },
};

/** Parameters, ranks, shared operands and no-ops are what matchers most often forget to check. */
const NAMES = [
  ...Object.keys(MUTATIONS),
  "parameter",
  "parameter",
  "parameter",
  "constantRank",
  "sameOperand",
  "noOpBetween",
];

/** A matcher that checks each condition alone may still miss two at once. */
const SECOND_CHANCE = 0.3;
/** Whoever wrote a pattern with another parameter mostly did so in every node of that operator. */
const THROUGHOUT_CHANCE = 0.5;

const changedParams = (before: Drawn, after: Drawn): Params =>
  Object.fromEntries(Object.entries(after.params).filter(([name, value]) => value !== before.params[name]));

/**
 * Runs `build` with a mutation at the node at `position`, or the first later one that allows it, and now and then with
 * a second one from there on. Gives up if no node allows the first.
 */
export function mutated<T>(b: Sketch, position: number, share: Target["share"], build: () => T): T {
  const { rng } = b;
  const left = range(rng.chance(SECOND_CHANCE) ? 2 : 1).map(() => MUTATIONS[rng.pick(NAMES)]);
  const [wanted, isThroughout, kept] = [left.length, rng.chance(THROUGHOUT_CHANCE), new Map<string, Params>()];
  let seen = 0;
  const intercept: Sketch["intercept"] = (op, given) => {
    let drawn = kept.has(op) ? { ...given, params: { ...given.params, ...kept.get(op) } } : given;
    if (seen++ < position) return [op, drawn];
    b.intercept = undefined;
    for (let changed; left.length > 0 && (changed = b.attempt(() => left[0](b, { op, drawn, share }))); left.shift()) {
      if (isThroughout) kept.set(op, { ...kept.get(op), ...changedParams(drawn, changed[1]) });
      [op, drawn] = changed;
    }
    b.intercept = intercept;
    return [op, drawn];
  };
  b.intercept = intercept;
  try {
    const built = build();
    need(left.length < wanted);
    return built;
  } catch (error) {
    // The rest of a pattern counts on axes that a mutation may have taken away.
    need(!(error instanceof RangeError && left.length < wanted));
    throw error;
  } finally {
    b.intercept = undefined;
  }
}
