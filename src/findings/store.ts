import { existsSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { blaming, PARTIAL, writeAtomically, writeFolder } from "../onnx/files.js";
import { InputError } from "../tensor/input-error.js";
import { type Finding, readFinding } from "./finding.js";
import type { Draft } from "./folder.js";

export const FINDING_FILE = "finding.json";

const jsonOf = (finding: Finding): string => `${JSON.stringify(finding, null, 2)}\n`;

export interface SavedFinding {
  readonly finding: Finding;
  readonly path: string;
}

export function readIfSound(folder: string): Finding | undefined {
  try {
    return readFinding(join(folder, FINDING_FILE));
  } catch (error) {
    if (error instanceof InputError) return undefined;
    throw error;
  }
}

/**
 * Saves a finding under its id, and replaces nothing. Where `isSame` takes a folder of that name for this very
 * finding, that one stands. Otherwise the new folder gets a number.
 */
export function saveFinding(out: string, { finding, files }: Draft, isSame: (saved: Finding) => boolean): SavedFinding {
  for (let copy = 1; ; copy++) {
    const path = join(out, copy === 1 ? finding.id : `${finding.id}.${copy}`);
    if (!existsSync(path)) {
      writeFolder(path, new Map([...files, [FINDING_FILE, jsonOf(finding)]]));
      return { finding, path };
    }
    const saved = readIfSound(path);
    if (saved && isSame(saved)) return { finding: saved, path };
  }
}

/** Changes what a campaign goes on learning about a finding that it saved itself. */
export function updateFinding(path: string, seed: string, changes: Pick<Finding, "count" | "samples" | "known">): void {
  const saved = readIfSound(path);
  if (saved?.seed === seed && jsonOf({ ...saved, ...changes }) !== jsonOf(saved))
    writeAtomically(join(path, FINDING_FILE), jsonOf({ ...saved, ...changes }));
}

/** Deletes what a shrink had saved on its way, and never another finding. */
export function removeUnfinished(path: string): void {
  if (readIfSound(path)?.unfinished) blaming(path, () => rmSync(path, { recursive: true }));
}

/** The folders of the findings in `folder`, or `folder` itself if it is one. */
export function findingFolders(folder: string): string[] {
  if (existsSync(join(folder, FINDING_FILE))) return [folder];
  const names = blaming(folder, () => readdirSync(folder)).filter((name) => !name.startsWith(PARTIAL));
  return names
    .sort()
    .map((name) => join(folder, name))
    .filter((path) => existsSync(join(path, FINDING_FILE)));
}
