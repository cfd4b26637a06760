import { InputError } from "../../tensor/input-error.js";
import type { BackendDefinition } from "./definition.js";
import { iree } from "./iree.js";
import { javascript } from "./javascript.js";
import { ort } from "./ort.js";
import { jax, onnxoptimizer, onnxscript, onnxsim, onnxslim, openvino } from "./packages.js";
import { pythonModule } from "./python.js";
import { torch } from "./torch.js";
import { tvm } from "./tvm.js";

export const BACKENDS: readonly BackendDefinition[] = [
  ort,
  tvm,
  iree,
  openvino,
  onnxsim,
  onnxslim,
  onnxscript,
  onnxoptimizer,
  torch,
  jax,
  pythonModule,
  javascript,
];

export function definitionOf(backend: string): BackendDefinition {
  const definition = BACKENDS.find((candidate) => candidate.matches(backend));
  if (definition) return definition;
  throw new InputError(
    `Unknown backend "${backend}". Use ort, tvm, iree, openvino, torch, jax, onnxsim, onnxslim, onnxscript or onnxoptimizer (each takes @VERSION), py:MODULE, or the path of a JavaScript module`,
  );
}
