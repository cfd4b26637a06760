// The code that campaigns reached, as a tracefile for LCOV's genhtml and for the services that read that format.
import type { CodeFile, Point } from "../executor/code.js";
import { InputError } from "../tensor/input-error.js";
import { readCodeMap } from "./code-map.js";
import { hasReached } from "./code-reached.js";
import type { Placed } from "./overview.js";
import { codeOf } from "./tested.js";

/** A line break would end the record's line. */
const field = (text: string): string => text.replace(/[\r\n]/g, " ");

function recordOf({ path, source, points }: CodeFile, isHit: (point: Point) => boolean): string[] {
  const lines = new Map<number, boolean>();
  const functions = new Map<string, { line: number; isHit: boolean }>();
  for (const point of points) {
    const own = [...point.lines, ...(point.branch ? [point.branch.line] : [])];
    for (const line of own) lines.set(line, lines.get(line) === true || isHit(point));
    const known = functions.get(point.function);
    const line = Math.min(known?.line ?? Infinity, ...own);
    if (line < Infinity) functions.set(point.function, { line, isHit: known?.isHit === true || isHit(point) });
  }
  const blocks = new Map<string, number>();
  const branches = points.flatMap((point) => {
    if (!point.branch) return [];
    // The conditions of one line are told apart as its blocks.
    const [{ line, arm }, key] = [point.branch, `${point.branch.line} ${point.branch.arm}`];
    blocks.set(key, (blocks.get(key) ?? -1) + 1);
    return { line, block: blocks.get(key)!, arm, isHit: isHit(point) };
  });
  if (lines.size === 0) return [];
  const counts = (prefix: string, hits: readonly boolean[]): string[] => [
    `${prefix}F:${hits.length}`,
    `${prefix}H:${hits.filter(Boolean).length}`,
  ];
  return [
    "TN:",
    `SF:${field(source ?? path)}`,
    ...[...functions].map(([name, { line }]) => `FN:${line},${field(name)}`),
    ...[...functions].map(([name, own]) => `FNDA:${Number(own.isHit)},${field(name)}`),
    ...counts(
      "FN",
      [...functions.values()].map((own) => own.isHit),
    ),
    ...branches
      .sort((a, b) => a.line - b.line || a.block - b.block || a.arm - b.arm)
      .map((own) => `BRDA:${own.line},${own.block},${own.arm},${lines.get(own.line) ? Number(own.isHit) : "-"}`),
    ...counts(
      "BR",
      branches.map((own) => own.isHit),
    ),
    ...[...lines].sort(([a], [b]) => a - b).map(([line, hit]) => `DA:${line},${Number(hit)}`),
    ...counts("L", [...lines.values()]),
    "end_of_record",
  ];
}

/** Every count is 0 or 1, as only a point's first hit is seen. What loading runs counts as run. */
export function lcovOf(states: readonly Placed[]): string {
  const code = codeOf(states);
  if (!code) throw new InputError("--lcov: no coverage of the compiler's code was collected");
  let map;
  for (const { path } of states) map ??= readCodeMap(path, code.fingerprint);
  if (!map) throw new InputError(`--lcov: the build has no line numbers, so only its ${code.unit} are counted`);
  const loaded = new Set(map.atLoad);
  const lines = map.files.flatMap((file) => recordOf(file, ({ id }) => loaded.has(id) || hasReached(code, id)));
  return `${lines.join("\n")}\n`;
}
