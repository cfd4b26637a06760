// Element types follow from the signatures alone. So they can be checked where nothing is evaluated: in the branch that
// isn't taken, and behind an operator that has no envelope.
import { type DType, dtypeOfOnnxType } from "../tensor/dtype.js";
import { InputError } from "../tensor/input-error.js";
import { type Graph, isTensor, type Node, type Port, subgraphsOf } from "./graph.js";
import { operandAt, type Signature, signatureOf } from "./signature.js";
import { nameText, nodeLabel } from "./text.js";
import { typeComplaint } from "./validate.js";

/** Absent where it can't be told, or where the value is no tensor. */
type Types = readonly (DType | undefined)[];

/** The type of a node's first result, where an attribute says it, or says that it is like the first operand's. */
function statedType({ op, attrs, verbatim }: Node, first?: DType): DType | undefined {
  if (op === "Cast") return dtypeOfOnnxType(attrs.to as number);
  if (/^(Random(Normal|Uniform)(Like)?|Bernoulli|EyeLike)$/.test(op))
    return attrs.dtype ? dtypeOfOnnxType(attrs.dtype as number) : /Like|Bernoulli/.test(op) ? first : "float32";
  if (op === "ConstantOfShape" && !attrs.value && !verbatim) return "float32";
  return /^Constant(OfShape)?$/.test(op) && attrs.value && isTensor(attrs.value) ? attrs.value.dtype : undefined;
}

export function resultTypes(node: Node, { inputs, outputs }: Signature, operands: Types): Types {
  return node.outputs.map((_, position) => {
    const { variable, dtypes = [], sequences = [] } = operandAt(outputs, position) ?? {};
    const shared = variable
      ? operands.find((dtype, at) => dtype && operandAt(inputs, at)?.variable === variable)
      : undefined;
    return shared ?? (dtypes.length === 1 && sequences.length === 0 ? dtypes[0] : statedType(node, operands[0]));
  });
}

function branchTypes(node: Node, branches: readonly Types[]): Types {
  const refuse = (complaint: string): never => {
    throw new InputError(`${nodeLabel(node)}: ${complaint}`);
  };
  if (subgraphsOf(node).some(({ inputs }) => inputs.length > 0)) refuse("a branch has inputs");
  if (branches.some(({ length }) => length !== node.outputs.length)) refuse("a branch has the wrong number of outputs");
  return node.outputs.map((name, at) => {
    const [first, second] = branches.map((types) => types[at]);
    if (first && second && first !== second)
      refuse(`${nameText(name)} is ${first} in one branch and ${second} in the other`);
    return first ?? second;
  });
}

export function requireElementType({ name, dtype, verbatimType }: Port, actual?: DType): void {
  if (!actual || (verbatimType ? verbatimType.length === 0 : actual === dtype)) return;
  throw new InputError(
    `it declares ${nameText(name)} as ${verbatimType ? "another type" : dtype}, but computes ${actual}`,
  );
}

/** The element type of each value where it can be told. Throws an InputError where types don't fit. */
export function elementTypesOf(
  graph: Graph,
  outer?: (name: string) => DType | undefined,
): Map<string, DType | undefined> {
  const types = new Map<string, DType | undefined>();
  const typeOf = (name: string): DType | undefined => (types.has(name) ? types.get(name) : outer?.(name));
  for (const { name, dtype, verbatimType } of graph.inputs) types.set(name, verbatimType ? undefined : dtype);
  for (const [name, { dtype }] of graph.constants) types.set(name, dtype);
  for (const node of graph.nodes) {
    const inner = subgraphsOf(node).map((subgraph) => {
      const own = elementTypesOf(subgraph, typeOf);
      return subgraph.outputs.map(({ name }) => own.get(name));
    });
    const signature = signatureOf(node.op, graph.opset);
    if (!signature) continue;
    const operands = node.inputs.map(typeOf);
    const complaint = typeComplaint(
      signature.inputs,
      operands.map((dtype) => dtype && { dtype }),
    );
    if (complaint && signature.vendor) continue;
    if (complaint) throw new InputError(`${nodeLabel(node)}: ${complaint}`);
    const results = node.op === "If" ? branchTypes(node, inner) : resultTypes(node, signature, operands);
    node.outputs.forEach((name, at) => name && types.set(name, results[at]));
  }
  for (const port of graph.outputs) requireElementType(port, types.get(port.name));
  return types;
}
