// The real models of the benchmarks. Each is downloaded or made once, and kept in equifuzz's cache.
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, renameSync } from "node:fs";
import { join } from "node:path";
import { cacheFolder } from "../../dist/executor/install/cache.js";
import { here } from "../cli.mjs";

const DOWNLOADS = {
  minilm: "Xenova/all-MiniLM-L6-v2/resolve/main/onnx/model.onnx",
  "minilm-int8": "Xenova/all-MiniLM-L6-v2/resolve/main/onnx/model_quantized.onnx",
  piper: "rhasspy/piper-voices/resolve/main/en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx",
  kokoro: "onnx-community/Kokoro-82M-v1.0-ONNX/resolve/main/onnx/model.onnx",
};

const folder = join(cacheFolder(), "models");
const python = (script, ...args) => execFileSync(process.env.PYTHON ?? "python3", [here(script), ...args]);

/** The path of its file. */
export function model(name) {
  const path = join(folder, `${name}.onnx`);
  if (existsSync(path)) return path;
  mkdirSync(folder, { recursive: true });
  if (name in DOWNLOADS) {
    execFileSync("curl", ["-fsSL", "-o", `${path}.part`, `https://huggingface.co/${DOWNLOADS[name]}`]);
    renameSync(`${path}.part`, path);
  } else if (name.startsWith("minilm")) python("deep/variants.py", model("minilm"), folder);
  else python("deep/exports.py", name, path);
  return path;
}
