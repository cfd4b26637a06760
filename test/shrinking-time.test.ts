import { expect, test } from "vitest";
import type { Assignment } from "../src/campaign/desk.js";
import type { Ledger } from "../src/campaign/ledger.js";
import { Shrinks } from "../src/campaign/shrinks.js";
import type { Pending } from "../src/campaign/state.js";
import type { Workforce } from "../src/campaign/workforce.js";

/** Three hits, in a campaign of one worker whose shrinks have so far taken ten times as long as its cases. */
function backlog(seconds?: number) {
  const tally = { caseSeconds: 10, shrinkSeconds: 100 };
  const ledger = { state: { settings: { seconds }, tally, corpus: { sizes: [] } }, unfinishedFolderOf() {} };
  const started: number[] = [];
  const shrink: Workforce["shrink"] = ({ hit }) => new Promise(() => started.push(hit.index));
  const shrinks = new Shrinks(
    ledger as unknown as Ledger,
    { plan: { shard: { of: 1 } } } as Assignment,
    { capacity: 2, shrink } as Workforce,
    { onError() {} },
  );
  for (const index of [1, 2, 3]) shrinks.begin({ index } as Pending);
  return { shrinks, tally, started };
}

test("under --time, shrinks wait until the cases have had their share, and then go one at a time", () => {
  const { shrinks, tally, started } = backlog(600);
  shrinks.release();
  expect(started).toEqual([]);
  tally.caseSeconds = 80;
  shrinks.release();
  expect(started).toEqual([1]);
  shrinks.release(true);
  expect(started).toEqual([1, 2, 3]);
});

test("without --time, no shrink waits", () => expect(backlog().started).toEqual([1, 2, 3]));
