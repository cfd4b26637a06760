// What an operator's definition says of its relatives and its operands.
import type { Node } from "../graph/graph.js";
import { operandAt, signatureOf, versionsOf } from "../graph/signature.js";
import type { DType } from "../tensor/dtype.js";
import type { Roles } from "./operator.js";
import * as sequences from "./sequences.js";
import { OPERATORS } from "./table.js";

/** The operator that stands for the family of `op`. */
export const familyHeadOf = (op: string): string => OPERATORS.get(op)?.family?.plainest[0] ?? op;

/** The operand's name in the spec, if it has this role. */
export function operandInRole(role: keyof Roles, op: string, position: number, opset: number): string | undefined {
  const name = operandAt(signatureOf(op, opset)?.inputs ?? [], position)?.name;
  return name !== undefined && OPERATORS.get(op)?.[role]?.includes(name) ? name : undefined;
}

/** The name of the parameter that this operand is. The spec calls ConstantOfShape's shape "input". */
export const parameterName = (node: Node, position: number, opset: number): string | undefined =>
  operandInRole("parameters", node.op, position, opset)?.replace(/^input$/, "shape");

export const runsSubgraph = (op: string): boolean =>
  [...versionsOf(op)[0].attrs.values()].some(({ type }) => type === "graph");

/** Whether it is there to make or read sequences or optionals. */
export const handlesContainers = (op: string): boolean => Object.hasOwn(sequences, op);

/** The element types of the operand that a node of `op` is built around. */
export function subjectTypes(op: string, opset: number): readonly DType[] {
  const [signature, { takes }] = [signatureOf(op, opset), OPERATORS.get(op)!];
  if (!signature || signature.deprecated) return [];
  const operand = takes?.result ? signature.outputs[0] : signature.inputs[takes?.position ?? 0];
  return [operand.dtypes, operand.sequences, operand.optionals].find(({ length }) => length > 0) ?? [];
}
