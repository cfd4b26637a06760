import { plane } from "./arrays.js";
import { bytesPer, type DType, isWideInteger, type TensorData, TYPES } from "./dtype.js";
import { checkedSize, type Shape, sameShape, sizeOf } from "./shape.js";

export interface TensorType {
  readonly dtype: DType;
  readonly shape: Shape;
  /** For a value inside a graph that holds tensors of `dtype`, and isn't one. */
  readonly container?: "sequence" | "optional";
}

/** float16 data is a Uint16Array of bits, and bool data a Uint8Array. */
export interface Tensor extends TensorType {
  readonly data: TensorData;
}

/** Tensors by name. A Map, because a model may call a value `__proto__`. */
export type Tensors = ReadonlyMap<string, Tensor>;

export type Scalar = number | bigint;

/** Rounds `values` to the type. Values for an integer type must be integers. */
export function tensorOf(dtype: DType, shape: Shape, values: ArrayLike<Scalar>): Tensor {
  const { array, codec } = TYPES[dtype];
  const data = new array(sizeOf(shape));
  if (values.length !== data.length) throw new Error(`${values.length} values don't fill [${shape.join()}]`);
  if (isWideInteger(dtype)) for (let i = 0; i < data.length; i++) data[i] = BigInt(values[i]);
  else if (codec) for (let i = 0; i < data.length; i++) data[i] = codec.encode(Number(values[i]));
  else for (let i = 0; i < data.length; i++) data[i] = Number(values[i]);
  return { dtype, shape, data };
}

export function filledTensor(dtype: DType, shape: Shape, value: Scalar): Tensor {
  return tensorOf(dtype, shape, Array<Scalar>(checkedSize(shape)).fill(value));
}

/** Copies `bytes` into a fresh, aligned buffer. */
export function tensorFromBytes(dtype: DType, shape: Shape, bytes: Uint8Array): Tensor {
  const copy = new Uint8Array(sizeOf(shape) * bytesPer(dtype));
  copy.set(bytes);
  return { dtype, shape, data: new TYPES[dtype].array(copy.buffer) };
}

export const bytesOf = ({ data }: Tensor): Uint8Array => new Uint8Array(data.buffer, data.byteOffset, data.byteLength);

/** One element, exactly: a bigint for the 64-bit integers. */
export const elementOf = ({ dtype, data }: Tensor, index: number): Scalar =>
  TYPES[dtype].codec?.decode(data[index] as number) ?? data[index];

export const elementsOf = (tensor: Tensor): Scalar[] =>
  Array.from({ length: tensor.data.length }, (_, index) => elementOf(tensor, index));

/** All elements as doubles, which rounds 64-bit integers beyond 2^53. */
export function numbersOf({ dtype, data }: Tensor): Float64Array {
  const numbers = plane(data.length);
  const { codec } = TYPES[dtype];
  if (codec) for (let i = 0; i < data.length; i++) numbers[i] = codec.decode(data[i] as number);
  else if (isWideInteger(dtype)) for (let i = 0; i < data.length; i++) numbers[i] = Number(data[i]);
  else numbers.set(data as Float64Array);
  return numbers;
}

export const sameType = (a: TensorType, b: TensorType): boolean =>
  a.dtype === b.dtype && a.container === b.container && sameShape(a.shape, b.shape);

/** Equal bits, except that all NaNs count as equal. */
export function sameBits(a: Tensor, b: Tensor): boolean {
  if (!sameType(a, b)) return false;
  for (let i = 0; i < a.data.length; i++) if (!Object.is(elementOf(a, i), elementOf(b, i))) return false;
  return true;
}

export const typeText = ({ dtype, shape }: TensorType): string => `${dtype}[${shape.join(",")}]`;
