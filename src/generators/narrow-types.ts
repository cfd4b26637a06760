// bfloat16, float8 and the 4-bit integers. Many backends take them only inside a model, so they are cast at its ends.
import type { Value } from "../ops/draft.js";
import { COMMON_DTYPES, type DType, DTYPES, isFloat, isUnsigned, TYPES } from "../tensor/dtype.js";
import type { Sketch } from "./sketch.js";
import type { Support } from "./space.js";

export const NARROW_DTYPES = DTYPES.filter((dtype) => !COMMON_DTYPES.includes(dtype));

export const isNarrow = (dtype: DType): boolean => NARROW_DTYPES.includes(dtype);

/** Whether a value inside a model may have the type. A common one always may, as operators are probed for each. */
export const takesInside = ({ dtypes, innerDtypes }: Support, dtype: DType): boolean =>
  !isNarrow(dtype) || dtypes.includes(dtype) || (innerDtypes?.includes(dtype) ?? false);

/** The type of the input or output that stands for a value of this one. */
export const portTypeOf = ({ dtypes }: Support, dtype: DType): DType =>
  !isNarrow(dtype) || dtypes.includes(dtype)
    ? dtype
    : isFloat(dtype)
      ? "float32"
      : isUnsigned(dtype)
        ? "uint8"
        : "int8";

/** The types that a case's values may have, so that it can have inputs and outputs for them. */
export const drawableTypes = (support: Support): DType[] =>
  DTYPES.filter((dtype) => takesInside(support, dtype) && support.dtypes.includes(portTypeOf(support, dtype)));

/** `value`, or the same numbers in a type that an output may have. */
export function asOutput(b: Sketch, value: Value): Value | undefined {
  const dtype = portTypeOf(b.support, value.dtype);
  if (dtype === value.dtype) return value;
  const [first, second] = b.rng.shuffled([
    () => b.op("Cast", [value], { to: TYPES[dtype].code }),
    () => b.op("DequantizeLinear", [value, b.constant("float32", [], [1])]),
  ]);
  return b.attempt(first) ?? b.attempt(second);
}
