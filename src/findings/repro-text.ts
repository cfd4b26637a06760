// A model in ONNX's text format. It is printed from the model's bytes, so that nothing in them can be left out unseen.
import { type DescMessage, fromBinary, isFieldSet, type MessageShape } from "@bufbuild/protobuf";
import * as onnx from "onnx-buf";
import { scalarText } from "../graph/text.js";
import { DTYPES, isPacked, TYPES } from "../tensor/dtype.js";
import { bytesOf, elementsOf, type Tensor, tensorFromPackedBytes, tensorOf } from "../tensor/tensor.js";

class Unprintable extends Error {}

function refuse(): never {
  throw new Unprintable();
}

function requireOnly<Schema extends DescMessage>(schema: Schema, message: MessageShape<Schema>, fields: string): void {
  const isPrinted = (name: string): boolean => fields.split(" ").includes(name);
  if (message.$unknown?.length || schema.fields.some((field) => !isPrinted(field.name) && isFieldSet(message, field)))
    refuse();
}

const isKeyword = (name: string): boolean =>
  name.toUpperCase() in onnx.TensorProto_DataType ||
  /^(seq|map|optional|sparse_tensor|opaque|inf(inity)?|nan)$/i.test(name);
const isWord = (name: string): boolean => /^[a-z_]\w*$/i.test(name);
const word = (name: string): string => (isWord(name) ? name : refuse());
/** With no quote and no backslash, it can end neither this string nor the Python string around it. */
const quoted = (text: string): string => (/^[ !#-[\]-~]*$/.test(text) ? `"${text}"` : refuse());
const name = (text: string): string => (isWord(text) && !isKeyword(text) ? text : quoted(text));
const names = (texts: readonly string[]): string => texts.map(name).join(", ");
export const indented = (lines: readonly string[]): string => lines.join("\n").replace(/^(?=.)/gm, "    ");
const number = (text: string): string => text.replace("NaN", "nan").replace("Infinity", "inf").replace(/^-0$/, "-0.0");
const float = (value: number): string => number(scalarText("float32", value)).replace(/^-?\d+$/, "$&.0");
const elementType = (code: number): string => (code && onnx.TensorProto_DataType[code]?.toLowerCase()) || refuse();

/** Text has only one NaN, of the many that bits have. */
export function hasPlainNaNs(tensor: Tensor): boolean {
  const plain = elementsOf(tensor).map((value) => (Number.isNaN(value) ? NaN : value));
  return Buffer.compare(bytesOf(tensorOf(tensor.dtype, tensor.shape, plain)), bytesOf(tensor)) === 0;
}

function type(own: onnx.TypeProto = refuse()): string {
  requireOnly(onnx.TypeProtoSchema, own, "tensor_type sequence_type optional_type");
  const { value } = own;
  if (value.case === "sequenceType") return `seq(${type(value.value.elemType)})`;
  if (value.case === "optionalType") return `optional(${type(value.value.elemType)})`;
  if (value.case !== "tensorType") return refuse();
  const dims = value.value.shape?.dim.map((dim) => {
    requireOnly(onnx.TensorShapeProto_DimensionSchema, dim, "dim_value dim_param");
    return dim.value.case === "dimParam" ? name(dim.value.value) : String(dim.value.value ?? "?");
  });
  return `${elementType(value.value.elemType)}${dims?.length === 0 ? "" : `[${dims?.join(",") ?? ""}]`}`;
}

function port(info: onnx.ValueInfoProto): string {
  requireOnly(onnx.ValueInfoProtoSchema, info, "name type");
  return info.type ? `${type(info.type)} ${name(info.name)}` : name(info.name);
}

class Printer {
  /** How many tensors are spelled out, and how many elements they have. */
  tensors = 0;
  elements = 0;

  tensor(proto: onnx.TensorProto): string {
    requireOnly(onnx.TensorProtoSchema, proto, "name data_type dims raw_data");
    const dtype = DTYPES.find((each) => TYPES[each].code === proto.dataType) ?? refuse();
    const tensor = tensorFromPackedBytes(dtype, proto.dims.map(Number), proto.rawData);
    this.tensors++;
    this.elements += tensor.data.length;
    // The format has the narrow floats as their bits, and 4-bit integers in pairs.
    const stored = isPacked(dtype) ? proto.rawData : TYPES[dtype].codec && tensor.data;
    if (!stored && !hasPlainNaNs(tensor)) refuse();
    const values = stored ? [...stored] : elementsOf(tensor).map((value) => number(scalarText(dtype, value)));
    const dims = proto.dims.length > 0 ? `[${proto.dims.join(",")}]` : "";
    return `${elementType(proto.dataType)}${dims} ${proto.name && `${name(proto.name)} = `}{${values.join(", ")}}`;
  }

  attribute(own: onnx.AttributeProto): string {
    requireOnly(onnx.AttributeProtoSchema, own, "name type ref_attr_name f i s t g floats ints strings");
    const kind = onnx.AttributeProto_AttributeType[own.type]?.toLowerCase();
    if (own.refAttrName) return `${word(own.name)}: ${kind} = @${word(own.refAttrName)}`;
    const text = (bytes: Uint8Array): string => quoted(Buffer.from(bytes).toString("latin1"));
    const values: Partial<Record<string, () => string>> = {
      float: () => float(own.f),
      int: () => String(own.i),
      string: () => text(own.s),
      tensor: () => (own.t?.name === "" ? this.tensor(own.t) : refuse()),
      // A name in quotes would be read as a string.
      graph: () => (own.g && name(own.g.name) === own.g.name ? this.graph(own.g) : refuse()),
      floats: () => `[${own.floats.map(float).join(", ")}]`,
      ints: () => `[${own.ints.join(", ")}]`,
      strings: () => `[${own.strings.map(text).join(", ")}]`,
    };
    const value = (values[kind] ?? refuse)();
    return `${word(own.name)}${value === "[]" ? `: ${kind}` : ""} = ${value}`;
  }

  node(own: onnx.NodeProto): string {
    requireOnly(onnx.NodeProtoSchema, own, "name op_type domain input output attribute");
    const op = [...(own.domain ? own.domain.split(".") : []), own.opType].map(word).join(".");
    const attributes = own.attribute.map((each) => this.attribute(each)).join(", ");
    const label = own.name && `[${name(own.name)}] `;
    return `${label}${names(own.output)} = ${op}${attributes && `<${attributes}>`}(${names(own.input)})`;
  }

  body(nodes: readonly onnx.NodeProto[]): string {
    return `{\n${indented(nodes.map((each) => this.node(each)))}\n}`;
  }

  graph(own: onnx.GraphProto): string {
    requireOnly(onnx.GraphProtoSchema, own, "name input output initializer value_info node");
    const declared = [...own.initializer.map((each) => this.tensor(each)), ...own.valueInfo.map(port)];
    const ports = `(${own.input.map(port).join(", ")}) => (${own.output.map(port).join(", ")})`;
    const parted = declared.join(", ").length > 100 ? ",\n " : ", ";
    return `${name(own.name)} ${ports}${declared.length > 0 ? `\n<${declared.join(parted)}>` : ""} ${this.body(own.node)}`;
  }

  function(own: onnx.FunctionProto): string {
    requireOnly(onnx.FunctionProtoSchema, own, "name domain opset_import attribute attribute_proto input output node");
    const attributes = [...own.attribute.map(word), ...own.attributeProto.map((each) => this.attribute(each))].join(
      ", ",
    );
    const head = `${name(own.name)}${attributes && `<${attributes}>`} (${names(own.input)}) => (${names(own.output)})`;
    return `<domain: ${quoted(own.domain)}, ${imports(own)}>\n${head} ${this.body(own.node)}`;
  }

  model(own: onnx.ModelProto): string {
    requireOnly(onnx.ModelProtoSchema, own, "ir_version opset_import producer_name graph functions");
    const producer = own.producerName && `, producer_name: ${quoted(own.producerName)}`;
    const head = `<ir_version: ${own.irVersion}, ${imports(own)}${producer}>`;
    return [head, this.graph(own.graph!), ...own.functions.map((each) => this.function(each))].join("\n");
  }
}

const imports = ({ opsetImport }: Pick<onnx.ModelProto, "opsetImport">): string =>
  `opset_import: [${opsetImport.map(({ domain, version }) => `${quoted(domain)}: ${version}`).join(", ")}]`;

export interface ModelText {
  readonly text: string;
  /** How many elements its tensors have. */
  readonly elements: number;
  /** Which tensors it holds: none, only the graph's initializers, or also those of attributes and subgraphs. */
  readonly tensors: "none" | "initializers" | "nested";
  /** The names of the initializers that it leaves out, by their place among all. */
  readonly apart: ReadonlyMap<number, string>;
}

/** Nothing if the text can't hold all of the model. The caller adds the initializers that `isApart` picks. */
export function modelText(bytes: Uint8Array, isApart: (name: string) => boolean): ModelText | undefined {
  const [model, printer] = [fromBinary(onnx.ModelProtoSchema, bytes), new Printer()];
  const graph = model.graph!;
  const apart = new Map(graph.initializer.flatMap((each, at) => (isApart(each.name) ? [[at, each.name]] : [])));
  try {
    for (const at of apart.keys())
      requireOnly(onnx.TensorProtoSchema, graph.initializer[at], "name data_type dims raw_data");
    graph.initializer = graph.initializer.filter((_, at) => !apart.has(at));
    const text = printer.model(model);
    const tensors =
      printer.tensors > graph.initializer.length ? "nested" : printer.tensors > 0 ? "initializers" : "none";
    return { text, elements: printer.elements, tensors, apart };
  } catch (error) {
    if (error instanceof Unprintable) return undefined;
    throw error;
  }
}
