// Files as other programs write them.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { create, type MessageInitShape, toBinary } from "@bufbuild/protobuf";
import { ModelProtoSchema } from "onnx-buf";
import { scratch } from "./cli.js";

export function file(name: string, content: string | Uint8Array, folder = scratch()) {
  writeFileSync(join(folder, name), content);
  return join(folder, name);
}

export function npy(descr: string, shape: string, data: Uint8Array, fortran = "False") {
  const header = `{'descr': '${descr}', 'fortran_order': ${fortran}, 'shape': (${shape}), }\n`;
  return Buffer.concat([
    Buffer.from("\x93NUMPY\x01\x00", "latin1"),
    Uint8Array.of(header.length, 0),
    Buffer.from(header),
    data,
  ]);
}

export const floats = (...values: number[]) => new Uint8Array(Float32Array.from(values).buffer);
export const port = (name: string, ...dims: (number | string)[]) => ({
  name,
  type: {
    value: {
      case: "tensorType" as const,
      value: {
        elemType: 1,
        shape: {
          dim: dims.map((dim) => ({
            value:
              typeof dim === "string"
                ? { case: "dimParam" as const, value: dim }
                : { case: "dimValue" as const, value: BigInt(dim) },
          })),
        },
      },
    },
  },
});

type Model = MessageInitShape<typeof ModelProtoSchema>;

export function model(graph: object, more: object = {}) {
  const whole = {
    irVersion: 8n,
    opsetImport: [{ version: 17n }, { domain: "own", version: 1n }],
    graph: { name: "g", input: [port("x", 2)], output: [port("y", 2)], ...graph },
    ...more,
  };
  return toBinary(ModelProtoSchema, create(ModelProtoSchema, whole as Model));
}

export const add = [{ opType: "Add", input: ["x", "w"], output: ["y"] }];
export const external = (location: string) =>
  model({
    node: add,
    initializer: [
      {
        name: "w",
        dataType: 1,
        dims: [2n],
        dataLocation: 1,
        externalData: [
          { key: "location", value: location },
          { key: "offset", value: "4" },
        ],
      },
    ],
  });
