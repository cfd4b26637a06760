// What a pull request changes in the compiler: read from a diff, or found by comparing two builds' sources.
import { stripVTControlCharacters } from "node:util";
import { applyPatch, parsePatch, reversePatch, type StructuredPatch, structuredPatch } from "diff";
import { z } from "zod";
import type { CodeFile, CodeMap } from "../executor/code.js";
import { blaming, textOf } from "../onnx/files.js";
import { InputError, messageOf } from "../tensor/input-error.js";
import { namesOfChange } from "./change-names.js";
import { indentOf, isAside, isCode, linesOf, Project } from "./sources.js";

export { namesOfChange } from "./change-names.js";

/** Lines count from 1, and the second is the first that isn't included. */
const spanSchema = z.tuple([z.int().min(1), z.int().min(1)]).readonly();

/** One run of changed lines. That of a deletion has an empty `head`, at the place where its lines were. */
const hunkSchema = z.object({
  file: z.string(),
  head: spanSchema,
  base: spanSchema,
  /** The function that the diff names for it. */
  context: z.string().optional(),
  /** How far the code that it removes was indented, which tells what block that stood in. Absent if it removes none. */
  indent: z.int().min(0).optional(),
});

export const changeSchema = z.array(hunkSchema).readonly();

export type Hunk = z.infer<typeof hunkSchema>;
export type Change = z.infer<typeof changeSchema>;

/** What stands under one `@@` line: changed lines among unchanged ones. */
type Passage = StructuredPatch["hunks"][number] & { readonly context?: string };

interface Patch extends StructuredPatch {
  readonly path: string;
  readonly hunks: Passage[];
}

function hunksOf(file: string, { lines, oldStart, newStart, context }: Passage): Hunk[] {
  const hunks: Hunk[] = [];
  let [base, head, added, removed] = [oldStart, newStart, 0, [] as string[]];
  for (const line of [...lines, " "]) {
    if (line.startsWith("+")) added++;
    else if (line.startsWith("-")) removed.push(line.slice(1));
    else if (!line.startsWith("\\")) {
      const code = removed.find((text) => isCode(text, file));
      const spans = { head: [head, head + added], base: [base, base + removed.length] } as const;
      if (added + removed.length > 0)
        hunks.push({ file, ...spans, ...(context && { context }), ...(code && { indent: indentOf(code) }) });
      [base, head, added, removed] = [base + removed.length + 1, head + added + 1, 0, []];
    }
  }
  return hunks;
}

const textFrom = (lines: readonly string[]): string => lines.map((line) => `${line}\n`).join("");

const hunksBetween = (file: string, head: string, base: string): Hunk[] =>
  structuredPatch(file, file, base, head, "", "", { context: 0 }).hunks.flatMap((passage) => hunksOf(file, passage));

/** The difference of the two packages' sources. A file that isn't on disk is left out. */
export function changeBetween(head: CodeMap, base: CodeMap): Change {
  if (!head.files || !base.files) return [];
  const sides = [head.files, base.files].map((files) => new Map(files.map((file) => [file.path, file])));
  return [...new Set(sides.flatMap((side) => [...side.keys()]))].sort().flatMap((path) => {
    const [now, before] = sides.map((side) => (side.has(path) ? linesOf(side.get(path)!) : []));
    return now && before ? hunksBetween(path, textFrom(now), textFrom(before)) : [];
  });
}

