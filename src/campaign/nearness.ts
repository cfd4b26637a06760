// How near to a change a run has come, by the points of the compiler's code that it reached.
import type { CodeFile, CodeMap, Point } from "../executor/code.js";
import { hashOf } from "../executor/install/cache.js";
import type { Hunk } from "./change.js";

/** The distance of any point in a changed file, but outside the changed functions. */
export const SAME_FILE = 100;
/** A run that passes a later place may have gone round the change. */
const PAST = 3;
/** Runs that differ at the change, or within so many places after it, take another way through it. */
const AFTER = 5;

type Side = "head" | "base";

const linesOf = ({ lines, branch }: Point): readonly number[] => (lines.length > 0 || !branch ? lines : [branch.line]);
const startOf = (point: Point): number => Math.min(...linesOf(point));

/** The points that run the hunk's lines. Where it has none on this side, those of the lines around it. */
function pointsAt({ points }: CodeFile, [from, to]: Hunk[Side]): Point[] {
  const within = (first: number, end: number): Point[] =>
    points.filter((point) => linesOf(point).some((line) => line >= first && line < end));
  for (let margin = 0; margin < 4; margin++) {
    const found = within(from - margin, to + margin);
    if (found.length > 0) return found;
  }
  return [];
}

/** The function that a hunk lies in, if any. */
export function functionAt(map: CodeMap, hunk: Hunk, side: Side): string | undefined {
  const file = map.files?.find(({ path }) => path === hunk.file);
  return file && pointsAt(file, hunk[side])[0]?.function;
}

export interface Distances {
  /** By point: how many others of its function lie between it and the nearest hunk. */
  readonly distances: ReadonlyMap<number, number>;
  /** The points of the hunks, and those just after them. */
  readonly onward: ReadonlySet<number>;
}

export function distancesFrom(hunks: readonly Hunk[], map: CodeMap, side: Side): Distances {
  const [distances, onward] = [new Map<number, number>(), new Set<number>()];
  const lower = ({ id }: Point, distance: number): unknown =>
    distances.set(id, Math.min(distance, distances.get(id) ?? Infinity));
  for (const hunk of hunks) {
    const file = map.files?.find(({ path }) => path === hunk.file);
    if (!file) continue;
    for (const point of file.points) lower(point, SAME_FILE);
    for (const hit of pointsAt(file, hunk[side])) {
      const own = file.points.filter((point) => point.function === hit.function);
      const starts = [...new Set(own.map(startOf))].sort((a, b) => a - b);
      for (const point of own) {
        const steps = starts.indexOf(startOf(hit)) - starts.indexOf(startOf(point));
        lower(point, Math.min(SAME_FILE - 1, steps < 0 ? PAST - steps : steps));
        if (steps <= 0 && steps >= -AFTER) onward.add(point.id);
      }
    }
  }
  return { distances, onward };
}

export interface Approach {
  readonly distance: number;
  /** Stands for the points from the change on that were reached. */
  readonly way?: string;
}

export function approachOf({ distances, onward }: Distances, reached: Iterable<number>): Approach | undefined {
  let distance = Infinity;
  const around: number[] = [];
  for (const point of reached) {
    distance = Math.min(distance, distances.get(point) ?? Infinity);
    if (onward.has(point)) around.push(point);
  }
  return distance < Infinity ? { distance, way: hashOf(around.sort((a, b) => a - b)).slice(0, 8) } : undefined;
}

/** A name that says how near to an aim a graph of these operators comes. */
export const nearnessName = (aim: string, { distance, way = "" }: Approach, ops = ""): string =>
  [aim, distance, way, ops].join("\t");

/** Nothing for another name, such as that of a pass. */
export function nearnessIn(name: string): (Required<Approach> & { aim: string }) | undefined {
  const [aim, distance, way] = name.split("\t");
  return distance === undefined ? undefined : { aim, distance: Number(distance), way };
}
