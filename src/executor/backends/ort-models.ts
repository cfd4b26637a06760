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
export async function withInitializers(bytes: Uint8Array, how: unknown): Promise<Uint8Array> {
  if (how !== "overridable" && how !== "overridden") return bytes;
  const { create, fromBinary, toBinary, ModelProtoSchema, TensorProto_DataType: Type } = await protobuf();
  const { input = [], initializer = [] } = fromBinary(ModelProtoSchema, bytes).graph ?? {};
  const listed = initializer
    .filter(({ name }) => !input.some((port) => port.name === name))
    .map(({ name, dataType: elemType, dims }) => {
      const dim = dims.map((value) => ({ value: { case: "dimValue", value } as const }));
      return { name, type: { value: { case: "tensorType", value: { elemType, shape: { dim } } } as const } };
    });
  const defaults = input.flatMap(({ name, type }) => {
    const tensor = type?.value.case === "tensorType" ? type.value.value : undefined;
    const dims = tensor?.shape?.dim.map(({ value }) => (value.case === "dimValue" ? value.value : 0n));
    if (tensor?.elemType !== Type.FLOAT || !dims?.every(Boolean) || initializer.some((other) => other.name === name))
      return [];
    const ones = new Float32Array(Number(dims.reduce((size, dim) => size * dim, 1n))).fill(1);
    return { name, dataType: Type.FLOAT, dims, rawData: new Uint8Array(ones.buffer) };
  });
  // Protobuf merges a message that follows another into it.
  const graph = how === "overridable" ? { input: listed } : { initializer: defaults };
  return Buffer.concat([bytes, toBinary(ModelProtoSchema, create(ModelProtoSchema, { graph }))]);
}
