import type { Draft, Feature, Span, Value } from "../ops/draft.js";
import { subjectTypes } from "../ops/kin.js";
import { DRAWN_OPS, OPERATORS } from "../ops/table.js";
import type { Profile } from "../ops/profile.js";
import type { Lookup } from "../oracles/envelopes.js";
import { type DType, isFloat, isFloat8, isWideInteger, TYPES } from "../tensor/dtype.js";
import type { Rng } from "../tensor/rng.js";
import { broadcastShape, range, sameShape, type Shape, sizeOf, withElementLimit } from "../tensor/shape.js";
import { elementsOf, filledTensor, sameType, type Scalar, type Tensor, tensorOf } from "../tensor/tensor.js";
import { Builder, elementCount, need } from "./builder.js";
import { drawTensor } from "./inputs.js";
import { portTypeOf } from "./narrow-types.js";
import type { Support } from "./space.js";

export interface Setting {
  readonly opset: number;
  readonly support: Support;
  /** The element types that values may have. */
  readonly dtypes: readonly DType[];
  readonly features: ReadonlySet<Feature>;
}

/** Tensors stay small: compiling is the cost, and small ones have the same edges. */
const NEW_ELEMENTS = 96;
export const MOST_ELEMENTS = 600;
/** Bounding a node may take tables that are far larger than its operands. */
const MOST_IN_PASSING = 2 ** 15;
const VECTOR_SIZES = [7, 8, 9, 15, 16, 17, 31, 32, 33, 63, 64, 65];

/** A builder that also draws. */
export class Sketch extends Builder implements Draft {
  /** The operands that only parameterize a node. They aren't offered as data. */
  readonly #parameters = new Set<string>();
  readonly #side: number;

  constructor(
    readonly rng: Rng,
    readonly setting: Setting,
    prefix?: string,
    outer?: Lookup,
  ) {
    super(setting.opset, setting.support, prefix, outer);
    this.#side = rng.between(2, 4);
  }

  readonly has = (feature: Feature): boolean => this.setting.features.has(feature);

  get profile(): Profile | undefined {
    return this.support.profile;
  }

  /** The inputs and results that a further node may read. */
  get data(): Value[] {
    return this.values.filter(
      ({ name, container }) => !container && !this.constants.has(name) && !this.#parameters.has(name),
    );
  }

  /** Gives up before it computes a tensor that no case of its size would keep. */
  override attempt<T>(build: () => T | undefined): T | undefined {
    return super.attempt(this.outer || this.has("large") ? build : () => withElementLimit(MOST_IN_PASSING, build));
  }

  dim(): number {
    const { rng } = this;
    if (this.has("empty") && rng.chance(0.2)) return 0;
    if (this.has("sizeOne") && rng.chance(0.5)) return 1;
    if (this.has("square")) return this.#side;
    return this.has("vectorSizes") && rng.chance(0.3) ? rng.pick(VECTOR_SIZES) : rng.pick([1, 2, 2, 3, 3, 4, 4, 5, 6]);
  }

  shape([least, most]: Span = [0, 5]): Shape {
    const { rng } = this;
    const rank = rng.pick(
      [0, 1, 1, 2, 2, 2, 2, 3, 3, 3, 4, 4, 4, 5].filter((choice) => choice >= least && choice <= most),
    );
    const dims = range(rank).map(() => this.dim());
    while (sizeOf(dims) > (this.has("vectorSizes") ? 2 * NEW_ELEMENTS : NEW_ELEMENTS)) {
      const axis = rng.below(rank);
      if (dims[axis] < 7 || rng.chance(0.2)) dims[axis] = Math.ceil(dims[axis] / 2);
    }
    return dims;
  }

  dtype(among: readonly DType[]): DType {
    const allowed = among.filter((dtype) => this.setting.dtypes.includes(dtype));
    return this.rng.pick(allowed.length > 0 ? allowed : among);
  }

  spelled(axis: number, rank: number): number {
    return this.has("negativeAxes") && axis < rank && this.rng.chance(0.6) ? axis - rank : axis;
  }

  axis(rank: number): number {
    return this.spelled(this.rng.below(rank), rank);
  }

  axes(rank: number): number[] {
    const axes = this.rng.subset(range(rank));
    return (this.rng.chance(0.2) ? this.rng.shuffled(axes) : axes).map((axis) => this.spelled(axis, rank));
  }

  tensor(dtype: DType, shape: Shape, span?: Span): Tensor {
    need(sizeOf(shape) <= 4 * MOST_ELEMENTS);
    const narrow = this.profile?.narrowed?.[dtype];
    const tensor = drawTensor(this.rng, narrow ?? dtype, shape, this.has, span);
    return narrow ? tensorOf(dtype, shape, elementsOf(tensor)) : tensor;
  }

  /** Where an input can't have the type, it is cast from one that can, or else is a constant. */
  override input(tensor: Tensor, symbols?: readonly string[]): Value {
    const dtype = portTypeOf(this.support, tensor.dtype);
    if (dtype === tensor.dtype) return super.input(tensor, symbols);
    const cast = this.attempt(() => {
      const wide = super.input(tensorOf(dtype, tensor.shape, elementsOf(tensor)), symbols);
      this.#parameters.add(wide.name);
      const saturate = isFloat8(tensor.dtype) ? 0 : undefined;
      return this.op("Cast", [wide], { to: TYPES[tensor.dtype].code, saturate });
    });
    return cast ?? this.stored(tensor);
  }

