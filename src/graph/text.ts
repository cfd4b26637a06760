import { type DType, isFloat, TYPES } from "../tensor/dtype.js";
import { elementOf, type Scalar, type Tensor, type Tensors, type TensorType, typeText } from "../tensor/tensor.js";
import { annotationsOf, defaultsOf, nodeNamesOf } from "./form.js";
import { type Attribute, type Graph, isGraph, isTensor, type Node, type Port } from "./graph.js";
import { spellingsOf, spellingText } from "./spelling.js";

/** The shortest decimal that reads back as this value of the type. */
export function scalarText(dtype: DType, value: Scalar): string {
  if (typeof value === "bigint" || !isFloat(dtype) || dtype === "float64" || Number.isSafeInteger(value)) {
    return Object.is(value, -0) ? "-0" : String(value);
  }
  const round = TYPES[dtype].round!;
  for (let digits = TYPES[dtype].codec ? 4 : 1; digits < 10; digits++) {
    const short = Number(value.toPrecision(digits));
    if (round(short) === value) return String(short);
  }
  return String(Number(value.toPrecision(9)));
}

const escaped = (char: string): string => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`;

/** With escapes for the characters that would drive a terminal, or turn the text around. */
export const visible = (text: string): string => text.replace(/[^\P{Cc}\t\n]|[\u2028-\u202e\u2066-\u2069]/gu, escaped);

/** A name from a model, quoted unless it is plain. */
export const nameText = (name: string): string =>
  /^[\w./:-]+$/.test(name) ? name : visible(JSON.stringify(name)).replaceAll("`", escaped);

export function valuesText(tensor: Tensor, most = 16): string {
  const shown = Array.from({ length: Math.min(most, tensor.data.length) }, (_, i) =>
    scalarText(tensor.dtype, elementOf(tensor, i)),
  );
  return `[${[...shown, ...(tensor.data.length > most ? ["..."] : [])].join(", ")}]`;
}

export function attributeText(value: Attribute): string {
  if (typeof value === "number") return scalarText("float32", value);
  if (typeof value === "string") return `"${nameText(value).replace(/^"|"$/g, "")}"`;
  if (isTensor(value)) return `${typeText(value)} ${valuesText(value)}`;
  if (isGraph(value)) return `{ ${graphText(value).replaceAll("\n", "; ")} }`;
  return `[${value.map(attributeText).join(", ")}]`;
}

export function nodeText(node: Node): string {
  const attrs = Object.entries(node.attrs).map(([name, value]) => `${nameText(name)}=${attributeText(value)}`);
  const names = (list: readonly string[]): string[] => list.map((name) => (name ? nameText(name) : "_"));
  return `${names(node.outputs).join(", ")} = ${nameText(node.op)}(${[...names(node.inputs), ...attrs].join(", ")})`;
}

/** A node in a sentence. */
export const nodeLabel = (node: Node): string => `${nameText(node.op)} (${nameText(node.outputs[0] ?? "")})`;

export const portText = ({ name, dtype, shape, verbatimType }: Port): string =>
  `${nameText(name)}: ${verbatimType ? "?" : dtype}${shape ? `[${shape.map((dim) => (dim === "" ? "?" : nameText(String(dim)))).join(",")}]` : ""}`;

export function graphText(graph: Graph, inputs?: Tensors, types?: ReadonlyMap<string, TensorType>): string {
  const values = (tensor?: Tensor): string => (tensor ? ` = ${valuesText(tensor)}` : "");
  const [nodeNames, defaults] = [nodeNamesOf(graph), new Set(defaultsOf(graph).map(({ name }) => name))];
  const spellings = spellingsOf(graph);
  const passing = (name: string): string => (spellings.has(name) ? `  # ${spellingText(spellings.get(name)!)}` : "");
  const remarks = ({ outputs: [result], within = [] }: Node, at: number): string => {
    const all = [
      ...(types?.has(result) ? [typeText(types.get(result)!)] : []),
      ...(nodeNames[at] ? [`named ${nameText(nodeNames[at])}`] : []),
      ...(spellings.has(result) ? [spellingText(spellings.get(result)!)] : []),
      ...within.map(
        ({ name, attributes }) =>
          `in the function ${nameText(name)}${attributes ? ` (attributes: ${attributes})` : ""}`,
      ),
    ];
    return all.length > 0 ? `  # ${all.join(", ")}` : "";
  };
  return [
    ...graph.inputs.map((port) => `input ${portText(port)}${values(inputs?.get(port.name))}${passing(port.name)}`),
    ...[...graph.constants].map(
      ([name, tensor]) =>
        `const ${nameText(name)}: ${typeText(tensor)}${values(tensor)}${defaults.has(name) ? "  # an input too" : passing(name)}`,
    ),
    ...annotationsOf(graph).map((port) => `value_info ${portText(port)}`),
    ...graph.nodes.map((node, at) => nodeText(node) + remarks(node, at)),
    ...graph.outputs.map((port) => `output ${portText(port)}`),
  ].join("\n");
}
