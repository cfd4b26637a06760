import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { readBytes } from "../../onnx/files.js";
import type { BackendDefinition, Launch } from "./definition.js";
import { pythonString } from "./python-text.js";
import { inPackage } from "./release.js";

export const nodeLaunch = (module: string, env?: Launch["env"]): Launch => ({
  command: process.execPath,
  // Helper threads would compete with the other workers, and a small nursery frees native tensors sooner.
  args: ["--single-threaded-gc", "--max-semi-space-size=2", inPackage("dist/executor/host/main.js"), module],
  env,
});

export const javascript: BackendDefinition = {
  matches: (backend) => /\.[cm]?js$/.test(backend) || (backend.includes("/") && existsSync(backend)),
  launch: ({ backend }) => ({
    ...nodeLaunch(resolve(backend)),
    fingerprint: createHash("sha256").update(readBytes(backend)).digest("hex"),
  }),
  pinned: (backend) => resolve(backend),
  timeoutSeconds: 5,
  shrinkCalls: 600,
  requirements: () => [],
  reproRunner: (backend, config) => `import json
import subprocess

DRIVER = """
import { readFileSync, writeSync } from "node:fs";
delete globalThis.Float16Array;
const { url, config, model, inputs } = JSON.parse(readFileSync(0, "utf8"));
const kind = (t) => ({ float16: "Uint16", bool: "Uint8", int64: "BigInt64", uint64: "BigUint64" })[t] ?? t[0].toUpperCase() + t.slice(1);
for (const x of Object.values(inputs)) x.data = new globalThis[kind(x.dtype) + "Array"](Uint8Array.from(x.data).buffer);
const outputs = await (await (await import(url)).default.compile(Uint8Array.from(model), config, {})).run(inputs);
const bytes = (_, v) => (ArrayBuffer.isView(v) ? [...new Uint8Array(v.buffer, v.byteOffset, v.byteLength)] : v);
console.log("\\\\n" + JSON.stringify(outputs, bytes));
"""


def build(model):
    def run(inputs):
        fed = {k: {"dtype": v.dtype.name, "shape": v.shape, "data": list(v.tobytes())} for k, v in inputs.items()}
        request = {"url": ${pythonString(pathToFileURL(backend).href)}, "config": ${pythonString(config)}, "model": list(model.SerializeToString()), "inputs": fed}
        reply = subprocess.check_output(["node", "--input-type=module", "-e", DRIVER], input=json.dumps(request), text=True)
        outputs = [json.loads(reply.splitlines()[-1])[output.name] for output in model.graph.output]
        return [np.frombuffer(bytes(y["data"]), y["dtype"]).reshape(y["shape"]) for y in outputs]

    return run
`,
};
