import { execFileSync } from "node:child_process";
import { cpSync, existsSync, mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { equifuzz, PYTHON, readJson, scratch } from "../support/cli.js";
import { findingIn } from "../support/stored.js";

/** Each leaves a mark beside itself when it is run. */
const SOURCES = {
  js: 'import { writeFileSync } from "node:fs"; writeFileSync(new URL("ran", import.meta.url), "");',
  py: 'import pathlib; (pathlib.Path(__file__).parent / "ran").touch()',
  sh: '#!/bin/sh\ntouch "$(dirname "$0")/ran"',
};

function planted(path: string, kind: keyof typeof SOURCES = "js") {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, SOURCES[kind], { mode: 0o755 });
  return { path, hasRun: () => existsSync(join(dirname(path), "ran")) };
}

const PATH = PYTHON.includes("/") ? `${dirname(PYTHON)}:${process.env.PATH}` : process.env.PATH;

/** A user with an empty cache, who stands in an empty folder. */
function user() {
  const [home, env] = [scratch(), { EQUIFUZZ_CACHE: scratch(), PATH }];
  return { home, env, run: (args: unknown[], cwd = home, more = {}) => equifuzz(args, { ...env, ...more }, cwd) };
}

/** An unfinished campaign of release 1, with its finding. */
function campaignIn(folder: string, request: { backend: string; python?: string }) {
  const state = readJson("corpus/formats/1/campaign.json");
  mkdirSync(folder, { recursive: true });
  const backend = { name: "mine", version: "1", configs: ["O0"], passes: [] };
  const settings = { ...state.settings, cases: state.position + 1, request };
  writeFileSync(join(folder, "campaign.json"), JSON.stringify({ ...state, backend, settings, finished: false }));
  return findingIn(folder, { backend: request.backend });
}

const track = (folder: string) => execFileSync("sh", ["-c", "git init -q && git add -A"], { cwd: folder });

test("no command runs a stranger's module, and each prints the command that would", async () => {
  const { home, run } = user();
  const [out, earlier] = [join(home, "theirs"), scratch()];
  const code = planted(join(out, "backend.mjs"));
  const finding = campaignIn(out, { backend: code.path });
  findingIn(earlier, {}, "findings/confirmed/ort-wrong-result-onehot-6bf038");
  const { seed } = readJson(out, "campaign.json").plan;
  findingIn(out, { id: "wrong-result-seeded-000000", backend: code.path, seed, index: 3 });
  cpSync(finding, join(out, "wrong-result-seeded-000000/original"), { recursive: true });
  for (const args of [
    ["replay", finding],
    ["replay", out],
    ["replay", `${seed}:3`, "--out", out],
    ["minimize", finding],
    ["report", out, "--since", earlier],
    ["fuzz", "--resume", "--out", out],
  ]) {
    const { code: exit, stderr } = await run(args);
    expect([exit, stderr]).toEqual([2, expect.stringContaining(`${args.join(" ")} --backend ${code.path}\n`)]);
  }
  expect((await run(["replay", finding, "--bisect"])).code).toBe(125);
  expect((await run(["report", earlier, "--since", out])).code).toBe(0);
  expect(code.hasRun()).toBe(false);
});

test("a folder can't vouch for itself by a repository, a node_modules or a Python of its own", async () => {
  const { home, run } = user();
  const finding = findingIn(home);
  const codes = [planted(join(finding, "node_modules/theirs/index.mjs")), planted(join(finding, "theirs.py"), "py")];
  planted(join(finding, "python3"), "sh");
  track(finding);
  for (const backend of [codes[0].path, "py:theirs", "py:this_is_not_installed"]) {
    findingIn(home, { backend });
    expect((await run(["replay", "."], finding)).code).toBe(2);
  }
  expect(codes.map(({ hasRun }) => hasRun())).toEqual([false, false]);
});

test("a campaign's interpreter is code too", async () => {
  const { home, run } = user();
  const python = planted(join(home, "theirs/venv/bin/python"), "sh");
  const finding = campaignIn(join(home, "theirs/out"), { backend: "tvm@0.27.0.post1", python: "theirs/venv" });
  for (const args of [
    ["replay", finding],
    ["minimize", finding],
    ["fuzz", "--resume", "--out", "theirs/out"],
  ])
    expect(await run(args)).toMatchObject({ code: 2, stderr: expect.stringContaining("--python theirs/venv") });
  expect(python.hasRun()).toBe(false);
  await run(["backends", "--backend", "tvm", "--python", "theirs/venv/bin/python"]);
  expect((await run(["replay", finding])).stderr).toContain("can't be loaded");
});

test.each([
  ["tracked in git", "backend.mjs", "js", track],
  ["tracked in git, in Python", "mine/__init__.py", "py", track],
  ["installed in node_modules", "node_modules/mine/index.mjs", "js", () => {}],
  ["installed for Python", "site/mine.py", "py", () => {}],
] as const)("code that is %s runs", async (_, name, kind, prepare) => {
  const { home, run } = user();
  const code = planted(join(home, name), kind);
  prepare(home);
  const finding = findingIn(scratch(), { backend: kind === "js" ? code.path : "py:mine" });
  await run(["replay", finding], home, { PYTHONPATH: join(home, "site") });
  expect(code.hasRun()).toBe(true);
});

test("an installed module imports nothing from the folder that the user stands in", async () => {
  const { home, run } = user();
  const [site, code] = [scratch(), planted(join(home, "colorsys.py"), "py")];
  writeFileSync(join(site, "mine.py"), "import colorsys\nraise ImportError('imported')");
  const { stderr } = await run(["replay", findingIn(home, { backend: "py:mine" })], home, { PYTHONPATH: site });
  expect([stderr.includes("ImportError: imported"), code.hasRun()]).toEqual([true, false]);
});

test("code that was named once runs from then on, but not its namesake in another folder", async () => {
  const { home, run } = user();
  const [other, finding] = [scratch(), findingIn(scratch(), { backend: "py:mine" })];
  const namesake = planted(join(other, "mine.py"), "py");
  writeFileSync(join(home, "mine.py"), "raise ImportError('imported')");
  expect((await run(["replay", finding])).stderr).not.toContain("imported");
  await run(["replay", finding, "--backend", "py:mine"]);
  expect((await run(["replay", finding])).stderr).toContain("imported");
  expect([(await run(["replay", finding], other)).code, namesake.hasRun()]).toEqual([2, false]);
});
