import { writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { expect, test } from "vitest";
import { launch, scratch } from "../support/cli.js";
import { tarball } from "../support/package.js";

const UNSET = { ORT_DISABLE_TELEMETRY: undefined, EQUIFUZZ_CACHE: undefined };

async function fuzzesOnceInstalled(specifier: string, env = {}) {
  const folder = scratch();
  writeFileSync(join(folder, "package.json"), "{}");
  expect(await launch("npm", ["install", "--no-audit", specifier], { ...UNSET, ...env }, folder).done).toMatchObject({
    code: 0,
  });
  const { last } = await launch(
    "npx",
    ["equifuzz", "fuzz", "--cases", 50, "--seed", 1, "--json"],
    { ...UNSET, ...env },
    folder,
  ).done;
  expect([last.backend, last.cases, last.verdicts.ok > 40]).toEqual(["ort@1.31.1", 50, true]);
}

test("from the tarball", async () => fuzzesOnceInstalled(await tarball()));

test("from a git URL", () => fuzzesOnceInstalled(`git+file://${resolve(".")}`));

test("on Node 24", async () => {
  const env = { PATH: `${process.env.NODE24_BIN}:${process.env.PATH}` };
  expect((await launch("node", ["--version"], env).done).stdout).toMatch(/^v24/);
  await fuzzesOnceInstalled(await tarball(), env);
});
