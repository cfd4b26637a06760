import { DTYPES, type DType } from "../tensor/dtype.js";
import type { Attribute, Attrs } from "./graph.js";
// Written by scripts/write-signatures.py.
import rows from "./signatures.json" with { type: "json" };

export interface Operand {
  readonly name: string;
  readonly optional: boolean;
  readonly variadic: boolean;
  /** Operands that share a type variable have one element type. Empty for an operand that shares none. */
  readonly variable: string;
  readonly dtypes: readonly DType[];
}

export interface AttributeRule {
  /** As in AttributeProto, in lower case: int, ints, float, floats, string, strings, tensor, graph and so on. */
  readonly type: string;
  readonly required: boolean;
}

/** What the ONNX spec says of one version of an operator. */
export interface Signature {
  readonly op: string;
  /** The opset that brought this version. */
  readonly since: number;
  readonly deprecated: boolean;
  readonly inputs: readonly Operand[];
  readonly outputs: readonly Operand[];
  readonly attrs: ReadonlyMap<string, AttributeRule>;
  readonly defaults: Attrs;
}

type OperandRow = [name: string, arity: "" | "?" | "*", variable: string, typeMask: number];
type AttributeRow = [type: string, required: boolean, fallback?: Attribute];
type Row = [string, number, boolean, OperandRow[], OperandRow[], Record<string, AttributeRow>];

const operandOf = ([name, arity, variable, typeMask]: OperandRow): Operand => ({
  name,
  optional: arity === "?",
  variadic: arity === "*",
  variable,
  dtypes: DTYPES.filter((_, bit) => typeMask & (1 << bit)),
});

const VERSIONS = new Map<string, Signature[]>();
for (const [op, since, deprecated, inputs, outputs, attributes] of rows as unknown as Row[]) {
  const attrs = new Map<string, AttributeRule>();
  const defaults: Record<string, Attribute> = {};
  for (const [name, [type, required, fallback]] of Object.entries(attributes)) {
    attrs.set(name, { type, required });
    if (fallback !== undefined) defaults[name] = fallback;
  }
  const operands = { inputs: inputs.map(operandOf), outputs: outputs.map(operandOf) };
  VERSIONS.set(op, [...versionsOf(op), { op, since, deprecated, ...operands, attrs, defaults }]);
}

export const NEWEST_OPSET = Math.max(...(rows as unknown as Row[]).map(([, since]) => since));

/** Oldest first. */
export function versionsOf(op: string): readonly Signature[] {
  return VERSIONS.get(op) ?? [];
}

export function signatureOf(op: string, opset: number): Signature | undefined {
  const versions = versionsOf(op);
  for (let i = versions.length - 1; i >= 0; i--) if (versions[i].since <= opset) return versions[i];
  return undefined;
}

/** The rule for the operand at `position`, where the last may be variadic. */
export const operandAt = (operands: readonly Operand[], position: number): Operand | undefined =>
  operands[position] ?? (operands.at(-1)?.variadic ? operands.at(-1) : undefined);
