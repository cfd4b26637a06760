import { pathToFileURL } from "node:url";
import { pythonString } from "../backends/python-text.js";

/** Python for `repro.py` that has Node run a JavaScript backend's module. */
export const nodeDriver = (path: string): string => `import json
import subprocess

DRIVER = """
import { readFileSync, writeSync } from "node:fs";
delete globalThis.Float16Array;
const { url, config, options, model, inputs } = JSON.parse(readFileSync(0, "utf8"));
const kind = (t) => ({ float16: "Uint16", bool: "Uint8", int64: "BigInt64", uint64: "BigUint64" })[t] ?? t[0].toUpperCase() + t.slice(1);
for (const x of Object.values(inputs)) x.data = new globalThis[kind(x.dtype) + "Array"](Uint8Array.from(x.data).buffer);
const outputs = await (await (await import(url)).default.compile(Uint8Array.from(model), config, { options })).run(inputs);
const bytes = (_, v) => (ArrayBuffer.isView(v) ? [...new Uint8Array(v.buffer, v.byteOffset, v.byteLength)] : v);
console.log("\\\\n" + JSON.stringify(outputs, bytes));
"""


def build(model, config, options):
    def run(inputs):
        fed = {k: {"dtype": v.dtype.name, "shape": v.shape, "data": list(v.tobytes())} for k, v in inputs.items()}
        request = {"url": ${pythonString(pathToFileURL(path).href)}, "config": config, "options": options, "model": list(model.SerializeToString()), "inputs": fed}
        reply = subprocess.check_output(["node", "--input-type=module", "-e", DRIVER], input=json.dumps(request), text=True)
        outputs = [json.loads(reply.splitlines()[-1])[output.name] for output in model.graph.output]
        return [np.frombuffer(bytes(y["data"]), y["dtype"]).reshape(y["shape"]) for y in outputs]

    return run
`;
