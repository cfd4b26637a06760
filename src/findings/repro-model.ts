// The part of repro.py that builds the case. Whatever comes from a model is written as a string literal.
import { pythonString } from "../executor/backends/python-text.js";
import { domainOf, typeNameOf } from "../graph/domain.js";
import { FUNCTION_DOMAIN, type LocalFunction, withCalls, type WrittenNode } from "../graph/functions.js";
import {
  allNodes,
  type Attribute,
  type Case,
  dataSetsOf,
  type Graph,
  isGraph,
  isTensor,
  type Port,
  subgraphsOf,
} from "../graph/graph.js";
import { attributeType } from "../graph/signature.js";
import { scalarText } from "../graph/text.js";
import { inputPortsOf } from "../onnx/case-folder.js";
import { irVersionOf } from "../onnx/encode.js";
import { hasExtras } from "../onnx/origin.js";
import { formulaOf, isSpelledOut, periodOf } from "../oracles/shrink/formulas.js";
import { COMMON_DTYPES, type DType } from "../tensor/dtype.js";
import { range } from "../tensor/shape.js";
import { elementOf, type Tensor, type Tensors } from "../tensor/tensor.js";

/** A case with more to spell out is loaded from the files beside the script. */
const INLINE = { elements: 600, nodes: 40 };

export const list = (items: readonly string[]): string => `[${items.join(", ")}]`;
export const number = (text: string): string =>
  ({ NaN: "np.nan", Infinity: "np.inf", "-Infinity": "-np.inf", "-0": "-0.0" })[text] ?? text;
const protoType = (dtype: DType): string =>
  `TensorProto.${{ float32: "FLOAT", float64: "DOUBLE" }[dtype as string] ?? dtype.toUpperCase()}`;

export const numpyName = (dtype: DType): string => dtype.replace("float8", "float8_");

/** NumPy lacks the narrow types, and onnx has them from ml_dtypes. */
const numpyType = (dtype: DType): string =>
  COMMON_DTYPES.includes(dtype) ? `"${dtype}"` : `helper.tensor_dtype_to_np_dtype(${protoType(dtype)})`;

function array(tensor: Tensor): string {
  const { dtype, shape, data } = tensor;
  const [formula, period, dims] = [formulaOf(tensor), periodOf(tensor), shape.join(", ")];
  if (formula)
    return `np.fromfunction(lambda i: ${formula.text}, [${data.length}], dtype="int64").astype(${numpyType(dtype)}).reshape(${dims})`;
  const values = range(period ?? data.length).map((at) => number(scalarText(dtype, elementOf(tensor, at))));
  const flat = `np.array(${shape.length === 0 ? values[0] : list(values)}, ${numpyType(dtype)})`;
  return period ? `np.resize(${flat}, [${dims}])` : shape.length > 1 ? `${flat}.reshape(${dims})` : flat;
}

function port({ name, dtype, shape, verbatimType }: Port): string {
  if (verbatimType) return `onnx.ValueInfoProto(name=${pythonString(name)})`;
  const dims = shape?.map((dim) => (typeof dim === "number" ? String(dim) : dim ? pythonString(dim) : "None"));
  return `helper.make_tensor_value_info(${pythonString(name)}, ${protoType(dtype)}, ${dims ? list(dims) : "None"})`;
}

function attribute(value: Attribute, floats: boolean, indent: string): string {
  if (typeof value === "string") return pythonString(value);
  if (typeof value === "number")
    return floats
      ? number(scalarText("float32", value)).replace(/^-?\d+$/, "$&.0")
      : String(value >= 2 ** 63 ? 2n ** 63n - 1n : BigInt(value));
  if (isTensor(value)) return `numpy_helper.from_array(${array(value)})`;
  return isGraph(value) ? graph(value, indent) : list(value.map((item) => attribute(item, floats, indent)));
}

function node(own: WrittenNode, opset: number, indent: string): string {
  const filled = Object.entries(own.attrs).filter(([, value]) => !Array.isArray(value) || value.length > 0);
  const attrs = filled.map(([name, value]) => {
    const text = attribute(value, attributeType(own, name, opset).startsWith("float"), indent);
    return domainOf(own.op) ? `**{${pythonString(name)}: ${text}}` : `${name}=${text}`;
  });
  const domain = domainOf(own.op) ? [`domain=${pythonString(domainOf(own.op))}`] : [];
  const made = `helper.make_node(${[pythonString(typeNameOf(own.op)), list(own.inputs.map(pythonString)), list(own.outputs.map(pythonString)), ...domain, ...attrs].join(", ")})`;
  // make_node can tell neither the type of an empty list, nor a reference to a function's attribute.
  const empty = Object.keys(own.attrs).filter((name) => !filled.some(([other]) => other === name));
  const bare = (name: string, type: string, more = ""): string =>
    `name=${pythonString(name)}, type=onnx.AttributeProto.${type.toUpperCase()}${more}`;
  return [
    ...empty.map((name) => bare(name, attributeType(own, name, opset))),
    ...[...(own.references ?? [])].map(([name, to]) => bare(name, to.type, `, ref_attr_name=${pythonString(to.name)}`)),
  ].reduce((text, fields) => `with_attribute(${text}, ${fields})`, made);
}

