// Which points of a map stand for each line of a change.
import type { CodeFile } from "../executor/code.js";
import type { Hunk } from "./change.js";
import { indentOf, isCode, isPython, linesOf } from "./sources.js";

function pointsByLine({ points }: CodeFile): Map<number, number[]> {
  const byLine = new Map<number, number[]>();
  for (const { id, lines } of points) for (const line of lines) byLine.set(line, [...(byLine.get(line) ?? []), id]);
  return byLine;
}

const isInDocstring = (before: readonly string[]): boolean => before.join("\n").split('"""').length % 2 === 0;

/**
 * The line that runs where deleted code would have: the next one of its block, or else the one before. What follows a
 * block won't do, as it also runs when the block doesn't.
 */
function placeOf(
  { file, head, indent }: Hunk,
  runnable: readonly number[],
  source?: readonly string[],
): number | undefined {
  const [next, earlier] = [runnable.find((line) => line >= head[1]), runnable.filter((line) => line < head[0])];
  if (!source) return next ?? earlier.at(-1);
  if (isPython(file) && isInDocstring(source.slice(0, head[0] - 1))) return undefined;
  const depthOf = (line: number): number => indentOf(source[line - 1] ?? "");
  const following = source.slice(head[1] - 1).find((line) => isCode(line, file));
  if (next !== undefined && following !== undefined && indentOf(following) >= indent! && depthOf(next) >= indent!)
    return next;
  return earlier.findLast((line) => depthOf(line) <= indent!) ?? next;
}

/** The file's changed lines that can run, each with the points that reach it. A deletion counts by its place. */
export function changedLinesOf(file: CodeFile, hunks: readonly Hunk[]): Map<number, number[]> {
  const [byLine, source] = [pointsByLine(file), linesOf(file)];
  // A statement's lines include the comments within it.
  const runnable = [...byLine.keys()]
    .filter((line) => !source || isCode(source[line - 1] ?? "", file.path))
    .sort((a, b) => a - b);
  const lines = hunks.flatMap((hunk) => {
    const own = runnable.filter((line) => line >= hunk.head[0] && line < hunk.head[1]);
    return own.length > 0 || hunk.indent === undefined ? own : (placeOf(hunk, runnable, source) ?? []);
  });
  return new Map(lines.sort((a, b) => a - b).map((line) => [line, byLine.get(line)!]));
}
