import { create, type MessageInitShape, toBinary } from "@bufbuild/protobuf";
import {
  type AttributeProto,
  AttributeProto_AttributeType as KINDS,
  AttributeProtoSchema,
  type GraphProto,
  type SparseTensorProto,
  type TensorProto,
  TypeProtoSchema,
  type ValueInfoProto,
} from "onnx-buf";
import { isOwnDomain, qualified } from "../graph/domain.js";
import {
  type Attribute,
  type AttributeType,
  type Graph,
  MINUS_ONE,
  type Node,
  type Port,
  type VerbatimAttribute,
} from "../graph/graph.js";
import { signatureOf } from "../graph/signature.js";
import { nameText } from "../graph/text.js";
import { inRunOrder } from "../graph/validate.js";
import { bytesPer, dtypeOfOnnxType } from "../tensor/dtype.js";
import { InputError } from "../tensor/input-error.js";
import { LIMITS } from "../tensor/limits.js";
import { checkedSize } from "../tensor/shape.js";
import { type Tensor, tensorOf } from "../tensor/tensor.js";
import { densified, knownType, tensorFromProto } from "./decode-tensor.js";
import { ATTRIBUTE_TYPES } from "./encode.js";
import { isExternal } from "./external-data.js";
import type { InlinedNode, Inliner } from "./functions.js";
import { requireUnique, requireWellFormedGraph } from "./well-formed.js";

const TYPE_NAMES = new Map<number, AttributeType>(
  Object.entries(ATTRIBUTE_TYPES).map(([name, [code]]) => [code, name as AttributeType]),
);
const text = (bytes: Uint8Array): string => new TextDecoder("utf-8", { ignoreBOM: true }).decode(bytes);
const tensorTypeOf = ({ type }: ValueInfoProto) => (type?.value.case === "tensorType" ? type.value.value : undefined);

/** It is said to be a tensor, but not of what. */
export const lacksElementType = (info: ValueInfoProto): boolean => tensorTypeOf(info)?.elemType === 0;

/** A port that may be of any type, or of none. */
export function anyPortFrom(info: ValueInfoProto): Port {
  const [{ name, type }, tensor] = [info, tensorTypeOf(info)];
  const dtype = tensor && dtypeOfOnnxType(tensor.elemType);
  if (!dtype) {
    const isTyped = type?.value.case !== undefined && !lacksElementType(info);
    return { name, dtype: "float32", verbatimType: isTyped ? toBinary(TypeProtoSchema, type) : new Uint8Array() };
  }
  const shape = tensor.shape?.dim.map(({ value }) =>
    value.case === "dimValue" ? (value.value < 0 ? MINUS_ONE : Number(value.value)) : (value.value ?? ""),
  );
  return { name, dtype, shape };
}

export function tensorPortFrom(info: ValueInfoProto): Port {
  const tensor = tensorTypeOf(info);
  if (!tensor || !info.name) throw new InputError(`${nameText(info.name)} is not declared as a named tensor`);
  knownType(tensor.elemType, info.name);
  return anyPortFrom(info);
}

const isSafe = (value: bigint): boolean => Number.isSafeInteger(Number(value));
const isText = (bytes: Uint8Array): boolean => !text(bytes).includes("\ufffd");

/** Whether doubles and strings hold its value exactly. */
const isPlain = ({ i, ints, s, strings }: AttributeProto): boolean =>
  isSafe(i) && ints.every(isSafe) && isText(s) && strings.every(isText);

/** An initializer that no Tensor can hold, such as one of strings, as a node without an envelope. */
function foreignConstant(name: string, value: MessageInitShape<typeof AttributeProtoSchema>): Node {
  const encoded = toBinary(AttributeProtoSchema, create(AttributeProtoSchema, value));
  return { op: "Constant", inputs: [], outputs: [name], attrs: {}, verbatim: new Map([[value.name!, { encoded }]]) };
}

export interface Leniency {
  /** Initializers and outputs may have types that we don't know, as what an optimizer gives may. */
  readonly takesAnyType?: boolean;
  /** Nodes may share a name. */
  readonly takesSharedNames?: boolean;
}

export class GraphReader {
  externalBytes = 0;
  /** What is against the spec, and is right in the graph that we make of it. */
  readonly mended = new Set<string>();
  #denseBytes = 0;

  constructor(
    readonly opset: number,
    readonly domains: ReadonlyMap<string, number>,
    readonly inliner: Inliner,
    readonly folder?: string,
    readonly leniency: Leniency = {},
  ) {}

