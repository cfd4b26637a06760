// One fault often shows through many operators: in the code that a family shares, or after any bystander. Trying the
// plainest relative makes those one finding.
import { signatureOf } from "../../graph/signature.js";
import { OPERATORS } from "../../ops/table.js";
import { hasLongSide } from "./long-sides.js";
import type { Reducer } from "./reducer.js";
import { replacing } from "./structure.js";

export const plainOperators: Reducer = function* (specimen) {
  const { nodes, opset } = specimen.graph;
  // Two relatives that both fail when long may have a threshold and a fault each.
  if (hasLongSide(specimen)) return;
  for (const node of nodes.slice(-12)) {
    const family = OPERATORS.get(node.op)?.family;
    // A lone elementwise node has a kernel of its own, and two such faults on one input are still two.
    if (!family || (nodes.length === 1 && family.ownKernels)) continue;
    for (const op of family.plainest) {
      if (op === node.op) break;
      const attrs = Object.entries(node.attrs).filter(([name]) => signatureOf(op, opset)?.attrs.has(name));
      yield replacing(specimen, node, { ...node, op, attrs: Object.fromEntries(attrs) });
    }
  }
};
