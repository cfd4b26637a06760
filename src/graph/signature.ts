import { DTYPES, type DType, TYPES } from "../tensor/dtype.js";
import { type Attribute, type AttributeType, type Attrs, isGraph, isTensor, type Node } from "./graph.js";
// Written by scripts/write-signatures.py.
import rows from "./signatures.json" with { type: "json" };

export interface Operand {
  readonly name: string;
  readonly optional: boolean;
  readonly variadic: boolean;
  /** Operands that share a type variable have one element type. Empty for an operand that shares none. */
  readonly variable: string;
  /** The element types that it takes as a tensor. */
  readonly dtypes: readonly DType[];
  /** The element types that it takes as a sequence of tensors. */
  readonly sequences: readonly DType[];
  /** The element types that it takes as an optional tensor or sequence. */
  readonly optionals: readonly DType[];
}

export interface AttributeRule {
  /** As in AttributeProto, in lower case: int, ints, float, floats, string, strings, tensor, graph and so on. */
  readonly type: string;
  readonly required: boolean;
}

/** What its schema says of one version of an operator. */
export interface Signature {
  /** With its domain in front, unless that is ONNX's own. */
  readonly op: string;
  /** The opset that brought this version. */
  readonly since: number;
  readonly deprecated: boolean;
  /**
   * Defined by ONNX Runtime, which adds operands, attributes and types without a new version. A node that doesn't fit
   * such a signature may be valid for another release.
   */
  readonly vendor: boolean;
  readonly inputs: readonly Operand[];
  readonly outputs: readonly Operand[];
  readonly attrs: ReadonlyMap<string, AttributeRule>;
  readonly defaults: Attrs;
}

type OperandRow = [name: string, arity: "" | "?" | "*", variable: string, ...masks: number[]];
type AttributeRow = [type: string, required: boolean, fallback?: Attribute];
type Row = [string, number, boolean, OperandRow[], OperandRow[], Record<string, AttributeRow>, vendor?: true];

const ROWS = rows as unknown as readonly Row[];

const typesIn = (mask: number): DType[] => DTYPES.filter((dtype) => mask & (1 << TYPES[dtype].code));

const operandOf = ([name, arity, variable, tensors, sequences = 0, optionals = 0]: OperandRow): Operand => ({
  name,
  optional: arity === "?",
  variadic: arity === "*",
  variable,
  dtypes: typesIn(tensors),
  sequences: typesIn(sequences),
  optionals: typesIn(optionals),
});

const VERSIONS = new Map<string, Signature[]>();
for (const [op, since, deprecated, inputs, outputs, attributes, vendor = false] of ROWS) {
  const attrs = new Map<string, AttributeRule>();
  const defaults: Record<string, Attribute> = {};
  for (const [name, [type, required, fallback]] of Object.entries(attributes)) {
    attrs.set(name, { type, required });
    if (fallback !== undefined) defaults[name] = fallback;
  }
  const operands = { inputs: inputs.map(operandOf), outputs: outputs.map(operandOf) };
  VERSIONS.set(op, [...versionsOf(op), { op, since, deprecated, vendor, ...operands, attrs, defaults }]);
}

/**
 * The newest opset whose changes the operators' rules implement. Renewing the signatures doesn't raise it, as an opset
 * may change what an operator does and leave its signature alone.
 */
export const NEWEST_OPSET = 29;

/** Oldest first. */
export function versionsOf(op: string): readonly Signature[] {
  return VERSIONS.get(op) ?? [];
}

/**
 * `opset` is that of ONNX's own domain. One that is newer than we know may have changed any of its operators.
 * com.microsoft has only ever had version 1, which any opset finds.
 */
export function signatureOf(op: string, opset: number): Signature | undefined {
  const versions = versionsOf(op);
  if (opset > NEWEST_OPSET) return versions.at(-1)?.vendor ? versions.at(-1) : undefined;
  for (let i = versions.length - 1; i >= 0; i--) if (versions[i].since <= opset) return versions[i];
  return undefined;
}

export function attributeType(node: Node, name: string, opset: number): AttributeType {
  const known = node.attributeTypes?.get(name) ?? signatureOf(node.op, opset)?.attrs.get(name)?.type;
  if (known) return known as AttributeType;
  const value = node.attrs[name];
  if (isGraph(value) || isTensor(value)) return isGraph(value) ? "graph" : "tensor";
  const kind = typeof [value].flat()[0] === "string" ? "string" : "int";
  return Array.isArray(value) ? `${kind}s` : kind;
}

/** The rule for the operand at `position`, where the last may be variadic. */
export const operandAt = (operands: readonly Operand[], position: number): Operand | undefined =>
  operands[position] ?? (operands.at(-1)?.variadic ? operands.at(-1) : undefined);
