// Builds one case of a campaign again.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { withBackend } from "../executor/backend.js";
import { InputError } from "../tensor/input-error.js";
import type { Start } from "./aims.js";
import { Cases, type ReadyCase } from "./cases.js";
import { Guide } from "./guide.js";
import { indexAt, positionOf } from "./plan.js";
import { givenJson } from "./records.js";
import { kindAt } from "./schedule.js";
import { followCode } from "./setup.js";
import type { State } from "./state.js";
import { assignmentOf } from "./thread-state.js";
import { threadsOf, workerPool } from "./workers.js";

type Note = (line: string) => void;

const MOST_RUN_AGAIN = 20_000;

export const kindOf = ({ plan, settings }: State, index: number): ReturnType<typeof kindAt> =>
  settings.guided ? kindAt(plan, positionOf(plan, index)) : "drawn";

/** Runs the cases before `position` that the atlas still lacks, for what they reach alone. */
async function catchUp(state: State, guide: Guide, position: number, note: Note): Promise<void> {
  if (guide.schedule.from(position, state.position).length > 0) return;
  if (position > MOST_RUN_AGAIN)
    throw new InputError(
      `it is a neighbour of an earlier case, and at most ${MOST_RUN_AGAIN} are run again. Give its campaign's folder as --out`,
    );
  note(`It is a neighbour of an earlier case, so those are run first. A campaign's folder as --out spares that.`);
  const map = await withBackend(state.settings.request, (backend) => backend.code());
  if (map) followCode(state, map, note);
  const unshrunk = { ...state, settings: { ...state.settings, baseline: undefined, shrink: false } };
  const workers = threadsOf(workerPool(1), assignmentOf(unshrunk, givenJson({ records: [], probes: [] })));
  const ahead = new Guide(guide.out, state);
  try {
    while (guide.schedule.from(position, state.position).length === 0) {
      const guiding = ahead.guiding(state.position, Infinity, state.position);
      const { sightings } = await workers.run({ position: state.position, length: guiding.orders.length, guiding });
      for (const sighting of sightings) guide.atlas.consider(sighting);
      state.position += guiding.orders.length;
    }
  } finally {
    await workers.close();
  }
}

/** `out` holds the campaign. Without one, it has run no case, and begins with `starts`. */
export async function caseOfCampaign(
  state: State,
  index: number,
  note: Note,
  { out, starts = [] }: { out?: string; starts?: readonly Start[] },
): Promise<ReadyCase> {
  const { plan, settings } = state;
  const [cases, position] = [new Cases(plan, settings.request.set, settings.from), positionOf(plan, index)];
  const kind = kindOf(state, index);
  if (kind !== "neighbour") return cases.at(index, kind === "scout" ? kind : undefined);
  if (indexAt(plan, position) !== index)
    throw new InputError(`${out}: case ${index} is of another shard, and depends on that shard's atlas`);
  const scratch = mkdtempSync(join(tmpdir(), "equifuzz-"));
  try {
    const guide = new Guide(out ?? scratch, state);
    if (out === undefined) {
      for (const { subject, traits } of starts) guide.atlas.add(subject, traits);
      await catchUp(state, guide, position, note);
    }
    const [order] = guide.schedule.from(position, state.position);
    if (!order)
      throw new InputError(`${out}: the campaign stopped before case ${index}, which depends on those before it`);
    return cases.at(index, order.choice, guide.parentOf);
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}
