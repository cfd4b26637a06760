import { readFileSync } from "node:fs";
import { arch, cpus, type } from "node:os";
import type { Backend } from "../executor/backend.js";
import { inPackage } from "../executor/backends/release.js";
import { isArithmetic } from "../executor/options.js";
import { GENERATOR_VERSION } from "../generators/space.js";
import { caseFiles } from "../onnx/case-folder.js";
import type { Files } from "../onnx/files.js";
import { type Finding, FINDING_FORMAT } from "./finding.js";
import { issueText } from "./markdown.js";
import { isOrdinary } from "./ordinary.js";
import { nativeRepro, reproScript } from "./repro.js";
import type { Diagnosis } from "./diagnosis.js";

export const VERSION = (JSON.parse(readFileSync(inPackage("package.json"), "utf8")) as { version: string }).version;

export const thisCpu = (): string => cpus()[0]?.model.trim() ?? "unknown";

/** A finding that is ready to be saved. */
export interface Draft {
  readonly finding: Finding;
  /** All but finding.json. */
  readonly files: Files;
}

export function draftOf(
  diagnosis: Diagnosis,
  backend: Backend,
  source: Pick<Finding, "seed" | "index" | "options">,
  cpu = thisCpu(),
): Draft {
  const { greeting, request } = backend;
  const profile = Object.entries(request.set ?? {}).filter(([key]) => isArithmetic(key));
  const set = { ...diagnosis.facts.blame.options, ...Object.fromEntries(profile) };
  const finding: Finding = {
    format: FINDING_FORMAT,
    ...diagnosis.facts,
    ordinary: isOrdinary(diagnosis.subject),
    backend: backend.pinned,
    set: Object.keys(set).length > 0 ? set : undefined,
    ...source,
    generator: GENERATOR_VERSION,
    count: 1,
    samples: source.index === null ? [] : [source.index],
    cpu,
    environment: {
      backend: greeting.name,
      version: greeting.version,
      system: `${type()} ${arch()}`,
      equifuzz: VERSION,
      requirements: greeting.repro.requirements,
    },
  };
  const [script, native] = [reproScript(diagnosis, backend), nativeRepro(diagnosis, backend)];
  const texts = [
    ["repro.py", script],
    ["report.md", issueText(finding, diagnosis.subject, script, native)],
  ] as const;
  return {
    finding,
    files: new Map([
      ...native.files,
      ...Object.entries(diagnosis.evidence?.models ?? {}).map(
        ([name, text]) => [name, Buffer.from(text, "base64")] as const,
      ),
      ...caseFiles(diagnosis.subject),
      ...caseFiles(diagnosis.original, "original/"),
      ...texts,
    ]),
  };
}
