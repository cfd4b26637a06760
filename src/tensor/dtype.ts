export const FLOATS = ["float16", "float32", "float64"] as const;
export const SIGNED = ["int8", "int16", "int32", "int64"] as const;
export const UNSIGNED = ["uint8", "uint16", "uint32", "uint64"] as const;
export const DTYPES = [...FLOATS, ...SIGNED, ...UNSIGNED, "bool"] as const;

export type DType = (typeof DTYPES)[number];
export type FloatType = (typeof FLOATS)[number];

export const BYTES: Readonly<Record<DType, number>> = {
  float16: 2,
  float32: 4,
  float64: 8,
  int8: 1,
  int16: 2,
  int32: 4,
  int64: 8,
  uint8: 1,
  uint16: 2,
  uint32: 4,
  uint64: 8,
  bool: 1,
};

/** The numbers of ONNX's TensorProto.DataType, which attributes such as Cast's `to` hold too. */
export const ONNX_TYPE: Readonly<Record<DType, number>> = {
  float32: 1,
  uint8: 2,
  int8: 3,
  uint16: 4,
  int16: 5,
  int32: 6,
  int64: 7,
  bool: 9,
  float16: 10,
  float64: 11,
  uint32: 12,
  uint64: 13,
};

const BY_ONNX_TYPE = new Map(DTYPES.map((dtype) => [ONNX_TYPE[dtype], dtype]));

export const dtypeOfOnnxType = (code: number): DType | undefined => BY_ONNX_TYPE.get(code);

export const isFloat = (dtype: DType): dtype is FloatType =>
  dtype === "float32" || dtype === "float16" || dtype === "float64";
export const isInteger = (dtype: DType): boolean => dtype !== "bool" && !isFloat(dtype);
export const isUnsigned = (dtype: DType): boolean => dtype[0] === "u";
/** Whether a double can't hold every value of the type. */
export const isWideInteger = (dtype: DType): boolean => dtype === "int64" || dtype === "uint64";

/** The least and greatest value of each type. Those of the 64-bit integers are rounded to doubles. */
export const RANGE: Readonly<Record<DType, readonly [number, number]>> = {
  float16: [-Infinity, Infinity],
  float32: [-Infinity, Infinity],
  float64: [-Infinity, Infinity],
  int8: [-128, 127],
  int16: [-32768, 32767],
  int32: [-(2 ** 31), 2 ** 31 - 1],
  int64: [-(2 ** 63), 2 ** 63],
  uint8: [0, 255],
  uint16: [0, 65535],
  uint32: [0, 2 ** 32 - 1],
  uint64: [0, 2 ** 64],
  bool: [0, 1],
};
