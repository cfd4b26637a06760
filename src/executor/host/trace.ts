// How far a compilation has come. python/equifuzz_host/trace.py does the same for Python.
import { writeSync } from "node:fs";
import { isLater, type Place, type Stage, STAGES } from "../../oracles/stages.js";

/** A host writes each place to its log, where it outlives a crash. */
const MARK = new RegExp(`equifuzz enters (${STAGES.join("|")}) ?(.{0,200})\\n`, "g");

export const withoutMarks = (log: string): string => log.replace(MARK, "");

const placeOf = (stage: Stage, pass: string | undefined, hasRun: boolean): Place => ({
  stage,
  pass,
  ...(hasRun && stage !== "run" && { afterRun: true }),
});

export function lastPlaceIn(log: string): Place | undefined {
  const marks = [...log.matchAll(MARK)];
  const [, stage, pass] = marks.at(-1) ?? [];
  const hasRun = marks.some(([, own]) => own === "run");
  return stage ? placeOf(stage as Stage, pass || undefined, hasRun) : undefined;
}

export class Trace {
  place?: Place;
  hasStopped = false;
  #hasRun = false;
  #until?: Place;

  constructor(until?: Place) {
    this.#until = until;
  }

  /** Call it before each stage, and before each pass that can be named. It throws once the job has come far enough. */
  enter(stage: Stage, pass?: string): void {
    if (!STAGES.includes(stage)) throw new Error(`"${stage}" is no stage: they are ${STAGES.join(", ")}`);
    const until = this.#until;
    const isPastPass = until?.pass !== undefined && this.place?.pass === until.pass;
    this.hasStopped = until !== undefined && (isPastPass || isLater(stage, until.stage));
    if (this.hasStopped) throw new Error("the compilation has come far enough");
    this.place = placeOf(stage, pass, this.#hasRun);
    this.#hasRun ||= stage === "run";
    writeSync(2, `equifuzz enters ${stage} ${pass ?? ""}\n`);
  }

  /** Something looks wrong that only a run can prove, so the job must not stop early. */
  insist(): void {
    this.#until = undefined;
  }
}
