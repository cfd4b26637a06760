// Copies this platform's ONNX Runtime into vendor/. Depending on onnxruntime-node instead would run its
// install script on users' machines, which downloads CUDA files and fails without them.
import { cpSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";

const source = dirname(createRequire(import.meta.url).resolve("onnxruntime-node/package.json"));
const target = "vendor/onnxruntime-node";
const { version } = JSON.parse(readFileSync(join(source, "package.json"), "utf8"));
const binaries = join("bin", "napi-v6", process.platform, process.arch);

rmSync(target, { recursive: true, force: true });
mkdirSync(target, { recursive: true });
cpSync(join(source, "dist"), join(target, "dist"), { recursive: true });
cpSync(join(source, binaries), join(target, binaries), { recursive: true });
writeFileSync(join(target, "package.json"), JSON.stringify({ version, type: "commonjs", main: "dist/index.js" }));
const mit = readFileSync("LICENSE", "utf8");
writeFileSync(join(target, "LICENSE"), mit.replace(/^Copyright .*$/m, "Copyright (c) Microsoft Corporation"));
