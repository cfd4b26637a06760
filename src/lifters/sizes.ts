// People compute with sizes as Python integers, where ONNX has small tensors. That is how a compiler comes to see symbols.
import { sliceCoordinates } from "../ops/cropping.js";
import { exactNumbers } from "../ops/operator.js";
import { range } from "../tensor/shape.js";
import type { Site } from "./site.js";

type Items = readonly string[];
type Rule = (site: Site, operands: readonly Items[]) => Items | false;

const same: Rule = (_, [items]) => items;

const arithmetic =
  (operator: string): Rule =>
  ({ y }, [a, b]) =>
    range(y.sides[0] ?? 1).map((at) => `(${a[at % a.length]} ${operator} ${b[at % b.length]})`);

const RULES: Readonly<Record<string, Rule>> = {
  Identity: same,
  Cast: same,
  Squeeze: same,
  Unsqueeze: same,
  Reshape: same,
  Concat: (_, parts) => parts.flat(),
  Gather: (site, [items]) => site.fixed(({ inputs }) => exactNumbers(inputs[1], "indices")).map((at) => items.at(at)!),
  Slice(site, [items]) {
    const [[start], [end], [step]] = ["starts", "ends", "steps"].map((name) => site.numbers(name) ?? [1]);
    return start !== undefined && sliceCoordinates(items.length, start, end, step).map((at) => items[at]);
  },
  ReduceProd: (site, [items]) => site.y.types[0].shape.every((side) => side === 1) && [`(${items.join(" * ") || 1})`],
  Add: arithmetic("+"),
  Sub: arithmetic("-"),
  Mul: arithmetic("*"),
  // Python rounds down, and ONNX towards zero.
  Div: (site, operands) => site.inputs.every(({ mayBeNegative }) => !mayBeNegative) && arithmetic("//")(site, operands),
};

/** A size that overflows would wrap in a tensor, and not in Python. */
const LARGEST = 2 ** 31;

/** The result's elements as Python expressions, if it is a size or is made of sizes. */
export function itemsOf(site: Site): Items | false {
  const { node, x, y, inputs } = site;
  if (node.op === "Size")
    return [x.sizes.map((_, axis) => `${x}.shape[${axis}]`).join(" * ") || "1"].map((own) => `(${own})`);
  if (node.op === "Shape")
    return range(x.rank)
      .slice(site.number("start", 0), site.number("end", x.rank))
      .map((axis) => `${x}.shape[${axis}]`);
  const isSmall = y.types.every((type) => "lo" in type && type.lo.every((value) => Math.abs(value) < LARGEST));
  const isOfSizes =
    Object.hasOwn(RULES, node.op) &&
    [x, y].every(({ dtype, rank, isFixed }) => dtype === "int64" && rank <= 1 && isFixed) &&
    inputs.every((operand) => !operand || operand.holding.items) &&
    inputs.some((operand) => operand && !operand.holding.isConstant);
  return (
    isSmall &&
    isOfSizes &&
    RULES[node.op](
      site,
      inputs.map((operand) => operand?.holding.items ?? []),
    )
  );
}
