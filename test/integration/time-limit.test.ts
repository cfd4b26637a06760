import { existsSync } from "node:fs";
import { basename, join } from "node:path";
import { expect, test } from "vitest";
import { equifuzz, foldersIn, readJson, scratch } from "../support/cli.js";
import { plugIn } from "../support/plug-in.js";

test("a shrink that outlasts --time is saved as it stands, and is replaced at --resume", async () => {
  const out = scratch();
  // While STALL is set, it never answers for a model of one or two nodes, so no shrink can end.
  const backend = plugIn({
    preamble: 'import { existsSync } from "node:fs"',
    onCompile: `if (!existsSync(${JSON.stringify(join(out, "campaign.json"))})) return ort.compile(bytes, "disabled", {});
      const count = decodeModel(bytes).nodes.length;
      if (process.env.STALL && count < 3 && has("Neg")) await new Promise(() => setInterval(() => {}, 1000));
      if (has("Neg")) throw new Error("no negatives here")`,
  });
  const campaign = ["fuzz", "--backend", backend, "--ops", "Neg,Abs,Relu", "--size", "small", "--seed", "limit"];
  const common = ["--out", out, "--workers", 1, "--json"];
  const limits = ["--cases", 1, "--time", "5s", "--timeout", "10m", "--fail-on-findings"];
  const stopped = await equifuzz([...campaign, ...common, ...limits], { STALL: 1 });
  expect([stopped.code, stopped.last.finished]).toEqual([1, false]);
  expect(stopped.stderr).toContain("1 shrink unfinished");
  const [saved] = stopped.last.findings;
  expect(stopped.last.findings).toEqual([expect.objectContaining({ verdict: "error", unfinished: true })]);
  expect(saved.nodes).toBeLessThan(8);
  expect((await equifuzz(["replay", saved.path])).code).toBe(1);

  const { last } = await equifuzz(["fuzz", "--resume", ...common]);
  expect(last.finished).toBe(true);
  expect(last.findings).toEqual([expect.objectContaining({ ops: ["Neg"], nodes: 1, count: 1 })]);
  expect(foldersIn(out).map((folder) => basename(folder))).toEqual([last.findings[0].id]);
  expect(readJson(last.findings[0].path, "finding.json").unfinished).toBeUndefined();
  expect(existsSync(join(last.findings[0].path, "original/equivalent.onnx"))).toBe(true);
});

test("a campaign that a case holds up through most of its time isn't green", async () => {
  const out = scratch();
  const state = JSON.stringify(join(out, "campaign.json"));
  const backend = plugIn({
    preamble: 'import { existsSync, readFileSync } from "node:fs"',
    onCompile: `if (existsSync(${state}) && JSON.parse(readFileSync(${state})).position > 0)
      await new Promise(() => setInterval(() => {}, 1000))`,
  });
  const cases = ["--ops", "Neg,Abs", "--size", "small", "--seed", 1, "--workers", 1];
  const { code, stderr } = await equifuzz([
    "fuzz",
    "--backend",
    backend,
    ...cases,
    "--time",
    "5s",
    "--timeout",
    "10m",
    "--out",
    out,
  ]);
  expect([code, stderr]).toEqual([4, expect.stringMatching(/waited for case \d+/)]);
});
