// What the ONNX Runtime backend reads from a model, or changes in it. The field numbers are those of onnx.proto, whose
// schema takes longer to load than the runtime does.
import { readFileSync } from "node:fs";
import { fieldsOf, intsOf, textOf } from "../../onnx/fields.js";
import { WireWriter, writeTensorType } from "../../onnx/wire.js";
import { FUSED_KERNEL } from "./ort-declarations.js";

const graphOf = (model: Uint8Array): Uint8Array => Buffer.concat(fieldsOf(model, 7));

/** One float input, which is also the output. */
export function emptyModel(): Uint8Array {
  const out = new WireWriter();
  out.int(2, 13);
  out.close(8, 0);
  const graph = out.length;
  for (const field of [12, 11]) {
    const port = out.length;
    writeTensorType(out, 1, []);
    out.string(1, "x");
    out.close(field, port);
  }
  out.close(7, graph);
  out.int(1, 7);
  return out.take();
}

export function fusedKernelsIn(path: string): string[] {
  return fieldsOf(graphOf(readFileSync(path)), 1)
    .map((node) => ({ op: textOf(node, 4), domain: textOf(node, 7) }))
    .filter(({ op, domain }) => FUSED_KERNEL.test(`${domain}:${op}`))
    .map(({ op }) => op);
}

/**
 * An initializer that is also an input is only a default, and no optimizer may take it for a constant. They are never
 * overridden, as the Node binding can't feed an input that has an initializer.
 */
export function withOverridableInitializers(model: Uint8Array): Uint8Array {
  const [graph, out] = [graphOf(model), new WireWriter()];
  const inputs = new Set(fieldsOf(graph, 11).map((port) => textOf(port, 1)));
  for (const tensor of fieldsOf(graph, 5).toReversed()) {
    const [name, [code], shape] = [textOf(tensor, 8), intsOf(tensor, 2), intsOf(tensor, 1)];
    if (inputs.has(name)) continue;
    const mark = out.length;
    writeTensorType(out, code, shape);
    out.string(1, name);
    out.close(11, mark);
  }
  out.close(7, 0);
  // Protobuf merges a message that follows another into it.
  return Buffer.concat([model, out.take()]);
}
