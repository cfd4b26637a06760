import { pathToFileURL } from "node:url";
import { pythonString } from "../../lifters/python-text.js";

/** A module that can't be loaded must fail before the check begins, where that isn't taken for the bug. */
const loading = (path: string): string => `URL = ${pythonString(pathToFileURL(path).href)}
subprocess.run(["node", "--input-type=module", "-e", "await import(process.argv[1]); process.exit()", URL], check=True)`;

/** Python for `repro.py` that has Node compile a model with a JavaScript backend's module, and run it line by line. */
export const nodeDriver = (path: string): string => `import json
import subprocess

DRIVER = """
import { createInterface } from "node:readline";
delete globalThis.Float16Array;
const kind = (t) => ({ float16: "Uint16", bool: "Uint8", int64: "BigInt64", uint64: "BigUint64" })[t] ?? t[0].toUpperCase() + t.slice(1);
const hex = (_, v) => (ArrayBuffer.isView(v) ? Buffer.from(v.buffer, v.byteOffset, v.byteLength).toString("hex") : v);
let compiled, before = {};
for await (const line of createInterface({ input: process.stdin })) {
  const { url, config, options, disable, model, inputs } = JSON.parse(line);
  compiled ??= await (await import(url)).default.compile(Uint8Array.from(Buffer.from(model, "hex")), config, { options, disable });
  for (const x of Object.values(inputs)) x.data = new globalThis[kind(x.dtype) + "Array"](Uint8Array.from(Buffer.from(x.data, "hex")).buffer);
  const outputs = await compiled.run(inputs);
  console.log("\\\\nreply " + JSON.stringify({ inputs, before, outputs }, hex));
  before = outputs;
}
process.exit();
"""
${loading(path)}


def build(model, config, options, disable):
    node = subprocess.Popen(["node", "--input-type=module", "-e", DRIVER], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    request = {"url": URL, "config": config, "options": options, "disable": disable, "model": model.SerializeToString().hex()}
    array = lambda y: np.frombuffer(bytearray.fromhex(y["data"]), y["dtype"]).reshape(y["shape"])
    before = {}

    def run(inputs):
        fed = {k: {"dtype": v.dtype.name, "shape": v.shape, "data": v.tobytes().hex()} for k, v in inputs.items()}
        print(json.dumps({**request, "inputs": fed}), file=node.stdin, flush=True)
        reply = json.loads(next((line[6:] for line in node.stdout if line.startswith("reply ")), "null"))
        if reply is None:
            raise RuntimeError(f"Node ended with {node.wait()}")
        # What the run did to its inputs, and to the outputs of the run before, shows here too.
        for arrays, now in [(inputs, reply["inputs"]), (before, reply["before"])]:
            for name, own in arrays.items():
                own[...] = array(now[name])
        before.update({name: array(y) for name, y in reply["outputs"].items()})
        return [before[output.name] for output in model.graph.output]

    return run
`;

/** The same for a JavaScript optimizer. Its result comes back in a file, as the module may print. */
export const nodeOptimizer = (path: string): string => `import json
import pathlib
import subprocess
import tempfile

DRIVER = """
import { readFileSync, writeFileSync } from "node:fs";
const { url, file, config, options, disable } = JSON.parse(process.argv[1]);
const module = await import(url);
const given = module.default ?? module;
const backend = typeof given === "function" ? { optimize: given } : given;
writeFileSync(file, await backend.optimize(new Uint8Array(readFileSync(file)), { config, options, disable }));
process.exit();
"""
${loading(path)}


def optimize(model, config, options, disable):
    with tempfile.TemporaryDirectory() as folder:
        file = pathlib.Path(folder, "model.onnx")
        onnx.save(model, file)
        request = {"url": URL, "file": str(file), "config": config, "options": options, "disable": disable}
        subprocess.run(["node", "--input-type=module", "-e", DRIVER, json.dumps(request)], check=True)
        return onnx.load(file)
`;
