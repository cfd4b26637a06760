import { writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { scratch } from "./cli.js";

/**
 * The path of a JavaScript backend that is unoptimized ONNX Runtime. `onCompile` sees all that `compile` gets,
 * and `has(A, B)`, which says whether an A feeds a B. `onRun` sees `y`, the first output, too.
 */
export function plugIn({ declares = "", preamble = "", onCompile = "", onRun = "" }) {
  const path = join(scratch(), "backend.mjs");
  writeFileSync(
    path,
    `import ort from ${JSON.stringify(resolve("dist/executor/backends/ort-module.js"))};
     import { decodeModel } from ${JSON.stringify(resolve("dist/onnx/decode.js"))};
     import { writeFileSync, writeSync } from "node:fs";
     ${preamble};
     export default { configs: ["O0", "O3"], opsets: [18, 18], dtypes: ["float32"], probe() {}, ${declares && `${declares},`} async compile(bytes, config, { options, disable = [], trace, log }) {
       const has = (a, b) => { const { nodes } = decodeModel(bytes);
         return nodes.some((one) => one.op === a && (!b || nodes.some((two) => two.op === b && two.inputs.includes(one.outputs[0])))); };
       ${onCompile};
       const compiled = await ort.compile(bytes, "disabled", {});
       return { ...compiled, async run(inputs) { const outputs = await compiled.run(inputs); const y = Object.values(outputs)[0]; ${onRun}; return outputs; } };
     } };`,
  );
  return path;
}
