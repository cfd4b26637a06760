import { fromFloat16Bits, roundToFloat16, toFloat16Bits } from "./float16.js";
import { BFLOAT16, FLOAT8_E4M3FN, FLOAT8_E5M2, type FloatCodec } from "./narrow-floats.js";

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

interface DataArray {
  new (lengthOrBuffer: number | ArrayBuffer): TensorData;
  readonly BYTES_PER_ELEMENT: number;
}

/** How a float type rounds. */
export interface Precision {
  /** The greatest relative error of one rounding. */
  readonly unit: number;
  readonly max: number;
  /** Anything smaller may be flushed to zero. */
  readonly normal: number;
  /** Up to here, every integer is a value of the type. */
  readonly integers: number;
}

/** All that differs between element types. */
export interface ElementType {
  /** Its number in ONNX's TensorProto.DataType, which attributes such as Cast's `to` hold too. */
  readonly code: number;
  readonly kind: "float" | "signed" | "unsigned" | "bool";
  readonly bits: number;
  readonly array: DataArray;
  /** The least and greatest value. Those of the 64-bit integers are rounded to doubles. */
  readonly range: readonly [number, number];
  /** The widest interval that is still tight, as a share of the element's or its tensor's magnitude. */
  readonly tightWidth: number;
  readonly precision?: Precision;
  /** The nearest value of a float type. */
  readonly round?: (value: number) => number;
  /** For a float type that JavaScript has no array of, and that is stored as bits. */
  readonly codec?: FloatCodec;
  /** The first IR version that has it, for a type that is newer than our oldest. */
  readonly irVersion?: number;
}

const float = (
  code: number,
  array: DataArray,
  facts: Pick<ElementType, "tightWidth" | "precision" | "round" | "codec" | "irVersion">,
): ElementType => ({
  code,
  kind: "float",
  bits: 8 * array.BYTES_PER_ELEMENT,
  array,
  range: [-Infinity, Infinity],
  ...facts,
});

function integer(code: number, kind: "signed" | "unsigned" | "bool", bits: number, array: DataArray): ElementType {
  const least = kind === "signed" ? -(2 ** (bits - 1)) : 0;
  return { code, kind, bits, array, range: [least, least + 2 ** bits - 1], tightWidth: 0 };
}

const coded = (codec: FloatCodec): Pick<ElementType, "round" | "codec"> => ({
  codec,
  round: (value) => codec.decode(codec.encode(value)),
});

/** Those that NumPy and JavaScript's tensor libraries have. The generator draws by this order. */
const COMMON_TYPES = {
  float16: float(10, Uint16Array, {
    tightWidth: 0.05,
    // A little more than half an ULP, as a result may be rounded to float32 first.
    precision: { unit: 2 ** -11 + 2 ** -21, max: 65504, normal: 2 ** -14, integers: 2 ** 11 },
    round: roundToFloat16,
    codec: { decode: fromFloat16Bits, encode: toFloat16Bits },
  }),
  float32: float(1, Float32Array, {
    tightWidth: 0.001,
    precision: { unit: 2 ** -24 + 2 ** -44, max: 3.4028234663852886e38, normal: 2 ** -126, integers: 2 ** 24 },
    round: Math.fround,
  }),
  float64: float(11, Float64Array, {
    tightWidth: 0.001,
    // Four times the backend's own, as our bounds are computed in float64 too.
    precision: { unit: 2 ** -51, max: Number.MAX_VALUE, normal: 2 ** -1022, integers: 2 ** 24 },
    round: (value) => value,
  }),
  int8: integer(3, "signed", 8, Int8Array),
  int16: integer(5, "signed", 16, Int16Array),
  int32: integer(6, "signed", 32, Int32Array),
  int64: integer(7, "signed", 64, BigInt64Array),
  uint8: integer(2, "unsigned", 8, Uint8Array),
  uint16: integer(4, "unsigned", 16, Uint16Array),
  uint32: integer(12, "unsigned", 32, Uint32Array),
  uint64: integer(13, "unsigned", 64, BigUint64Array),
  bool: integer(9, "bool", 1, Uint8Array),
} as const;

export const TYPES = {
  ...COMMON_TYPES,
  bfloat16: float(16, Uint16Array, {
    tightWidth: 0.15,
    precision: { unit: 2 ** -8 + 2 ** -21, max: 255 * 2 ** 120, normal: 2 ** -126, integers: 2 ** 8 },
    ...coded(BFLOAT16),
  }),
  // Nothing computes in these two, so their values are as exact as integers, and their subnormals are not flushed.
  float8e4m3fn: {
    ...float(17, Uint8Array, {
      tightWidth: 0,
      precision: { unit: 2 ** -4, max: 448, normal: 2 ** -9, integers: 2 ** 4 },
      ...coded(FLOAT8_E4M3FN),
    }),
    range: [-448, 448],
    irVersion: 9,
  } as ElementType,
  float8e5m2: float(19, Uint8Array, {
    tightWidth: 0,
    precision: { unit: 2 ** -3, max: 57344, normal: 2 ** -16, integers: 2 ** 3 },
    ...coded(FLOAT8_E5M2),
    irVersion: 9,
  }),
  int4: { ...integer(22, "signed", 4, Int8Array), irVersion: 10 } as ElementType,
  uint4: { ...integer(21, "unsigned", 4, Uint8Array), irVersion: 10 } as ElementType,
} as const;

export type DType = keyof typeof TYPES;

export const DTYPES = Object.keys(TYPES) as readonly DType[];

/** A backend is taken to have these, and the others only if it says so. */
export const COMMON_DTYPES = Object.keys(COMMON_TYPES) as readonly DType[];

const BY_CODE = new Map(DTYPES.map((dtype) => [TYPES[dtype].code, dtype]));

export const dtypeOfOnnxType = (code: number): DType | undefined => BY_CODE.get(code);

export const isFloat = (dtype: DType): boolean => TYPES[dtype].kind === "float";
export const isUnsigned = (dtype: DType): boolean => TYPES[dtype].kind === "unsigned";
export const isInteger = (dtype: DType): boolean => TYPES[dtype].kind === "signed" || isUnsigned(dtype);
/** Whether a double can't hold every value of the type. */
export const isWideInteger = (dtype: DType): boolean => TYPES[dtype].bits === 64 && !isFloat(dtype);
export const isFloat8 = (dtype: DType): boolean => TYPES[dtype].bits === 8 && isFloat(dtype);
/** Whether a file holds two elements a byte. In memory, each has its own. */
export const isPacked = (dtype: DType): boolean => TYPES[dtype].bits === 4;
/** The size of an element in memory. */
export const bytesPer = (dtype: DType): number => TYPES[dtype].array.BYTES_PER_ELEMENT;

/** The float types that operators compute in. */
export const FLOATS = DTYPES.filter((dtype) => isFloat(dtype) && !isFloat8(dtype));
