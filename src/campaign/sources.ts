// A compiler's source files: which of them a path in a diff means, and which of their lines are code.
import { existsSync } from "node:fs";
import { posix } from "node:path";
import type { CodeFile } from "../executor/code.js";
import { readBytes, textOf } from "../onnx/files.js";

/** Nothing if it isn't on disk. */
export function linesOf({ source }: CodeFile): string[] | undefined {
  if (source === undefined || !existsSync(source)) return undefined;
  const lines = textOf(readBytes(source)).split(/\r?\n/);
  return lines.at(-1) === "" ? lines.slice(0, -1) : lines;
}

export const indentOf = (line: string): number => line.search(/\S/);

export const isPython = (path: string): boolean => path.endsWith(".py");

/** Whether it is more than white space, a comment or the start of a docstring. */
export const isCode = (line: string, path: string): boolean =>
  !(isPython(path) ? /^\s*(#|r?"""|$)/ : /^\s*(\/\/|\/\*|\*(\s|\/|$)|$)/).test(line);

export const isTest = (path: string): boolean => /(^|\/)(test_[^/]*|[^/]*_tests?\.\w+|conftest\.py)$/.test(path);

const SOURCE = /\.(py|pyx|c|cc|cpp|cxx|cu|cuh|h|hh|hpp|inc|inl|s|asm|td|rs|go|zig|java|kt|cs|swift|rb|[cm]?[jt]sx?)$/i;
const ASIDE = /(^|\/)((docs?|tests?|testdata|examples?|samples|benchmarks?|\.git\w+)\/|(setup|noxfile)\.py$)/;

/** Documents, tests and the build's files: what every project has, and no compilation runs. */
export const isAside = (path: string): boolean => !SOURCE.test(path) || ASIDE.test(path) || isTest(path);

const partsOf = (path: string): string[] => path.split("/").filter((part) => part !== "" && part !== ".");

function commonEnd(a: readonly string[], b: readonly string[]): number {
  let length = 0;
  while (length < Math.min(a.length, b.length) && a.at(-1 - length) === b.at(-1 - length)) length++;
  return length;
}

/** The files of a map, for paths that may have any folders before them, or lack the first ones. */
export class Project {
  readonly #folders: Set<string>;
  readonly #roots: Set<string>;

  constructor(readonly files: readonly CodeFile[]) {
    this.#folders = new Set(files.map(({ path }) => posix.dirname(path)));
    this.#roots = new Set(files.flatMap(({ path }) => partsOf(path).slice(0, -1).slice(0, 1)));
  }

  /** The files of that name, the likeliest first. Where the paths leave it open, only the lines can tell. */
  candidatesFor(path: string): { file: CodeFile; isSure: boolean }[] {
    const parts = partsOf(path);
    const alike = this.files
      .map((file) => ({ file, own: partsOf(file.path) }))
      .map((each) => ({ ...each, shared: commonEnd(parts, each.own) }))
      .filter(({ shared }) => shared > 0)
      .sort((a, b) => b.shared - a.shared);
    return alike.map(({ file, own, shared }, at) => {
      const isAlone = at === 0 && shared !== alike[1]?.shared;
      const isWhole = shared === parts.length && (shared > 1 || file.source === undefined);
      return { file, isSure: isAlone && (shared === own.length || isWhole) };
    });
  }

  /** As the map would have a file that lies in one of its folders, such as a deleted one. */
  spelled(path: string): string | undefined {
    const ends = partsOf(path).map((_, at, parts) => parts.slice(at).join("/"));
    return ends.slice(0, -1).find((end) => this.#folders.has(posix.dirname(end)));
  }

  /** Only a package has a name: the one folder that all its files lie in. */
  isMentionedIn(text: string): boolean {
    const [root] = this.#roots;
    return this.#roots.size === 1 && !/^(src|lib|source)$/.test(root) && text.split(/\W+/).includes(root);
  }
}