  graph(proto: GraphProto, depth: number): Graph {
    if (depth > LIMITS.nesting) throw new InputError(`subgraphs are nested past the limit of ${LIMITS.nesting}`);
    const { takesAnyType = false, takesSharedNames } = this.leniency;
    const names = proto.node.map(({ name }) => name);
    const isShared = takesSharedNames && names.length > 1 && names.every((name) => name && name === names[0]);
    if (!takesSharedNames) requireUnique(names, "nodes");
    requireWellFormedGraph(proto);
    const isForeign = (tensor?: TensorProto): boolean =>
      takesAnyType && Boolean(tensor?.name && tensor.dataType) && !dtypeOfOnnxType(tensor!.dataType);
    const constants = new Map<string, Tensor>();
    const lifted: Node[] = [];
    for (const t of proto.initializer)
      if (isForeign(t)) lifted.push(foreignConstant(t.name, { name: "value", type: KINDS.TENSOR, t }));
      else constants.set(t.name, this.#tensor(t));
    for (const sparseTensor of proto.sparseInitializer) {
      const name = sparseTensor.values?.name ?? "";
      if (isForeign(sparseTensor.values))
        lifted.push(foreignConstant(name, { name: "sparse_value", type: KINDS.SPARSE_TENSOR, sparseTensor }));
      else constants.set(name, this.#sparse(sparseTensor));
    }
    if (constants.delete("")) this.mended.add("an initializer has no name");
    const given = this.inliner.inlined(proto.node).map((node) => this.#node(node, depth));
    const nodes = inRunOrder(given);
    if (nodes.some((node, at) => node !== given[at])) this.mended.add("its nodes are out of order");
    if (depth > 0 && [...proto.input, ...proto.output, ...proto.valueInfo].some(lacksElementType))
      this.mended.add("a value in a subgraph has no element type");
    const isStored = (name: string): boolean =>
      constants.has(name) || lifted.some(({ outputs }) => outputs[0] === name);
    const isOpen = depth > 0 || takesAnyType;
    const annotations = proto.valueInfo.map(anyPortFrom).filter(({ name, verbatimType }) => name && !verbatimType);
    return {
      opset: this.opset,
      inputs: proto.input.filter(({ name }) => !isStored(name)).map(depth > 0 ? anyPortFrom : tensorPortFrom),
      outputs: proto.output.map((info) => (isOpen || !info.type?.value.case ? anyPortFrom : tensorPortFrom)(info)),
      constants,
      nodes: [...lifted, ...nodes],
      ...(annotations.length > 0 && { annotations }),
      ...(isShared && { sharedNodeName: names[0] }),
    };
  }

  #tensor(proto: TensorProto): Tensor {
    if (isExternal(proto))
      this.externalBytes += 1 + checkedSize(proto.dims.map(Number)) * bytesPer(knownType(proto.dataType, proto.name));
    if (this.externalBytes > LIMITS.fileBytes)
      throw new InputError(`its external data is past the limit of ${LIMITS.fileBytes} bytes`);
    return tensorFromProto(proto, this.folder);
  }

  #sparse({ values, indices, dims }: SparseTensorProto): Tensor {
    if (!values) throw new InputError("a sparse tensor has no values");
    const [stored, shape] = [this.#tensor(values), dims.map(Number)];
    if ((this.#denseBytes += checkedSize(shape) * bytesPer(stored.dtype)) > LIMITS.fileBytes)
      throw new InputError(`its sparse tensors fill more than the limit of ${LIMITS.fileBytes} bytes`);
    return densified(values.name, stored, indices ? this.#tensor(indices) : tensorOf("int64", [0], []), shape);
  }

  #node({ proto, within }: InlinedNode, depth: number): Node {
    const op = qualified(proto.domain, proto.opType);
    const domainVersion = isOwnDomain(proto.domain) ? undefined : this.domains.get(proto.domain);
    if (!isOwnDomain(proto.domain) && domainVersion === undefined)
      throw new InputError(`it doesn't import the domain ${nameText(proto.domain)}`);
    const node = {
      op,
      ...(proto.name && { name: proto.name }),
      domainVersion,
      inputs: proto.input,
      outputs: proto.output,
      ...(within.length > 0 && { within }),
    };
    const value = op === "Constant" && proto.attribute.length === 1 ? this.#constant(proto.attribute[0]) : undefined;
    if (value) return { ...node, attrs: { value } };

    const signature = signatureOf(op, this.opset);
    const attrs: [string, Attribute][] = [];
    const [attributeTypes, verbatim] = [new Map<string, AttributeType>(), new Map<string, VerbatimAttribute>()];
    for (const attribute of proto.attribute) {
      const { name } = attribute;
      // ONNX leaves such names to tools.
      if (signature && name.startsWith("__")) continue;
      const [rule, type] = [signature?.attrs.get(name), TYPE_NAMES.get(attribute.type)];
      if (rule && (type ? rule.type !== type : rule.type in ATTRIBUTE_TYPES))
        throw new InputError(`the attribute ${nameText(name)} of ${nameText(op)} has the wrong type`);
      const rough = type && this.#attribute(attribute, type, depth);
      if (rough !== undefined) attrs.push([name, rough]);
      if (type && !rule) attributeTypes.set(name, type);
      if (rough === undefined || !isPlain(attribute))
        verbatim.set(name, { rough, encoded: toBinary(AttributeProtoSchema, attribute) });
    }
    return {
      ...node,
      attrs: Object.fromEntries(attrs),
      ...(attributeTypes.size > 0 && { attributeTypes }),
      ...(verbatim.size > 0 && { verbatim }),
    };
  }

  /** A Constant's value as a tensor, where no plainer attribute would hold it. */
  #constant(proto: AttributeProto): Tensor | undefined {
    if (proto.name === "sparse_value" && proto.sparseTensor) return this.#sparse(proto.sparseTensor);
    if (proto.name === "value_int" && !isSafe(proto.i)) return tensorOf("int64", [], [proto.i]);
    if (proto.name === "value_ints" && !isPlain(proto)) return tensorOf("int64", [proto.ints.length], proto.ints);
    return undefined;
  }

  #attribute(proto: AttributeProto, type: AttributeType, depth: number): Attribute | undefined {
    const { f, i, s, t, g, floats, ints, strings } = proto;
    if (type === "tensor" && t) return dtypeOfOnnxType(t.dataType) || isExternal(t) ? this.#tensor(t) : undefined;
    if (type === "graph" && g) return this.graph(g, depth + 1);
    if (type === "tensor" || type === "graph") throw new InputError(`the attribute ${nameText(proto.name)} is empty`);
    return { float: f, int: Number(i), string: text(s), floats, ints: ints.map(Number), strings: strings.map(text) }[
      type
    ];
  }
}
