// What the ONNX Runtime backend reads from a model, or changes in it. Few jobs need this, so protobuf is loaded late.
import { readFileSync } from "node:fs";
import type * as Protobuf from "@bufbuild/protobuf";
import type * as Onnx from "onnx-buf";

const protobuf = async (): Promise<typeof Protobuf & typeof Onnx> => ({
  ...(await import("@bufbuild/protobuf")),
  ...(await import("onnx-buf")),
});

/** The operators of the optimized model that ONNX has only in quantized form, or not at all. */
export async function fusedKernelsIn(path: string): Promise<string[]> {
  const { fromBinary, ModelProtoSchema } = await protobuf();
  const nodes = fromBinary(ModelProtoSchema, readFileSync(path)).graph?.node ?? [];
  return nodes
    .filter(({ domain, opType }) => domain !== "" || /^QLinear|Integer$/.test(opType))
    .map(({ opType }) => opType);
}

/** An initializer that is also an input is only a default, and no optimizer may take it for a constant. */
export async function withOverridableInitializers(bytes: Uint8Array): Promise<Uint8Array> {
  const { create, fromBinary, toBinary, ModelProtoSchema } = await protobuf();
  const { input = [], initializer = [] } = fromBinary(ModelProtoSchema, bytes).graph ?? {};
  const listed = initializer
    .filter(({ name }) => !input.some((port) => port.name === name))
    .map(({ name, dataType: elemType, dims }) => {
      const dim = dims.map((value) => ({ value: { case: "dimValue", value } as const }));
      return { name, type: { value: { case: "tensorType", value: { elemType, shape: { dim } } } as const } };
    });
  // Protobuf merges a message that follows another into it.
  return Buffer.concat([bytes, toBinary(ModelProtoSchema, create(ModelProtoSchema, { graph: { input: listed } }))]);
}
