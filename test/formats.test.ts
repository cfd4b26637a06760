// corpus/formats/N holds what a release stored in format N. It is never rewritten, and must always open.
import { cpSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { equifuzz, foldersIn, scratch } from "./support/cli.js";

test.each(foldersIn("corpus/formats"))("%s opens", async (folder) => {
  const copy = scratch();
  cpSync(folder, copy, { recursive: true });
  const { cases, findings } = (await equifuzz(["report", copy, "--html", join(copy, "report.html"), "--json"])).last;
  expect([cases > 0, findings.length]).toEqual([true, 1]);
  expect((await equifuzz(["replay", findings[0].path, "--backend", "ort", "--json"])).last.judgedBy).toBe("envelope");
  expect((await equifuzz(["fuzz", "--resume", "--out", copy, "--json"])).last.cases).toBe(cases);
});
