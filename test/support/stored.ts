import { cpSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { readJson } from "./cli.js";

/** A real finding: ONNX Runtime 1.31.1 gets it wrong when it optimizes. */
export const CONFIRMED = "findings/confirmed/ort-wrong-result-matmultransposefusion-157a5c";

/** A copy of a finding in `folder`, with some of its keys changed. */
export function findingIn(folder: string, changes: object = {}, source = CONFIRMED) {
  const finding = { ...readJson(source, "finding.json"), ...changes };
  const path = join(folder, finding.id);
  cpSync(source, path, { recursive: true });
  writeFileSync(join(path, "finding.json"), JSON.stringify(finding));
  return path;
}
