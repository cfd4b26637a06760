// Whether a graph that wasn't built node by node is one that a case may have.
import type { Specimen } from "../edits/reducer.js";
import { allNodes, type Node } from "../graph/graph.js";
import { signatureOf } from "../graph/signature.js";
import { nodeLabel } from "../graph/text.js";
import { parameterName } from "../ops/kin.js";
import { OPERATORS } from "../ops/table.js";
import { hasBothPaddings } from "../ops/window.js";
import { takesForm } from "./form-support.js";
import { isNarrow, portTypeOf, takesInside } from "./narrow-types.js";
import { type CaseSpace, hasRefusedTrait, isExcluded, refusedTypes, traitKeys } from "./space.js";

function takesNode({ graph, lookup }: Specimen, node: Node, { support }: CaseSpace): boolean {
  const [signature, operator] = [signatureOf(node.op, graph.opset), OPERATORS.get(node.op)];
  if (!signature || signature.deprecated || !operator || isExcluded(support, node.op)) return false;
  if (hasBothPaddings(node.attrs)) return false;
  const [first, result] = [lookup(node.inputs[0]), lookup(node.outputs.find(Boolean)!)];
  // What lies in a subgraph has no envelope of its own.
  if (!result) return true;
  const subject = operator.takes?.result ? undefined : lookup(node.inputs[operator.takes?.position ?? 0]);
  const [refused, isConstant] = [
    refusedTypes(support, signature),
    (name: string): boolean => graph.constants.has(name),
  ];
  const isFed = (name: string, at: number): boolean =>
    (parameterName(node, at, graph.opset) ?? "indices") !== "indices" &&
    graph.inputs.some((port) => port.name === name);
  return (
    !(subject && refused.includes(subject.dtype)) &&
    !((!subject || isNarrow(result.dtype)) && refused.includes(result.dtype)) &&
    (support.dynamicShapes || !node.inputs.some(isFed)) &&
    !hasRefusedTrait(support, () => traitKeys(signature, node, isConstant, first?.shape.length ?? 0))
  );
}

/** Why the backend's support table or the user's flags keep the graph out, if they do. */
export function whyLeftOut(specimen: Specimen, space: CaseSpace): string | undefined {
  const [{ graph, envelopes }, { support }] = [specimen, space];
  const [oldest, newest] = support.opsets;
  if (graph.opset < oldest || graph.opset > newest)
    return `cases have the opsets ${oldest} to ${newest}, and it has ${graph.opset}`;
  const node = allNodes(graph).find((own) => !takesNode(specimen, own, space));
  if (node) return `no case can hold its ${nodeLabel(node)}`;
  const wanted = space.dtypes?.map((dtype) => portTypeOf(support, dtype));
  const { dtype } =
    [...graph.inputs, ...graph.outputs].find((port) => !support.dtypes.includes(port.dtype)) ??
    graph.inputs.find((port) => wanted && !wanted.includes(port.dtype)) ??
    [...envelopes.values()].find((value) => !takesInside(support, value.dtype)) ??
    {};
  if (dtype) return `no case can hold its ${dtype}`;
  return takesForm(support, graph) ? undefined : "the backend declines the form in which it is written";
}
