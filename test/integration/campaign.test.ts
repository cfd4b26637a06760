import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { beforeAll, expect, test } from "vitest";
import { fitted } from "../../src/cli/screen.js";
import { Rng } from "../../src/tensor/rng.js";
import { equifuzz, foldersIn, outcomeOf, readJson, scratch, start, until } from "../support/cli.js";

const CAMPAIGN = ["fuzz", "--seed", "s", "--cases", 150, "--json"];
const out = scratch();
let unbroken: any;
beforeAll(async () => void (unbroken = (await equifuzz([...CAMPAIGN, "--workers", 1, "--out", out])).last));

test("a campaign on ONNX Runtime is tight, mostly supported, and finds something", () => {
  const { cases, tight, verdicts, findings, internalErrors } = unbroken;
  expect([cases, internalErrors]).toEqual([150, 0]);
  expect(tight).toBeGreaterThan(0.9);
  expect((verdicts.unsupported ?? 0) + (verdicts.inconclusive ?? 0)).toBeLessThan(0.05 * cases);
  expect(findings.length).toBeGreaterThan(0);
});

test("two workers, killed at random moments and resumed, end like one that was left alone", async () => {
  const [broken, rng] = [scratch(), new Rng("kills")];
  let child = start([...CAMPAIGN, "--workers", 2, "--out", broken]);
  await until(() => existsSync(join(broken, "campaign.json")));
  for (let kills = 0; kills < 3; kills++) {
    await sleep(rng.between(800, 2000));
    child.kill("SIGKILL");
    await child.done;
    child = start(["fuzz", "--resume", "--workers", 2, "--out", broken, "--json"]);
  }
  expect(outcomeOf((await child.done).last)).toEqual(outcomeOf(unbroken));
  expect(readdirSync(broken).filter((name) => name.startsWith("."))).toEqual([]);
  for (const { id } of unbroken.findings)
    expect(readFileSync(join(broken, id, "model.onnx"))).toEqual(readFileSync(join(out, id, "model.onnx")));
});

test("resuming a finished campaign prints its summary again", async () => {
  expect((await equifuzz(["fuzz", "--resume", "--out", out, "--json"])).last).toEqual(unbroken);
});

test("a finding replays from its folder and from its seed, and generate writes its case", async () => {
  const { path, verdict } = unbroken.findings[0];
  const { index } = readJson(path, "finding.json");
  const [stored, rebuilt] = [
    await equifuzz(["replay", path, "--json"]),
    await equifuzz(["replay", `s:${index}`, "--json"]),
  ];
  expect([stored.code, stored.last.verdict, rebuilt.code]).toEqual([1, verdict, 1]);
  const cases = scratch();
  await equifuzz(["generate", "--seed", "s", "--cases", index + 1, "--out", cases]);
  for (const file of ["model.onnx", "equivalent.onnx"])
    expect(readFileSync(join(foldersIn(cases)[index], file))).toEqual(readFileSync(join(path, "original", file)));
});

test("a newer generator's campaign is refused", async () => {
  const [other, state] = [scratch(), readJson(out, "campaign.json")];
  writeFileSync(
    join(other, "campaign.json"),
    JSON.stringify({ ...state, finished: false, plan: { ...state.plan, generator: 99 } }),
  );
  for (const args of [
    ["fuzz", "--resume"],
    ["replay", "s:1"],
  ]) {
    expect(await equifuzz([...args, "--out", other])).toMatchObject({
      code: 2,
      stderr: expect.stringMatching(/is of generator 99.* needs a newer equifuzz/),
    });
  }
});

test("unguided shards add up to the whole, and report merges them", async () => {
  const folders = [scratch(), scratch()];
  const run = (out: string, ...more: string[]) =>
    equifuzz([
      "fuzz",
      "--seed",
      "s",
      "--cases",
      60,
      "--no-guided",
      "--no-shrink",
      "--known",
      scratch(),
      "--workers",
      1,
      "--out",
      out,
      "--json",
      ...more,
    ]);
  const [{ last: whole }] = await Promise.all([
    run(scratch()),
    ...folders.map((folder, at) => run(folder, "--shard", `${at + 1}/2`)),
  ]);
  const { cases, verdicts, findings } = (await equifuzz(["report", ...folders, "--json"])).last;
  expect([cases, verdicts]).toEqual([whole.cases, whole.verdicts]);
  expect(readJson(findings[0].path, "finding.json").shrunk).toBe(false);
});

test("known findings are listed, and don't fail the run", async () => {
  const known = join(scratch(), "known.txt");
  const run = async (text: string) => {
    writeFileSync(known, text);
    return equifuzz(["fuzz", "--resume", "--out", out, "--known", known, "--fail-on-findings", "--json"]);
  };
  const all = await run(
    `\ufeff# ours\r\n${unbroken.findings[0].id.toUpperCase()}, https://example.com/1 # a note\r\n\r\nort:*  https://example.com/2\r\n`,
  );
  expect([all.code, all.last.findings[0].link, all.last.findings.length]).toEqual([
    0,
    "https://example.com/1",
    unbroken.findings.length,
  ]);
  expect((await run("tvm:* elsewhere\n")).code).toBe(1);
});

test("an endless campaign holds its folder, stops on Ctrl-C, and keeps earlier findings", async () => {
  // Even Add's rewrites reach real bugs. This seed's first is past case 1,400.
  const quiet = ["--seed", "endless", "--ops", "Add", "--dtypes", "float32"];
  const child = start(["fuzz", "--workers", 1, ...quiet, "--out", out, "--json"]);
  await until(
    () =>
      existsSync(join(out, "campaign-1.json")) &&
      existsSync(join(out, "campaign.json")) &&
      readJson(out, "campaign.json").position > 0,
  );
  expect(await equifuzz(["fuzz", "--cases", 1, "--out", out])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("another campaign"),
  });
  child.kill("SIGINT");
  const { code, last } = await child.done;
  expect([code, last.finished, last.cases > 0]).toEqual([0, false, true]);
  expect((await equifuzz(["report", out, "--json"])).last.findings).toHaveLength(unbroken.findings.length);
});

test("--from rewrites the user's model", async () => {
  const args = [
    "--from",
    "corpus/ort-bugs/pad-maxpool-fusion-negative-values",
    "--cases",
    20,
    "--seed",
    1,
    "--workers",
    1,
    "--out",
    scratch(),
    "--json",
  ];
  const { findings, coverage } = (await equifuzz(["fuzz", ...args])).last;
  expect(findings[0].ops).toEqual(["MaxPool", "Pad"]);
  expect(Object.keys(coverage.rewrites.exercised).length).toBeGreaterThan(10);
});

test("the screen fits a narrow terminal", () => {
  expect(fitted(["verdicts", "1,200 ok, 14 unsupported, 3 wrong-result"], 36)).toEqual([
    "verdicts  1,200 ok, 14 unsupported,",
    "          3 wrong-result",
  ]);
});
