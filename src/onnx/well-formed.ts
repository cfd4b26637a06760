// The rules of onnx.proto that a Graph has no room to break. A backend that rejects a model for one of them is right.
import { isFieldSet } from "@bufbuild/protobuf";
import { type AttributeProto, AttributeProtoSchema, type GraphProto, type NodeProto } from "onnx-buf";
import { nameText } from "../graph/text.js";
import { InputError } from "../tensor/input-error.js";

/** The field that holds the value, by AttributeProto's type. */
const VALUE_FIELDS = (
  [
    "f",
    "i",
    "s",
    "t",
    "g",
    "floats",
    "ints",
    "strings",
    "tensors",
    "graphs",
    "sparseTensor",
    "sparseTensors",
    "tp",
    "typeProtos",
  ] as const
).map((name, at) => ({ type: at + 1, field: AttributeProtoSchema.field[name] }));

export function requireUnique(names: readonly string[], what: string): void {
  const seen = new Set<string>();
  const twice = names.find((name) => name !== "" && (seen.has(name) || !seen.add(name)));
  if (twice !== undefined) throw new InputError(`two ${what} have the name ${nameText(twice)}`);
}

function attributeComplaint(attribute: AttributeProto): string | undefined {
  const own: number = attribute.type;
  if (!VALUE_FIELDS.some(({ type }) => type === own)) return "has no type";
  if (VALUE_FIELDS.some(({ type, field }) => type !== own && isFieldSet(attribute, field)))
    return "holds a value of another type than its own";
  return attribute.g?.name === "" ? "is a graph without a name" : undefined;
}

export function requireWellFormedNode({ opType, attribute: attributes }: NodeProto): void {
  if (!opType) throw new InputError("a node has no operator");
  requireUnique(
    attributes.map(({ name }) => name),
    `attributes of ${nameText(opType)}`,
  );
  for (const attribute of attributes) {
    const complaint = attribute.name ? attributeComplaint(attribute) : "has no name";
    if (complaint)
      throw new InputError(`the attribute ${nameText(attribute.name)} of ${nameText(opType)} ${complaint}`);
  }
}

export function requireWellFormedGraph({ node, input, initializer, sparseInitializer }: GraphProto): void {
  requireUnique(
    input.map(({ name }) => name),
    "inputs",
  );
  const stored = [...initializer, ...sparseInitializer.map(({ values }) => values)];
  requireUnique(
    stored.map((tensor) => tensor?.name ?? ""),
    "initializers",
  );
  node.forEach(requireWellFormedNode);
}
