// Values as Python spells them. Whatever comes from a model is written as a literal, never as code.
import { scalarText } from "../graph/text.js";
import { type DType, isFloat } from "../tensor/dtype.js";
import { formulaOf, periodOf } from "../tensor/formulas.js";
import { range } from "../tensor/shape.js";
import { bytesOf, elementOf, type Scalar, type Tensor } from "../tensor/tensor.js";

/** A tensor with more elements is written by a formula, or else as its bytes. */
const MOST_SPELLED = 600;

export type Argument = string | number | { readonly text: string } | false | undefined;

export const joined = (items: readonly Argument[]): string =>
  items.flatMap((item) => (typeof item === "object" ? item.text : item === false ? [] : (item ?? []))).join(", ");

export const list = (items: readonly Argument[]): string => `[${joined(items)}]`;
export const tuple = (items: readonly Argument[]): string => `(${joined(items)}${items.length === 1 ? "," : ""})`;
/** Arguments that are false or missing are left out. */
export const call = (name: string, ...items: Argument[]): string => `${name}(${joined(items)})`;
export const truth = (flag: boolean): string => (flag ? "True" : "False");

/** A 16-bit float meets a Python number in float32, so its value is written in full. */
export function literal(dtype: DType, value: Scalar): string {
  if (dtype === "bool") return truth(Boolean(value));
  if (!isFloat(dtype)) return String(value);
  if (Number.isNaN(value)) return 'float("nan")';
  if (!Number.isFinite(value)) return value > 0 ? 'float("inf")' : 'float("-inf")';
  return scalarText(dtype === "float32" ? dtype : "float64", value).replace(/^-?\d+$/, "$&.0");
}

/** The elements in nested lists, or as a NumPy array whose type holds them exactly. */
export function dataOf(tensor: Tensor): string {
  const { dtype, shape, data } = tensor;
  const nested = (axis: number, start: number, length: number): string =>
    axis === shape.length
      ? literal(dtype, elementOf(tensor, start))
      : list(
          range(shape[axis]).map((at) => nested(axis + 1, start + (at * length) / shape[axis], length / shape[axis])),
        );
  const [formula, period, sides] = [formulaOf(tensor), periodOf(tensor), list(shape)];
  if (data.length === 0) return `np.empty(${sides})`;
  if (formula) return `np.fromfunction(lambda i: ${formula.text}, [${data.length}], dtype="int64").reshape(${sides})`;
  if (period) {
    const values = list(range(period).map((at) => literal(dtype, elementOf(tensor, at))));
    return `np.resize(${dtype === "uint64" ? `np.array(${values}, "uint64")` : values}, ${sides})`;
  }
  if (data.length <= MOST_SPELLED) return nested(0, 0, data.length);
  const bytes = `base64.b64decode("${Buffer.from(bytesOf(tensor)).toString("base64")}")`;
  // NumPy has no bfloat16, whose bits are the upper half of a float32.
  return dtype === "bfloat16"
    ? `(np.frombuffer(${bytes}, "uint16").astype("uint32") << 16).view("float32").reshape(${sides})`
    : `np.frombuffer(${bytes}, "${dtype}").reshape(${sides})`;
}

/** An index that has `item` at `axis`. */
export const indexAt = (axis: number, item: Argument): string => list([...Array<string>(axis).fill(":"), item]);
