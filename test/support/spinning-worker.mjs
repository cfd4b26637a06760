// A pool thread that spins in case 3 and in every shrink, and waits long in case 9.
import { setTimeout as sleep } from "node:timers/promises";
import { emptyBatch } from "../../dist/campaign/tally.js";
import { answer } from "../../dist/executor/pool.js";

function spin() {
  for (;;);
}

export const runRange = ({ range: { position, length }, pulse }) =>
  answer(async () => {
    const batch = emptyBatch();
    for (let at = position; at < position + length; at++) {
      if (at === 3) spin();
      if (at === 9) await sleep(3500);
      batch.tally.cases++;
      batch.reached.push(at);
    }
    return batch;
  }, pulse);

export const runTriage = ({ assignment, pulse }) =>
  answer(async () => (assignment.shrinks ? spin() : { made: ["unshrunk"] }), pulse);

export const retire = () => {};
