import { setTimeout as sleep } from "node:timers/promises";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { expect, test } from "vitest";
import { History } from "../src/findings/sequence.js";
import { jobOf } from "../src/oracles/runner.js";
import { caseOf, node, vector } from "./support/models.js";

setFlagsFromString("--expose-gc");
const collectGarbage = runInNewContext("gc");
const caseWith = (op) => caseOf([node(op, ["x"], "y")], { x: vector("float32", 1) });

test("a case that is kept lets go of what came before its crash, once the deaths are forgotten", async () => {
  const backend: any = { set: {} };
  const [history, subject] = [new History(backend), caseWith("Abs")];
  backend.onOutcome(jobOf(caseWith("Neg")), { kind: "ran" });
  backend.onOutcome(jobOf(subject), { kind: "crash" });
  const earlier = new WeakRef(history.before({ subject } as any)[0].subject);
  async function isHeld() {
    await sleep(0);
    collectGarbage();
    return earlier.deref() !== undefined;
  }

  expect(await isHeld()).toBe(true);
  history.forgetDeaths();
  expect(await isHeld()).toBe(false);
  expect(history.before({ subject } as any)).toEqual([]);
});
