import { readFileSync } from "node:fs";
import { arch, cpus, type } from "node:os";
import type { Backend } from "../executor/backend.js";
import { inPackage } from "../executor/backends/release.js";
import { GENERATOR_VERSION } from "../generators/space.js";
import type { Case } from "../graph/graph.js";
import { caseFiles } from "../onnx/case-folder.js";
import type { Files } from "../onnx/files.js";
import { arithmeticIn } from "./baseline.js";
import type { Diagnosis } from "./diagnosis.js";
import { type Finding, FINDING_FORMAT } from "./finding.js";
import { reportFiles } from "./markdown.js";
import { isOrdinary } from "./ordinary.js";
import { programOf } from "./repro-program.js";
import { nativeRepro, reproScript } from "./repro.js";
import { BEFORE, USUAL } from "./store.js";

export const VERSION = (JSON.parse(readFileSync(inPackage("package.json"), "utf8")) as { version: string }).version;

export const thisCpu = (): string => cpus()[0]?.model.trim() ?? "unknown";

/** A finding that is ready to be saved. */
export interface Draft {
  readonly finding: Finding;
  /** All but finding.json. */
  readonly files: Files;
}

/** Where a finding came from. */
export interface Origin extends Pick<Finding, "seed" | "index" | "options" | "known"> {
  /** The case before shrinking. */
  readonly original?: Case;
  readonly cpu?: string;
}

export function draftOf(
  diagnosis: Diagnosis,
  backend: Backend,
  { original, cpu = thisCpu(), ...source }: Origin,
): Draft {
  const { greeting, request } = backend;
  const set = { ...diagnosis.facts.blame.options, ...arithmeticIn(request.set) };
  const finding: Finding = {
    format: FINDING_FORMAT,
    ...diagnosis.facts,
    ordinary: isOrdinary(diagnosis.subject),
    backend: backend.pinned,
    set: Object.keys(set).length > 0 ? set : undefined,
    timeoutSeconds: request.timeoutSeconds ?? diagnosis.facts.timeoutSeconds,
    memoryMegabytes: request.memoryMegabytes ?? diagnosis.facts.memoryMegabytes,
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
  const program = greeting.language && programOf(diagnosis.subject, greeting.language)?.body;
  return {
    finding,
    files: new Map([
      ...native.files,
      ...Object.entries(diagnosis.evidence?.models ?? {}).map(
        ([name, text]) => [name, Buffer.from(text, "base64")] as const,
      ),
      ...caseFiles(diagnosis.subject),
      ...(original ? caseFiles(original, "original/") : []),
      ...(diagnosis.harmful ? caseFiles(diagnosis.harmful, `${USUAL}/`) : []),
      ...(diagnosis.before ?? []).flatMap(({ subject }, at) => [...caseFiles(subject, `${BEFORE}/${at}/`)]),
      ["repro.py", script],
      ...reportFiles(finding, diagnosis.subject, { script, native, program, harmful: diagnosis.harmful }),
    ]),
  };
}
