// A sequence or an optional inside a graph. It passes for an envelope with no elements, and those that it holds are
// its items.
import type { DType } from "./dtype.js";
import { blank, type Envelope } from "./envelope.js";

export const sequenceOf = (dtype: DType, items: readonly Envelope[]): Envelope => ({
  ...blank(dtype, [0]),
  container: "sequence",
  items,
});

export const optionalOf = (item: Envelope): Envelope => ({ ...sequenceOf(item.dtype, [item]), container: "optional" });