  given(dtype: DType, shape: Shape, values: ArrayLike<Scalar>): Value {
    const tensor = tensorOf(dtype, shape, values);
    const value =
      this.rng.chance(0.3) && this.setting.dtypes.includes(dtype) ? this.input(tensor) : this.stored(tensor);
    this.#parameters.add(value.name);
    return value;
  }

  /** A new input, or a constant where the case allows no input of the type. */
  fed(dtype: DType, shape: Shape, span?: Span): Value {
    const constant = !this.setting.dtypes.includes(dtype) || (this.has("constantData") && this.rng.chance(0.6));
    const tensor = this.tensor(dtype, shape, span);
    return constant ? this.stored(tensor) : this.input(tensor);
  }

  operand(dtype: DType, shape: Shape, span?: Span): Value {
    const known = span ? [] : this.data.filter((value) => value.dtype === dtype && sameShape(value.shape, shape));
    if (known.length > 0 && this.rng.chance(0.5)) return this.rng.pick(known);
    return this.rng.chance(0.5) ? this.fed(dtype, shape, span) : this.weights(dtype, shape, span);
  }

  row(dtype: DType, length: number): Value {
    const tensor = this.tensor(dtype, [1, length], [-2, 2]);
    return this.setting.dtypes.includes(dtype) ? this.input(tensor, ["rows"]) : this.stored(tensor);
  }

  weights(dtype: DType, shape: Shape, span?: Span): Value {
    const { rng } = this;
    if (rng.chance(0.1)) return this.fed(dtype, shape, span);
    if (this.has("zeroAndOne") && rng.chance(0.6))
      return this.stored(filledTensor(dtype, shape, span && span[0] > 0 ? 1 : rng.below(2)));
    const tensor = this.tensor(dtype, shape, span);
    const sparse = this.has("sparseWeights") && shape.length > 1 && !span;
    return this.stored(
      sparse
        ? tensorOf(
            dtype,
            shape,
            elementsOf(tensor).map((value) => (rng.chance(0.75) ? 0 : value)),
          )
        : tensor,
    );
  }

  narrowed(shape: Shape): Shape {
    const { rng } = this;
    if (rng.chance(0.35)) return shape;
    const ones = rng.chance(0.3) ? 1 : 0.4;
    return shape.slice(rng.between(0, shape.length)).map((dim) => (rng.chance(ones) ? 1 : dim));
  }

  partner(x: Value, span?: Span, dtype = x.dtype): Value {
    const { rng } = this;
    if (!span && dtype === x.dtype && this.has("sameOperand") && rng.chance(0.5)) return x;
    if (!span && rng.chance(0.5)) {
      const known = this.data.filter(
        (value) => value !== x && value.dtype === dtype && broadcastShape(value.shape, x.shape),
      );
      if (known.length > 0) return rng.pick(known);
    }
    const wider = (): Shape => [
      ...(x.shape.length < 5 && rng.chance(0.6) ? [rng.pick([1, this.dim()])] : []),
      ...x.shape.map((dim) => (dim === 1 ? this.dim() : rng.pick([1, dim]))),
    ];
    return this.operand(dtype, rng.chance(0.15) ? wider() : this.narrowed(x.shape), span);
  }

  successor(x: Value, others: readonly Value[] = []): Value {
    const { rng } = this;
    const op = rng.pick(
      x.dtype === "bool"
        ? ["Identity", "And", "Xor"]
        : ["Identity", "Add", "Add", "Sub", "Mul", "Max", isFloat(x.dtype) ? "Tanh" : "Abs"],
    );
    const partner = (): Value =>
      others.length > 0 && rng.chance(0.7) ? rng.pick(others) : this.operand(x.dtype, this.narrowed(x.shape));
    const plain = this.op(op, /Identity|Tanh|Abs/.test(op) ? [x] : [x, partner()]);
    for (let tries = 0; tries < 4 && this.has("richSubgraphs"); tries++) {
      const richer = this.attempt(() => this.#sameTyped(rng.pick(DRAWN_OPS), plain));
      if (richer) return richer;
    }
    return plain;
  }

  /** A node of `op` around `x`, if its result is of `x`'s type and shape. */
  #sameTyped(op: string, x: Value): Value | undefined {
    const operator = OPERATORS.get(op)!;
    const [least, most] = operator.takes?.ranks ?? [0, 5];
    need(x.shape.length >= least && x.shape.length <= most && subjectTypes(op, this.opset).includes(x.dtype));
    const drawn = operator.draw!(this, x);
    const result = drawn && this.add(op, drawn, true)[0];
    return result && sameType(result, x) ? result : undefined;
  }

  /** Data of `x`'s type that differs from it. */
  filler(x: Value, shape = x.shape): Value {
    need(elementCount(x) <= 2 ** 16);
    const tensor = drawTensor(this.rng, x.dtype, shape, undefined, isWideInteger(x.dtype) ? [0, 99] : undefined);
    return this.rng.chance(0.5) && this.support.dtypes.includes(x.dtype) ? this.input(tensor) : this.stored(tensor);
  }

  protected override parameter(tensor: Tensor): Value {
    const atRunTime = this.has("runtimeOperands") && this.setting.dtypes.includes("int64") && this.rng.chance(0.5);
    const value = atRunTime ? this.input(tensor) : this.stored(tensor);
    this.#parameters.add(value.name);
    return value;
  }
}
