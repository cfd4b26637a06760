import { plane } from "./arrays.js";
import { BYTES, type DType, isWideInteger } from "./dtype.js";
import { fromFloat16Bits, toFloat16Bits } from "./float16.js";
import { checkedSize, type Shape, sameShape, sizeOf } from "./shape.js";

export type TensorData =
  | Float32Array
  | Float64Array
  | Int8Array
  | Int16Array
  | Int32Array
  | BigInt64Array
  | Uint8Array
  | Uint16Array
  | Uint32Array
  | BigUint64Array;

export interface TensorType {
  readonly dtype: DType;
  readonly shape: Shape;
}

/** float16 data is a Uint16Array of bits, and bool data a Uint8Array. */
export interface Tensor extends TensorType {
  readonly data: TensorData;
}

/** Tensors by name. A Map, because a model may call a value `__proto__`. */
export type Tensors = ReadonlyMap<string, Tensor>;

export type Scalar = number | bigint;

export const ARRAY_OF = {
  float16: Uint16Array,
  float32: Float32Array,
  float64: Float64Array,
  int8: Int8Array,
  int16: Int16Array,
  int32: Int32Array,
  int64: BigInt64Array,
  uint8: Uint8Array,
  uint16: Uint16Array,
  uint32: Uint32Array,
  uint64: BigUint64Array,
  bool: Uint8Array,
} as const;

/** Rounds `values` to the type. Values for an integer type must be integers. */
export function tensorOf(dtype: DType, shape: Shape, values: ArrayLike<Scalar>): Tensor {
  const data: TensorData = new ARRAY_OF[dtype](sizeOf(shape));
  if (values.length !== data.length) throw new Error(`${values.length} values don't fill [${shape.join()}]`);
  if (isWideInteger(dtype)) for (let i = 0; i < data.length; i++) data[i] = BigInt(values[i]);
  else if (dtype === "float16") for (let i = 0; i < data.length; i++) data[i] = toFloat16Bits(Number(values[i]));
  else for (let i = 0; i < data.length; i++) data[i] = Number(values[i]);
  return { dtype, shape, data };
}

export function filledTensor(dtype: DType, shape: Shape, value: Scalar): Tensor {
  return tensorOf(dtype, shape, Array<Scalar>(checkedSize(shape)).fill(value));
}

/** Copies `bytes` into a fresh, aligned buffer. */
export function tensorFromBytes(dtype: DType, shape: Shape, bytes: Uint8Array): Tensor {
  const copy = new Uint8Array(sizeOf(shape) * BYTES[dtype]);
  copy.set(bytes);
  return { dtype, shape, data: new ARRAY_OF[dtype](copy.buffer) };
}

export const bytesOf = ({ data }: Tensor): Uint8Array => new Uint8Array(data.buffer, data.byteOffset, data.byteLength);

/** One element, exactly: a bigint for the 64-bit integers. */
export const elementOf = ({ dtype, data }: Tensor, index: number): Scalar =>
  dtype === "float16" ? fromFloat16Bits(data[index] as number) : data[index];

export const elementsOf = (tensor: Tensor): Scalar[] =>
  Array.from({ length: tensor.data.length }, (_, index) => elementOf(tensor, index));

/** All elements as doubles, which rounds 64-bit integers beyond 2^53. */
export function numbersOf({ dtype, data }: Tensor): Float64Array {
  const numbers = plane(data.length);
  if (dtype === "float16") for (let i = 0; i < data.length; i++) numbers[i] = fromFloat16Bits(data[i] as number);
  else if (isWideInteger(dtype)) for (let i = 0; i < data.length; i++) numbers[i] = Number(data[i]);
  else numbers.set(data as Float64Array);
  return numbers;
}

export const sameType = (a: TensorType, b: TensorType): boolean => a.dtype === b.dtype && sameShape(a.shape, b.shape);

/** Equal bits, except that all NaNs count as equal. */
export function sameBits(a: Tensor, b: Tensor): boolean {
  if (!sameType(a, b)) return false;
  for (let i = 0; i < a.data.length; i++) if (!Object.is(elementOf(a, i), elementOf(b, i))) return false;
  return true;
}

export const typeText = ({ dtype, shape }: TensorType): string => `${dtype}[${shape.join(",")}]`;
