import { pruned } from "../graph/edit.js";
import { inputsOf, portOf } from "../graph/graph.js";
import { type Signature, versionsOf } from "../graph/signature.js";
import type { Value } from "../ops/draft.js";
import { subjectTypes } from "../ops/kin.js";
import { OPERATORS } from "../ops/table.js";
import type { DType } from "../tensor/dtype.js";
import { Rng } from "../tensor/rng.js";
import { filledTensor } from "../tensor/tensor.js";
import { need } from "./builder.js";
import type { ProbedForm } from "./form-support.js";
import type { FedGraph } from "./graph.js";
import { addDrawn, drawnOpsOf } from "./grow.js";
import { asOutput, isNarrow, portTypeOf, takesInside } from "./narrow-types.js";
import { Sketch } from "./sketch.js";
import { type Support, supportKey } from "./space.js";

const USUAL_OPSET = 13;

/** One node that any backend has, which tells whether it takes an opset and a type of input. */
export function plainProbe(opset: number, dtype: DType = "float32"): FedGraph {
  const x = filledTensor(dtype, [2], 1);
  const nodes = [{ op: dtype === "float32" ? "Neg" : "Identity", inputs: ["x"], outputs: ["y"], attrs: {} }];
  return {
    graph: { opset, inputs: [portOf("x", x)], outputs: [portOf("y", x)], constants: new Map(), nodes },
    inputs: new Map([["x", x]]),
  };
}

/** A call of a local function, which tells whether a backend takes those. */
export function functionProbe(opset: number): FedGraph {
  const { graph, inputs } = plainProbe(opset);
  return { graph: { ...graph, nodes: graph.nodes.map((node) => ({ ...node, within: [{ name: "F" }] })) }, inputs };
}

/** Two nodes and a constant, written plainly or in a form. */
export function formProbe([oldest, newest]: Support["opsets"], form?: ProbedForm): FedGraph {
  const { graph, inputs } = plainProbe(Math.min(Math.max(oldest, USUAL_OPSET), newest));
  const nodes = [
    { op: "Add", inputs: ["x", "c"], outputs: ["t"], attrs: {} },
    { ...graph.nodes[0], inputs: ["t"] },
  ];
  const plain = { ...graph, nodes, constants: new Map([["c", filledTensor("float32", [1], 2)]]) };
  return { graph: form?.putOn(plain) ?? plain, inputs };
}

export interface Probe {
  readonly key: string;
  readonly signature: Signature;
  readonly dtype: DType;
  /** One node of the operator on the type. The first attempts are of an ordinary rank, and later ones of any. */
  draw(attempt: number): FedGraph | undefined;
}

function drawProbe(
  signature: Signature,
  opset: number,
  dtype: DType,
  support: Support,
  attempt: number,
): FedGraph | undefined {
  // No input or output may have such a type, and only a narrow one has a wider type that stands in for it.
  if (!support.dtypes.includes(portTypeOf(support, dtype))) return undefined;
  const { draw, takes } = OPERATORS.get(signature.op)!;
  const subjects = subjectTypes(signature.op, opset);
  const subject = subjects.includes(dtype) ? dtype : subjects.includes("float32") ? "float32" : subjects[0];
  const ports = ([subject, "float32", "bool", "int64"] as const).filter((own) => support.dtypes.includes(own));
  const dtypes = subject === dtype ? ports : [dtype, ...ports];
  const sketch = new Sketch(new Rng(`${supportKey(signature, dtype)}:${attempt}`), {
    opset,
    support,
    dtypes,
    features: new Set(attempt % 4 === 3 ? ["runtimeOperands"] : []),
  });
  for (let tries = 0; tries < 30; tries++) {
    const results = sketch.attempt(() => {
      const rank = Math.min(Math.max(takes?.ranks?.[0] === 3 ? 4 : 2, takes?.ranks?.[0] ?? 0), takes?.ranks?.[1] ?? 5);
      const drawn = draw!(
        sketch,
        sketch.fed(subject, sketch.shape(attempt < 3 ? [rank, rank] : takes?.ranks), takes?.span),
      );
      need(drawn);
      const added = addDrawn(sketch, signature.op, drawn);
      need(subject === dtype || added[0].dtype === dtype);
      const outputs = added.map((result) => asOutput(sketch, result));
      need(outputs.every((output) => output && support.dtypes.includes(output.dtype)));
      return outputs as Value[];
    });
    const graph = results && pruned(sketch.graph(results));
    if (graph) return { graph, inputs: inputsOf(graph, sketch.inputs) };
  }
  return undefined;
}

/** For each version of the operator within the opsets of `support`: a probe for each type that it takes, and each narrow one that it gives. */
export function probesFor(op: string, support: Support): Probe[][] {
  const [oldest, newest] = support.opsets;
  const versions = versionsOf(op).map((signature, at, all) => {
    // The last opset of a version, as a backend may fall back on the spec's function body in the first alone.
    const opset = Math.min(newest, (all[at + 1]?.since ?? Infinity) - 1);
    if (opset < Math.max(oldest, signature.since)) return [];
    const subjects = subjectTypes(op, opset);
    const results = subjects.length > 0 ? signature.outputs[0].dtypes.filter(isNarrow) : [];
    return [...new Set([...subjects, ...results])]
      .filter((dtype) => takesInside(support, dtype))
      .map((dtype) => ({
        key: supportKey(signature, dtype),
        signature,
        dtype,
        draw: (attempt: number) => drawProbe(signature, opset, dtype, support, attempt),
      }));
  });
  return versions.filter((probes) => probes.length > 0);
}

/** The operators that a backend takes in no version and on no type. */
export function refusedOpsOf(support: Support, among = drawnOpsOf(support)): string[] {
  const [refused, drawn] = [new Set(support.refused), new Set(drawnOpsOf(support))];
  const isRefused = ({ key }: Probe): boolean => refused.has(key);
  return among.filter((op) => !drawn.has(op) || probesFor(op, support).flat().every(isRefused));
}