const WITH_ATTRIBUTE = `def with_attribute(node, **fields):
    node.attribute.add(**fields)
    return node

`;

const block = (items: readonly string[], indent: string): string =>
  items.length < 2 ? list(items) : `[\n${items.map((item) => `${indent}    ${item},\n`).join("")}${indent}]`;

function graph(own: Graph, outer: string): string {
  const [indent, inner] = [`${outer}    `, `${outer}        `];
  const constants = [...own.constants].map(
    ([name, tensor]) => `numpy_helper.from_array(${array(tensor)}, ${pythonString(name)})`,
  );
  const parts = [
    block(
      own.nodes.map((each) => node(each, own.opset, inner)),
      indent,
    ),
    '"graph"',
    block(own.inputs.map(port), indent),
    block(own.outputs.map(port), indent),
  ];
  return `helper.make_graph(\n${[...parts, ...(constants.length > 0 ? [block(constants, indent)] : [])].map((part) => `${indent}${part},\n`).join("")}${outer})`;
}

function localFunction({ name, inputs, outputs, nodes, required, defaults }: LocalFunction, opset: number): string {
  const names = (own: readonly string[]): string => list(own.map(pythonString));
  const given = Object.entries(defaults.attrs).map(([own, value]) => {
    const type = attributeType(defaults, own, opset);
    return `helper.make_attribute(${pythonString(own)}, ${attribute(value, type.startsWith("float"), "")}, attr_type=onnx.AttributeProto.${type.toUpperCase()})`;
  });
  const parts = [
    [pythonString(FUNCTION_DOMAIN), pythonString(name), names(inputs), names(outputs)].join(", "),
    block(
      nodes.map((each) => node(each, opset, "        ")),
      "    ",
    ),
    "opsets",
    ...(required.length > 0 ? [`attributes=${names(required)}`] : []),
    ...(given.length > 0 ? [`attribute_protos=${block(given, "    ")}`] : []),
  ];
  return `functions.append(helper.make_function(\n${parts.map((part) => `    ${part},\n`).join("")}))\n`;
}

function model(name: string, own: Graph): string {
  const { graph: written, functions, imports } = withCalls(own);
  const opsets = list(
    [...imports].map(([domain, version]) => `helper.make_opsetid(${pythonString(domain)}, ${version})`),
  );
  const made = (fields: string): string =>
    `graph = ${graph(written, "")}\n${name} = helper.make_model(graph, ${fields}, ir_version=${irVersionOf(own, functions)})\n`;
  if (functions.length === 0) return made(`opset_imports=${opsets}`);
  const bodies = functions.map((each) => localFunction(each, own.opset)).join("");
  return `opsets = ${opsets}\nfunctions = []\n${bodies}${made("opset_imports=opsets, functions=functions")}`;
}

/** Whether a part of it is known only as its file's bytes. */
const hasVerbatimParts = (own: Graph): boolean =>
  hasExtras(own) ||
  allNodes(own).some(
    (each) =>
      each.verbatim ??
      subgraphsOf(each).some(({ inputs, outputs }) =>
        [...inputs, ...outputs].some(({ verbatimType }) => verbatimType?.length),
      ),
  );

export function definitions(subject: Case): string {
  const sides = (["model", "equivalent"] as const).filter((side) => subject[side]);
  const names = inputPortsOf(subject).map(({ name }) => name);
  const { earlier = [] } = subject;
  const tensors = [
    ...dataSetsOf(subject).flatMap((set) => names.map((name) => set.get(name)!)),
    ...sides.flatMap((side) => [...subject[side]!.constants.values()]),
  ];
  if (
    tensors.filter(isSpelledOut).reduce((sum, { data }) => sum + data.length, 0) > INLINE.elements ||
    subject.model.nodes.length > INLINE.nodes ||
    sides.some((side) => hasVerbatimParts(subject[side]!))
  ) {
    return `folder = pathlib.Path(__file__).parent
${sides.map((side) => `${side} = onnx.load(folder / "${side}.onnx")\n`).join("")}

def data_set(number):
    stored = [onnx.load_tensor(folder / f"test_data_set_{number}/input_{n}.pb") for n in range(${names.length})]
    return {tensor.name: numpy_helper.to_array(tensor).copy() for tensor in stored}


${earlier.length > 0 ? `earlier = ${list(earlier.map((_, at) => `data_set(${at})`))}\n` : ""}inputs = data_set(${earlier.length})
`;
  }
  const models = sides.map((side) => model(side, subject[side]!)).join("");
  return `${models.includes("with_attribute(helper") ? `${WITH_ATTRIBUTE}\n` : ""}${models}${dataDefinitions(subject)}`;
}

/** Defines `inputs`, and `earlier` if there are such data sets. */
export function dataDefinitions(subject: Case): string {
  const [names, { earlier = [] }] = [inputPortsOf(subject).map(({ name }) => name), subject];
  const dict = (set: Tensors): string =>
    `{${names.map((name) => `\n    ${pythonString(name)}: ${array(set.get(name)!)},`).join("")}${names.length > 0 ? "\n" : ""}}`;
  return `${earlier.length > 0 ? `earlier = ${list(earlier.map(dict))}\n` : ""}inputs = ${dict(subject.inputs)}\n`;
}
