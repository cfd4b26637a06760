import fc from "fast-check";
import { expect, test } from "vitest";
import { coverageOf } from "../src/campaign/overview.js";
import { readState } from "../src/campaign/state.js";
import { listingText } from "../src/cli/listing.js";
import { wrapped } from "../src/cli/output.js";
import { inOrder } from "../src/executor/install/releases.js";
import { type Finding, readFinding } from "../src/findings/finding.js";
import { type Answer, edgeIn } from "../src/findings/release-search.js";
import { causeLine } from "../src/findings/report/listing.js";
import { range } from "../src/tensor/shape.js";
import { CONFIRMED } from "./support/stored.js";

const base = readFinding(`${CONFIRMED}/finding.json`);
const saved = (path: string, changes: Partial<Finding> = {}) => ({
  path,
  finding: { ...base, known: undefined, ...changes },
});

test("releases are ordered by their numbers", () =>
  expect(inOrder(["1.20.1", "1.9.0", "1.20.0.post1", "1.20.0", "1.9.0"])).toEqual([
    "1.9.0",
    "1.20.0",
    "1.20.0.post1",
    "1.20.1",
  ]));

test("the search ends between the last release that has a finding and the first that passes, whichever can't tell", () =>
  fc.assert(
    fc.asyncProperty(fc.integer({ min: 1, max: 30 }), fc.nat(30), fc.array(fc.nat(30)), async (count, last, silent) => {
      const releases = range(count).map((at) => `1.${at}`);
      const answers = range(count).map((at): Answer =>
        at > 0 && silent.includes(at) ? "unknown" : at <= last ? "failing" : "fixed",
      );
      const asked: string[] = [];
      const ask = async (release: string) => (asked.push(release), answers[releases.indexOf(release)]);
      const { has, lacks, untold } = await edgeIn(releases, ask, () => false);
      expect([has, lacks]).toEqual([releases[answers.lastIndexOf("failing")], releases[answers.indexOf("fixed")]]);
      expect(untold.filter((release) => answers[releases.indexOf(release)] !== "unknown")).toEqual([]);
      expect(asked.length).toBeLessThanOrEqual(7 + new Set(silent).size);
    }),
    { seed: 1 },
  ));

test("nothing is installed from before a release that declines the model", async () => {
  const asked: string[] = [];
  const ask = async (release: string) => (asked.push(release), release < "1.8" ? "unsupported" : "failing");
  const edge = await edgeIn(["1.9", "1.8", "1.7", "1.6", "1.5"], ask, (release) => release === "1.7");
  expect([edge, asked]).toEqual([{ has: "1.8", untold: ["1.7", "1.6", "1.5"] }, ["1.7", "1.8"]]);
});

test("new findings come first, of them the ordinary silent ones, each once and with its cause", () => {
  const text = listingText(
    [
      saved("a-known", { known: "link" }),
      saved("a-stall", { verdict: "hang", flaky: { failures: 0, attempts: 20, rate: 0 } }),
      saved("an-edge", { ordinary: false }),
      saved("a-crash", { verdict: "crash", ordinary: true }),
      saved("a-wrong-value", { ordinary: true }),
    ],
    { listsKnown: true, hasBaseline: false },
  );
  expect(text.match(/^an?-[\w-]+/gm)).toEqual(["a-wrong-value", "a-crash", "an-edge", "a-stall", "a-known"]);
  expect(text).toContain("3 new findings, 1 known");
  expect(text).toContain("\n    MatmulTransposeFusion on MatMul, Transpose: y0[0] is 5, but must be 7");
  expect(text).toContain("node dist/cli/main.js replay FOLDER");
});

test("a long message is cut to its end, where it says what is wrong", () => {
  const message = `/src/pool.cc:77 ${"onnxruntime::Pool ".repeat(9)}was false. A pad must be smaller than the kernel, and is not.\nmore`;
  expect(causeLine({ ...base, message })).toMatch(/: \.\.\. A pad must be smaller than the kernel, and is not\.$/);
});

test("lines break between words only", () =>
  fc.assert(
    fc.property(fc.array(fc.stringMatching(/^[a-z,.]{1,12}$/), { minLength: 1 }), (words) => {
      const lines = wrapped(`    ${words.join(" ")}`, 20).split("\n");
      expect(lines.flatMap((line) => line.trim().split(" "))).toEqual(words);
      expect(lines.filter((line) => line.length > 20 || !line.startsWith("    "))).toEqual([]);
    }),
    { seed: 1 },
  ));

test("a pass that a finding blames was exercised", () => {
  const state = readState("corpus/formats/1");
  const [pass] = coverageOf([state]).passes.never;
  const { never, exercised } = coverageOf([state], [saved("", { blame: { ...base.blame, passes: [pass] } })]).passes;
  expect([never.includes(pass), exercised[pass]]).toEqual([false, 1]);
});
