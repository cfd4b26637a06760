import { join } from "node:path";
import { type Attrs, type Case, type Graph, type Node, portOf } from "../../src/graph/graph.js";
import type { Spelling } from "../../src/graph/spelling.js";
import { caseFiles } from "../../src/onnx/case-folder.js";
import { writeFolder } from "../../src/onnx/files.js";
import { analyze } from "../../src/oracles/envelopes.js";
import type { DType } from "../../src/tensor/dtype.js";
import { type Scalar, type Tensor, tensorOf } from "../../src/tensor/tensor.js";
import { scratch } from "./cli.js";

export const vector = (dtype: DType, ...values: Scalar[]) => tensorOf(dtype, [values.length], values);

export const node = (op: string, inputs: string[], output: string, attrs: Attrs = {}): Node => ({
  op,
  inputs,
  outputs: [output],
  attrs,
});

/** A graph whose output is its last node's. */
export function caseOf(
  nodes: Node[],
  given: Record<string, Tensor>,
  constants: Record<string, Tensor> = {},
  opset = 18,
): Case {
  const inputs = new Map(Object.entries(given));
  const open: Graph = {
    opset,
    nodes,
    constants: new Map(Object.entries(constants)),
    inputs: [...inputs].map(([name, tensor]) => portOf(name, tensor)),
    outputs: [],
  };
  const [name] = nodes.at(-1)!.outputs;
  return {
    model: { ...open, outputs: [portOf(name, analyze(open, inputs).envelopes.get(name) ?? [...inputs.values()][0])] },
    inputs,
  };
}

export function saved(subject: Case) {
  const folder = join(scratch(), "case");
  writeFolder(folder, caseFiles(subject), false);
  return folder;
}

export const resultOf = ({ model, inputs }: Case) => analyze(model, inputs).envelopes.get(model.outputs[0].name)!;

export const spelledCase = (subject: Case, spellings: Record<string, Spelling>): Case => ({
  ...subject,
  model: { ...subject.model, spellings: new Map(Object.entries(spellings)) },
});
