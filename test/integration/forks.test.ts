import { join } from "node:path";
import { expect, test } from "vitest";
import { loadCases } from "../../src/cases/feed.js";
import { withBackend } from "../../src/executor/backend.js";
import { SHIPPED } from "../../src/findings/known.js";
import { jobOf } from "../../src/oracles/runner.js";
import { numbersOf } from "../../src/tensor/tensor.js";
import { caseOf, node, vector } from "../support/models.js";

const jobFor = (subject) => ({ ...jobOf(subject), config: "all", runs: 1 });
const recorded = (name: string) => jobFor(loadCases(join(SHIPPED, name))[0].subject);
const negation = jobFor(caseOf([node("Neg", ["x"], "y")], { x: vector("float32", 3) }));
const told = (outcome) => (outcome.kind === "ran" ? numbersOf(outcome.outputs.get("y"))[0] : outcome.message);

test("each crash of ONNX Runtime is put down to its own job, and the next fork has a whole heap", () =>
  withBackend({ backend: "ort" }, async (backend) => {
    const round = [negation, recorded("ort-crash-loop-346245"), negation];
    const outcomes = await backend.run(Array.from({ length: 150 }, () => round).flat());
    expect(outcomes.map(told)).toEqual(Array.from({ length: 150 }, () => [-3, "killed by SIGSEGV", -3]).flat());
  }));

test("a fork outlives many collections of its heap", () =>
  withBackend({ backend: "ort" }, async (backend) => {
    const outcomes = await backend.run(Array(3000).fill(negation));
    expect([new Set(outcomes.map(told)), backend.host.deaths]).toEqual([new Set([-3]), 0]);
  }));

test("a fork fills new memory as it is asked to", () =>
  withBackend({ backend: "ort" }, async (backend) => {
    const unwritten = { ...recorded("ort-wrong-result-matmul-0360fc"), options: { enable_cpu_mem_arena: false } };
    const lastUnder = (fill: number) =>
      backend.afresh(fill, async (filled) => {
        const [outcome] = await filled.run([unwritten]);
        return outcome.kind === "ran" && new Uint8Array([...outcome.outputs.values()][0].data.slice(-1).buffer)[0];
      });
    // glibc writes the complement.
    expect([await lastUnder(189), await lastUnder(190)]).toEqual([66, 65]);
  }));
