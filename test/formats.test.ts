// corpus/formats/N holds what release N stored. It is never rewritten, and must always open.
import { cpSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { expect, test } from "vitest";
import { GENERATOR_VERSION } from "../src/generators/space.js";
import { equifuzz, foldersIn, readJson, scratch } from "./support/cli.js";

test.each(foldersIn("corpus/formats"))("%s opens", async (folder) => {
  const copy = scratch();
  cpSync(folder, copy, { recursive: true });
  const { cases, findings } = (await equifuzz(["report", copy, "--html", join(copy, "report.html"), "--json"])).last;
  expect([cases > 0, findings.length]).toEqual([true, readJson(folder, "campaign.json").findings.length]);
  expect((await equifuzz(["replay", findings[0].path, "--backend", "ort", "--json"])).last.judgedBy).toBe("envelope");
  const resumed = (await equifuzz(["fuzz", "--resume", "--out", copy, "--json"])).last;
  const countsIn = (all: any[]) => Object.fromEntries(all.map(({ id, count }) => [id, count]));
  const stored = foldersIn(folder).map((own) => readJson(own, "finding.json"));
  expect([resumed.cases, countsIn(resumed.findings)]).toEqual([cases, countsIn(stored)]);
});

test("a finding of release 2, which has no antidotes, explains its bug by its folder and by its id", async () => {
  const list = join(scratch(), "known.txt");
  writeFileSync(list, `wrong-result-onehot-6bf038 ${resolve("corpus/formats/2")}\n`);
  const cases = [
    "--ops",
    "OneHot",
    "--nodes",
    1,
    "--dtypes",
    "f32",
    "--size",
    "small",
    "--seed",
    2,
    "--cases",
    15,
    "--workers",
    1,
  ];
  for (const known of ["corpus/formats/2", list]) {
    const { last } = await equifuzz(["fuzz", ...cases, "--known", known, "--out", scratch(), "--json"]);
    expect(last.findings).toContainEqual(expect.objectContaining({ ops: ["OneHot"], known: true }));
  }
});

test("a campaign of generator 1 goes on with new cases, and its seeds never come to mean those", async () => {
  const [out, old] = [scratch(), readJson("corpus/formats/1/campaign.json")];
  cpSync("corpus/formats/1", out, { recursive: true });
  const more = ["--cases", old.position + 5, "--workers", 1];
  const { last, stderr } = await equifuzz(["fuzz", "--resume", ...more, "--out", out, "--json"]);
  expect(stderr).toContain(`first ${old.position} cases were of generator 1`);
  expect([last.generator, last.cases, last.findings[0].id]).toEqual([
    GENERATOR_VERSION,
    old.position + 5,
    old.findings[0].id,
  ]);
  expect(last.verdicts.ok).toBeGreaterThan(old.tally.verdicts.ok);

  const [{ seed }, [stored]] = [old.plan, old.findings[0].samples];
  const names = [`${stored}`, `${(stored + 1) % old.position}`, `${old.position}`, `${old.position}@1`];
  const replays = await Promise.all(names.map((name) => equifuzz(["replay", `${seed}:${name}`, "--out", out])));
  expect(replays.map(({ stderr: said }) => said)).toEqual([
    expect.stringContaining(`${seed}:${stored}@1, as it is stored in`),
    expect.stringContaining("Commit 1f1b36f"),
    expect.stringContaining(`Case ${seed}:${old.position}@${GENERATOR_VERSION}`),
    expect.stringContaining("Commit 1f1b36f"),
  ]);
  expect([0, 1, 3].map((at) => replays[at].code)).toEqual([1, 2, 2]);
});
