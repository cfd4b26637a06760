import {
  type AttributeProto,
  type GraphProto,
  ModelProtoSchema,
  type NodeProto,
  type TensorProto,
  type ValueInfoProto,
} from "onnx-buf";
import { isOwnDomain, qualified } from "../graph/domain.js";
import type { Attribute, AttributeType, Graph, Node, Port } from "../graph/graph.js";
import { signatureOf } from "../graph/signature.js";
import { nameText } from "../graph/text.js";
import { inRunOrder, validate } from "../graph/validate.js";
import { bytesPer, dtypeOfOnnxType } from "../tensor/dtype.js";
import { InputError } from "../tensor/input-error.js";
import { LIMITS } from "../tensor/limits.js";
import { checkedSize } from "../tensor/shape.js";
import type { Tensor } from "../tensor/tensor.js";
import { isExternal, knownType, parse, tensorFromProto } from "./decode-tensor.js";
import { ATTRIBUTE_TYPES } from "./encode.js";
import { Inliner } from "./functions.js";
import { origins } from "./origin.js";

const TYPE_NAMES = new Map<number, AttributeType>(
  Object.entries(ATTRIBUTE_TYPES).map(([name, [code]]) => [code, name as AttributeType]),
);
const text = (bytes: Uint8Array): string => new TextDecoder().decode(bytes);

/** A subgraph's ports may go without types, and nothing reads the one that stands in. */
function portFrom({ name, type }: ValueInfoProto, inSubgraph = false): Port {
  const tensor = type?.value.case === "tensorType" ? type.value.value : undefined;
  if (inSubgraph && !tensor?.elemType) return { name, dtype: "float32" };
  if (!tensor || !name) throw new InputError(`${nameText(name)} is not declared as a named tensor`);
  const shape = tensor.shape?.dim.map(({ value }) =>
    value.case === "dimValue" ? (value.value < 0 ? "" : Number(value.value)) : (value.value ?? ""),
  );
  return { name, dtype: knownType(tensor.elemType, name), shape };
}

const isTyped = ({ type }: ValueInfoProto): boolean =>
  type?.value.case === "tensorType" && dtypeOfOnnxType(type.value.value.elemType) !== undefined;

class ModelReader {
  externalBytes = 0;

  constructor(
    readonly opset: number,
    readonly domains: ReadonlyMap<string, number>,
    readonly inliner: Inliner,
    readonly folder?: string,
  ) {}

  graph(proto: GraphProto, depth: number): Graph {
    if (depth > LIMITS.nesting) throw new InputError(`subgraphs are nested past the limit of ${LIMITS.nesting}`);
    if (proto.sparseInitializer.length > 0)
      throw new InputError("it has sparse initializers, which equifuzz doesn't take");
    const constants = new Map(proto.initializer.map((tensor) => [tensor.name, this.tensor(tensor)]));
    if (constants.size < proto.initializer.length) throw new InputError("two initializers have one name");
    return {
      opset: this.opset,
      inputs: proto.input.filter(({ name }) => !constants.has(name)).map((info) => portFrom(info, depth > 0)),
      outputs: proto.output.map((info) => portFrom(info, depth > 0)),
      constants,
      nodes: inRunOrder(this.inliner.inlined(proto.node).map((node) => this.node(node, depth))),
    };
  }

  tensor(proto: TensorProto): Tensor {
    if (isExternal(proto))
      this.externalBytes += 1 + checkedSize(proto.dims.map(Number)) * bytesPer(knownType(proto.dataType, proto.name));
    if (this.externalBytes > LIMITS.fileBytes)
      throw new InputError(`its external data is past the limit of ${LIMITS.fileBytes} bytes`);
    return tensorFromProto(proto, this.folder);
  }

  node(proto: NodeProto, depth: number): Node {
    const own = isOwnDomain(proto.domain);
    if (!own && !this.domains.has(proto.domain))
      throw new InputError(`it doesn't import the domain ${nameText(proto.domain)}`);
    const op = qualified(proto.domain, proto.opType);
    const rules = signatureOf(op, this.opset)?.attrs;
    const attributeTypes = new Map<string, AttributeType>();
    const attrs = proto.attribute.map((attribute) => {
      const rule = rules?.get(attribute.name);
      const type = TYPE_NAMES.get(attribute.type);
      const value = type && (!rule || rule.type === type) ? this.attribute(attribute, type, depth) : undefined;
      if (value === undefined)
        throw new InputError(
          `the attribute ${nameText(attribute.name)} of ${nameText(proto.opType)} has the wrong type`,
        );
      if (!rule) attributeTypes.set(attribute.name, type!);
      return [attribute.name, value] as const;
    });
    const node = { op, inputs: proto.input, outputs: proto.output, attrs: Object.fromEntries(attrs) };
    return own ? node : { ...node, domainVersion: this.domains.get(proto.domain), attributeTypes };
  }

  attribute(proto: AttributeProto, type: AttributeType, depth: number): Attribute | undefined {
    if (type === "tensor") return proto.t && this.tensor(proto.t);
    if (type === "graph") return proto.g && this.graph(proto.g, depth + 1);
    const { f, i, s, floats, ints, strings } = proto;
    return { float: f, int: Number(i), string: text(s), floats, ints: ints.map(Number), strings: strings.map(text) }[
      type
    ];
  }
}

/** Reads and validates a model. `folder` is where its external data may lie. */
export function decodeModel(bytes: Uint8Array, folder?: string): Graph {
  const model = parse(ModelProtoSchema, bytes, "an ONNX model");
  if (!model.graph || model.irVersion < 3) throw new InputError("it is cut short, or not an ONNX model");
  const imports = [...model.opsetImport, ...model.functions.flatMap(({ opsetImport }) => opsetImport)];
  if (imports.length === 0) throw new InputError("it imports no opset, so it may be cut short");
  const opset = Number(imports.find(({ domain }) => isOwnDomain(domain))?.version ?? 13);
  const reader = new ModelReader(
    opset,
    new Map(imports.toReversed().map(({ domain, version }) => [domain, Number(version)])),
    new Inliner(model.functions),
    folder,
  );
  const graph = reader.graph(model.graph, 0);
  validate(graph);
  const declared = [...model.graph.valueInfo, ...model.graph.input.filter(({ name }) => graph.constants.has(name))];
  origins.set(graph, {
    bytes: reader.externalBytes > 0 ? undefined : bytes,
    annotations: declared.filter(isTyped).map((info) => portFrom(info)),
  });
  return graph;
}
