import { writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { expect, test } from "vitest";
import { launch, scratch } from "../support/cli.js";
import { tarball } from "../support/package.js";
import { plugIn } from "../support/plug-in.js";

const UNSET = { ORT_DISABLE_TELEMETRY: undefined, EQUIFUZZ_CACHE: undefined };

async function fuzzesOnceInstalled(specifier: string, env = {}) {
  const folder = scratch();
  writeFileSync(join(folder, "package.json"), "{}");
  expect(await launch("npm", ["install", "--no-audit", specifier], { ...UNSET, ...env }, folder).done).toMatchObject({
    code: 0,
  });
  const fuzz = (...flags: string[]) =>
    launch("npx", ["equifuzz", "fuzz", "--seed", 1, "--json", ...flags], { ...UNSET, ...env }, folder).done;
  const { last } = await fuzz("--cases", "50");
  expect([last.backend, last.cases, last.verdicts.ok > 40]).toEqual(["ort@1.31.1", 50, true]);
  return fuzz;
}

async function gatesOnceInstalled(specifier: string) {
  const fuzz = await fuzzesOnceInstalled(specifier);
  const [sound, broken] = [plugIn({}), plugIn({ onRun: 'if (has("Relu")) y.data[0] += 100' })];
  const gate = async (head: string) =>
    (await fuzz("--backend", head, "--baseline", sound, "--ops", "Relu,Neg", "--cases", "10", "--out", scratch())).code;
  expect([await gate(sound), await gate(broken)]).toEqual([0, 1]);
}

test("from the tarball", async () => gatesOnceInstalled(await tarball()));

test("from a git URL", () => gatesOnceInstalled(`git+file://${resolve(".")}`));

test("on Node 24", async () => {
  const env = { PATH: `${process.env.NODE24_BIN}:${process.env.PATH}` };
  expect((await launch("node", ["--version"], env).done).stdout).toMatch(/^v24/);
  await fuzzesOnceInstalled(await tarball(), env);
});
