import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

export const here = (path) => fileURLToPath(new URL(path, import.meta.url));
export const MAIN = here("../dist/cli/main.js");

/** Runs equifuzz, and returns its JSON lines. */
export function equifuzz(args, env = {}) {
  const run = spawnSync(process.execPath, [MAIN, ...args.map(String), "--json"], {
    encoding: "utf8",
    env: { ...process.env, ...env },
    maxBuffer: 2 ** 28,
  });
  if (run.status > 1) throw new Error(`equifuzz ${args.join(" ")}: ${run.stderr.trim().split("\n").at(-1)}`);
  return run.stdout
    .split("\n")
    .filter(Boolean)
    .map((line) => JSON.parse(line));
}

export function scratch() {
  const folder = mkdtempSync(join(tmpdir(), "equifuzz-bench-"));
  process.on("exit", () => process.env.KEEP || rmSync(folder, { recursive: true, force: true }));
  return folder;
}

export const median = (numbers) => numbers.toSorted((a, b) => a - b)[numbers.length >> 1];
