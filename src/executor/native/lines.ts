// The files and lines of a library's points, from its debug information.
import { existsSync } from "node:fs";
import { dirname, join, normalize, relative } from "node:path";
import type { CodeFile, Point } from "../code.js";
import { bareName } from "../host/stack.js";
import { blocksOf, functionsOf } from "./blocks.js";
import type { Library } from "./elf.js";
import { runTool } from "./tools.js";

/** By the path that the compiler saw. */
export type PointsBySource = [source: string, points: Point[]][];

const SYSTEM_HEADERS = /^\/(usr\/)?(include|lib)|\/lib\/(gcc|clang)\/|\/include\/c\+\+\/|\/sysroot\//;

/** The addresses at which the code of some line begins, ascending. */
async function rowsOf(path: string): Promise<number[]> {
  const rows = new Set<number>();
  await runTool("reader", ["--debug-dump=decodedline", "--debug-dump=no-follow-links", "--wide", path], (line) => {
    const row = / [1-9]\d* +(0x[\da-f]+)/.exec(line);
    if (row) rows.add(Number(row[1]));
  });
  return [...rows].sort((a, b) => a - b);
}

/** By row: the points whose block holds it. One that no point tells of is left out, and not given to a neighbour. */
async function ownersOf(library: Library, addresses: Uint32Array): Promise<Map<number, number[]>> {
  const idsAt = new Map<number, number[]>();
  for (const [id, address] of addresses.entries())
    if (address > 1) idsAt.set(address, [...(idsAt.get(address) ?? []), id]);
  const blocks = library.isX86 ? await blocksOf(library) : [];
  const bounds = Uint32Array.from([...(await functionsOf(library.path)).flat(), ...blocks, ...idsAt.keys()]).toSorted();
  const owners = new Map<number, number[]>();
  let at = -1;
  for (const row of await rowsOf(library.path)) {
    while (bounds[at + 1] <= row) at++;
    if (idsAt.has(bounds[at])) owners.set(row, idsAt.get(bounds[at])!);
  }
  return owners;
}

/** Inlined code belongs to its own line and to that of each call, so a point may be in several files. */
export async function pointsBySource(library: Library, addresses: Uint32Array): Promise<PointsBySource> {
  const owners = await ownersOf(library, addresses);
  const files = new Map<string, Map<string, Point & { lines: number[] }>>();
  let ids: readonly number[] = [];
  let signature: string | undefined;
  function note(place: string, name: string): void {
    const [, source, line] = /^(.*):([1-9]\d*)(?: \(.*)?$/.exec(place) ?? [];
    if (!source || SYSTEM_HEADERS.test(normalize(source))) return;
    const points = files.get(normalize(source)) ?? files.set(normalize(source), new Map()).get(normalize(source))!;
    for (const id of ids) {
      const point = points.get(`${id} ${name}`) ?? { id, lines: [] as number[], function: name };
      if (!point.lines.includes(Number(line))) point.lines.push(Number(line));
      points.set(`${id} ${name}`, point);
    }
  }
  // After each address come two lines for each of its frames: the function, and the place.
  function read(line: string): void {
    if (signature !== undefined) note(line, bareName(signature));
    else if (line.startsWith("0x")) return void (ids = owners.get(Number(line)) ?? []);
    signature = signature === undefined ? line : undefined;
  }
  const rows = [...owners.keys()].map((row) => `0x${row.toString(16)}\n`).join("");
  await runTool("symbolizer", ["-a", "-f", "-C", "-i", "-e", library.path], read, rows);
  return [...files].map(([source, points]) => [source, [...points.values()]]);
}

const foldersAbove = (path: string): string[] =>
  dirname(path) === path ? [] : [dirname(path), ...foldersAbove(dirname(path))];

/** Paths count from the repository that holds all the sources, or else from their common folder. */
export function filesOf(all: PointsBySource): CodeFile[] {
  const sources = new Map<string, Point[]>();
  for (const [source, points] of all) sources.set(source, (sources.get(source) ?? []).concat(points));
  const paths = [...sources.keys()].sort();
  const common = foldersAbove(paths[0] ?? "/").filter((folder) =>
    paths.every((path) => path.startsWith(join(folder, "/"))),
  );
  const root = common.find((folder) => existsSync(join(folder, ".git"))) ?? common.at(0);
  return paths.map((source) => ({
    path: root ? relative(root, source) : source,
    source: source.startsWith("/") && existsSync(source) ? source : undefined,
    points: sources.get(source)!,
  }));
}
