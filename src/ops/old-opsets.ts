// Opset 11 allowed or settled much that earlier ones are silent on. Exporters wrote such nodes before it all the same,
// so they have envelopes. But a backend owes nothing for them, so they are never generated.
import { isSymbol, type Node, subgraphsOf } from "../graph/graph.js";
import type { Envelope } from "../tensor/envelope.js";
import { sameShape } from "../tensor/shape.js";

/** Before it, operators broadcast by rules of their own. */
export const OLDEST_OPSET = 7;
export const SETTLED_OPSET = 11;

/** The operands that count from the end only since then, by position. */
const COUNTING: Readonly<Record<string, number>> = { Gather: 1, Scatter: 1, OneHot: 0, Slice: 3 };
/** How these map coordinates was left open. */
const UNSETTLED = new Set(["Resize", "Upsample", "Scan"]);
/** These broadcast from opset 8 on. */
const VARIADIC = new Set(["Max", "Min", "Sum", "Mean"]);

/** A side that is left open may hide that they differ. */
function hasBranchesOfOneShape(node: Node): boolean {
  const [first, second] = subgraphsOf(node).map(({ outputs }) => outputs.map(({ shape }) => shape));
  const isTold = first.every((shape) => shape?.every((dim) => typeof dim === "number" || isSymbol(dim)));
  return isTold && JSON.stringify(first) === JSON.stringify(second);
}

export function isAheadOfOpset(node: Node, opset: number, lookup: (name: string) => Envelope | undefined): boolean {
  if (opset >= SETTLED_OPSET) return false;
  const { op, attrs, inputs } = node;
  const operands = inputs.map((name) => lookup(name));
  const axes = [attrs.axis, attrs.axes].flat();
  return (
    UNSETTLED.has(op) ||
    axes.some((axis) => typeof axis === "number" && axis < 0) ||
    (op.endsWith("queeze") && axes.some((axis, at) => Number(axis) < Number(axes[at - 1]))) ||
    (operands[COUNTING[op]]?.lo.some((index) => index < 0) ?? false) ||
    (opset < 8 && VARIADIC.has(op) && operands.some((own) => !sameShape(own?.shape ?? [], operands[0]?.shape ?? []))) ||
    (op === "ConvTranspose" &&
      (attrs.output_shape !== undefined || attrs.auto_pad === "SAME_UPPER" || attrs.auto_pad === "SAME_LOWER")) ||
    (op === "If" && !hasBranchesOfOneShape(node)) ||
    (op === "Loop" && inputs.length < 3)
  );
}
