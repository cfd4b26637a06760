import { existsSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import type { Case } from "../graph/graph.js";
import { readStoredCase } from "../onnx/case-folder.js";
import { blaming, PARTIAL, writeAtomically, writeFolder } from "../onnx/files.js";
import { InputError } from "../tensor/input-error.js";
import type { Compilation } from "./diagnosis.js";
import { type Finding, readFinding } from "./finding.js";
import type { Draft } from "./folder.js";
import { type BugRecord, keyOf } from "./record.js";

export const FINDING_FILE = "finding.json";
/** In a finding's folder: the other graphs in which the same bug shows, each a finding of the same id. */
export const OTHER_FACES = "also";
export const BEFORE = "before";
export const USUAL = "usual";

const jsonOf = (finding: Finding): string => `${JSON.stringify(finding, null, 2)}\n`;

export interface SavedFinding {
  readonly finding: Finding;
  readonly path: string;
}

export interface SavedRecord extends BugRecord, SavedFinding {}

function ifSound<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (error instanceof InputError) return undefined;
    throw error;
  }
}

export const readIfSound = (folder: string): Finding | undefined =>
  ifSound(() => readFinding(join(folder, FINDING_FILE)));

/** A case that equifuzz wrote, whose tensors all have their names. */
export function storedCase(folder: string): Case {
  const { model, equivalent, dataSets } = readStoredCase(folder);
  const earlier = dataSets.map(({ inputs }) => new Map(inputs.map(({ name, tensor }) => [name, tensor])));
  const inputs = earlier.pop() ?? new Map();
  if (!model.inputs.every(({ name }) => inputs.has(name))) throw new InputError(`${folder}: an input is missing`);
  return { model, equivalent, inputs, earlier: earlier.length > 0 ? earlier : undefined };
}

export const compilationsBefore = ({ finding, path }: SavedFinding): Compilation[] | undefined =>
  finding.before?.map((how, at) => ({ ...how, subject: storedCase(join(path, BEFORE, String(at))) }));

/** A finding's own record, and those of its other faces. */
export function recordsOf({ finding, path }: SavedFinding): SavedRecord[] {
  const faces = existsSync(join(path, OTHER_FACES)) ? findingFolders(join(path, OTHER_FACES)) : [];
  const all = [
    { finding, path },
    ...faces.map((own) => ({ finding: readFinding(join(own, FINDING_FILE)), path: own })),
  ];
  const records = all.map((own) => ({ ...own, facts: own.finding, subject: storedCase(own.path) }));
  return records.map((own) => ({ ...own, key: keyOf(own), bug: keyOf(records[0]) }));
}

/** None where the folder is gone or damaged. */
export const soundRecordsIn = (path: string): SavedRecord[] =>
  ifSound(() => recordsOf({ finding: readFinding(join(path, FINDING_FILE)), path })) ?? [];

/** Saves a finding, and replaces nothing. A folder of that name stands if it has this very case, or else the new one gets a number. */
export function saveFinding(out: string, { finding, files }: Draft, key?: string): SavedFinding {
  for (let copy = 1; ; copy++) {
    const path = join(out, copy === 1 ? finding.id : `${finding.id}.${copy}`);
    if (!existsSync(path)) {
      writeFolder(path, new Map([...files, [FINDING_FILE, jsonOf(finding)]]));
      return { finding, path };
    }
    const [saved] = soundRecordsIn(path);
    if (saved && saved.key === key && saved.finding.backend === finding.backend)
      return { finding: saved.finding, path };
  }
}

/** Changes what a campaign goes on learning about a finding that it saved itself. */
export function updateFinding(path: string, seed: string, changes: Partial<Finding>): void {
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

/** Those that can be read. None if the folder can't. */
export const soundFindingsIn = (folder: string): SavedFinding[] =>
  (ifSound(() => findingFolders(folder)) ?? []).flatMap((path) => {
    const finding = readIfSound(path);
    return finding ? [{ finding, path }] : [];
  });
