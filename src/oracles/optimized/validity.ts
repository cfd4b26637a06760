// What an optimizer owes before any value is looked at: valid ONNX that its user can call as before.
import { typeNameOf } from "../../graph/domain.js";
import { allGraphs } from "../../graph/form.js";
import { allNodes, fitsPort, type Graph } from "../../graph/graph.js";
import { signatureOf } from "../../graph/signature.js";
import { nameText, portText } from "../../graph/text.js";
import { decodeWithFlaws, UNTYPED_VALUE_INFO } from "../../onnx/decode.js";
import { InputError } from "../../tensor/input-error.js";
import { type Tensors, typeText } from "../../tensor/tensor.js";

/** How every message about an invalid result begins. */
export const INVALID = "the optimized model is invalid";

/** An optimizer may drop an input or add an output at the end, and nothing else. */
function interfaceComplaint(before: Graph, after: Graph): string | undefined {
  const lost = before.outputs.find((port) => !after.outputs.some(({ name }) => name === port.name));
  if (lost) return `it has lost the output ${nameText(lost.name)}`;
  for (const [at, port] of before.outputs.entries()) {
    // An output that is listed twice may get a name of its own.
    if (before.outputs.findIndex(({ name }) => name === port.name) < at) continue;
    const [own, output] = [after.outputs.at(at), `its output ${nameText(port.name)}`];
    if (own?.name !== port.name)
      return `${output} has moved from place ${at} to ${after.outputs.findIndex(({ name }) => name === port.name)}`;
    if (own.verbatimType && !port.verbatimType)
      return `${output} has ${own.verbatimType.length > 0 ? "another" : "no"} type`;
    if (port.shape && !own.shape) return `${output} has no shape`;
  }
  const added = after.inputs.find((port) => !before.inputs.some(({ name }) => name === port.name));
  return added && `it needs a new input, ${nameText(added.name)}`;
}

/** A call of a function that is gone looks like an operator of an unknown domain. */
function functionComplaint(before: Graph, after: Graph): string | undefined {
  const functions = new Set(allNodes(before).flatMap(({ within = [] }) => within.map(({ name }) => name)));
  const call = allNodes(after).find(({ op }) => functions.has(typeNameOf(op)) && !signatureOf(op, after.opset));
  return call && `it calls the function ${nameText(call.op)}, which it has lost`;
}

/** Throws an InputError that says why the result is invalid. */
export function decodeOptimized(bytes: Uint8Array, before: Graph): Graph {
  const takesSharedNames = allGraphs(before).some(({ sharedNodeName }) => sharedNodeName !== undefined);
  const { graph: after, flaws } = decodeWithFlaws(bytes, undefined, { takesAnyType: true, takesSharedNames });
  const complaint =
    flaws.find((flaw) => flaw !== UNTYPED_VALUE_INFO) ??
    interfaceComplaint(before, after) ??
    functionComplaint(before, after);
  if (complaint) throw new InputError(complaint);
  return after;
}

export function requireFed({ inputs: ports }: Graph, inputs: Tensors): void {
  const misfit = ports.find((port) => !fitsPort(port, inputs.get(port.name)!));
  if (misfit)
    throw new InputError(
      `it declares the input ${portText(misfit)}, but must take ${typeText(inputs.get(misfit.name)!)}`,
    );
}