function pathOf({ oldFileName = "", newFileName = "" }: StructuredPatch): string {
  const [before, now] = [oldFileName, newFileName].map((name) => name.replaceAll("\\", "/"));
  const path = now === "/dev/null" ? before : now;
  // Git's own prefixes, with those of diff.mnemonicPrefix.
  return before === now ? path : path.replace(/^[abciow]\//, "");
}

function patchesIn(bytes: Uint8Array): Patch[] {
  const text = stripVTControlCharacters(textOf(bytes)).replace(/\r+$/gm, "");
  if (!text.trim())
    throw new InputError("it is empty. git diff prints nothing for a change that is committed or staged");
  if (text.includes("\0")) throw new InputError("it is not text in UTF-8. Save it in that encoding");
  if (/^@@@ -\d/m.test(text))
    throw new InputError("it is the combined diff of a merge. Give the difference from one parent: git diff HEAD^1");
  const headings = text.split("\n").filter((line) => /^@@\s/.test(line));
  if (headings.length === 0 && !/^(diff --git |Binary files )/m.test(text))
    throw new InputError("it is not a unified diff, as no line starts with @@. Make one with git diff or diff -u");
  const unsound = headings.find((line) => !/^@@ -\d+(,\d+)? \+\d+(,\d+)? @@/.test(line));
  if (unsound) throw new InputError(`it is malformed: "${unsound}" gives no line numbers`);
  let parsed: StructuredPatch[];
  try {
    parsed = parsePatch(text).filter(({ hunks }) => hunks.length > 0);
  } catch (error) {
    throw new InputError(`it is malformed or cut short: ${messageOf(error)}`);
  }
  if (parsed.some(({ newFileName }) => !newFileName))
    throw new InputError("it is malformed: a hunk has no --- and +++ lines that name its file");
  // The library drops what follows the line numbers.
  const contexts = headings.map((line) => line.replace(/^@@.*? @@/, "").trim()).values();
  return parsed.map((patch) => ({
    ...patch,
    path: pathOf(patch),
    hunks: patch.hunks.map((hunk) => ({ ...hunk, context: contexts.next().value })),
  }));
}

/** A mail program changes a diff's white space, and PowerShell all that isn't ASCII. */
const essenceOf = (line: string): string => line.replace(/[^!-~]/g, "");

/** The passage at the place nearest its own where `source` has its lines, or else those that it adds. */
function located(passage: Passage, source: readonly string[], isSure: boolean): Passage | undefined {
  const lines = passage.lines.filter((line) => !/^[-\\]/.test(line));
  const all = lines.map((line, at) => ({ at, text: essenceOf(line.slice(1)), isAdded: line.startsWith("+") }));
  const nearest = (wanted: typeof all): number | undefined =>
    wanted.some(({ text }) => text)
      ? [...source.keys()]
          .filter((start) => wanted.every(({ at, text }) => source[start + at] === text))
          .map((start) => start + 1)
          .sort((a, b) => Math.abs(a - passage.newStart) - Math.abs(b - passage.newStart))[0]
      : undefined;
  if (isSure && all.every(({ text }) => !text)) return passage;
  const newStart = nearest(all) ?? (isSure ? nearest(all.filter(({ isAdded }) => isAdded)) : undefined);
  return newStart === undefined ? undefined : { ...passage, newStart };
}

/** Each commit of a series counts lines in its own version of the file, so all are undone, and the two ends compared. */
function hunksOfSeries(file: string, patches: readonly Patch[], source: readonly string[]): Hunk[] | undefined {
  const compareLine = (_: number, line: string, __: string, wanted: string): boolean =>
    essenceOf(line) === essenceOf(wanted);
  const head = textFrom(source);
  // format-patch gives the oldest first, and git log the newest.
  for (const order of [patches.toReversed(), patches]) {
    const base = order.reduce<string | false>(
      (text, patch) => text !== false && applyPatch(text, reversePatch(patch), { compareLine }),
      head,
    );
    if (base !== false) return hunksBetween(file, head, base);
  }
  return undefined;
}

const asGiven = (file: string, patches: readonly Patch[]): Hunk[] =>
  patches.flatMap(({ hunks }) => hunks.flatMap((passage) => hunksOf(file, passage)));

/** Nothing if the patches aren't of that file. One that is `isSure` to be theirs by its path must have their lines. */
function hunksIn(file: CodeFile, patches: readonly Patch[], isSure: boolean): Hunk[] | undefined {
  const source = linesOf(file);
  if (!source) {
    if (isSure && patches.length > 1)
      throw new InputError(`it changes ${file.path} more than once. Give the whole change as one: git diff BASE HEAD`);
    return isSure ? asGiven(file.path, patches) : undefined;
  }
  const refuse = (what: string): undefined => {
    if (!isSure) return undefined;
    throw new InputError(
      `it is of another version of ${file.path}: ${what} in ${file.source}. Is the backend built from the changed sources?`,
    );
  };
  if (patches.length > 1) return hunksOfSeries(file.path, patches, source) ?? refuse("its commits aren't");
  const [{ hunks, newFileName }] = patches;
  if (newFileName === "/dev/null") return refuse("it deletes the file, which is still");
  const essences = source.map(essenceOf);
  const found = hunks.map((passage) => located(passage, essences, isSure));
  const lost = hunks[found.indexOf(undefined)] as Passage | undefined;
  if (lost) return refuse(`the lines of its hunk at line ${lost.newStart} aren't`);
  return found.flatMap((passage) => hunksOf(file.path, passage!));
}

/** Nothing if the patches' file isn't the compiler's. */
function hunksInProject(project: Project, patches: readonly Patch[]): Hunk[] | undefined {
  const [{ path }] = patches;
  for (const { file, isSure } of project.candidatesFor(path)) {
    const hunks = hunksIn(file, patches, isSure);
    if (hunks) return hunks;
  }
  const inside = project.spelled(path);
  return inside === undefined ? undefined : asGiven(inside, patches);
}

const LISTED_FILES = 3;

/**
 * Reads a unified diff, and spells its files as `head` does. A diff that has code, but none of `head`'s, is refused as
 * another project's, unless it mentions the package or a file is named after one of `names`, its passes and operators.
 */
export const changeFromDiff = (
  bytes: Uint8Array,
  name: string,
  head?: CodeMap,
  names: readonly string[] = [],
): Change =>
  blaming(name, () => {
    const patches = patchesIn(bytes);
    const byPath = [...new Set(patches.map(({ path }) => path))].map((own) =>
      patches.filter(({ path }) => path === own),
    );
    const project = head?.files && new Project(head.files);
    const own = byPath.map((each) => project && hunksInProject(project, each));
    const change = byPath.flatMap((each, at) => own[at] ?? asGiven(each[0].path, each));
    const code = byPath.map(([{ path }]) => path).filter((path) => !isAside(path));
    if (!project || own.some(Boolean) || code.length === 0) return change;
    if (project.isMentionedIn(textOf(bytes)) || namesOfChange(change, names).length > 0) return change;
    const listed = [...code.slice(0, LISTED_FILES), ...(code.length > LISTED_FILES ? ["..."] : [])].join(", ");
    throw new InputError(
      `it is of another project: none of its files (${listed}) is the compiler's, whose paths are like ${head.files[0]?.path}`,
    );
  });
