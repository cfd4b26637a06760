import { type ChildProcess, spawn } from "node:child_process";
import { mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { afterAll } from "vitest";

export const PLANTED = resolve("bench/planted/backend.mjs");

export const PYTHON = process.env.TEST_PYTHON ?? "python3";
export const pythonOf = (backend: string) =>
  join(
    process.env.EQUIFUZZ_CACHE ?? join(process.env.HOME!, ".cache/equifuzz"),
    "backends",
    backend,
    "venv/bin/python",
  );

export interface Run {
  code: number | null;
  stdout: string;
  stderr: string;
  readonly lines: any[];
  readonly last: any;
}

export function launch(
  command: string,
  args: unknown[],
  env = {},
  cwd?: string,
): ChildProcess & { done: Promise<Run> } {
  const child = spawn(command, args.map(String), { cwd, env: { ...process.env, ...env } });
  let [stdout, stderr] = ["", ""];
  child.stdout.on("data", (chunk) => (stdout += chunk));
  child.stderr.on("data", (chunk) => (stderr += chunk));
  const lines = () =>
    stdout
      .split("\n")
      .filter(Boolean)
      .map((line) => JSON.parse(line));
  const done = new Promise<Run>((settle) =>
    child.on("close", (code) =>
      settle({
        code,
        stdout,
        stderr,
        get lines() {
          return lines();
        },
        get last() {
          if (!stdout) throw new Error(`no output: ${stderr}`);
          return lines().at(-1);
        },
      }),
    ),
  );
  return Object.assign(child, { done });
}

export const start = (args: unknown[], env = {}, cwd?: string) =>
  launch(process.execPath, [resolve("dist/cli/main.js"), ...args], env, cwd);
export const equifuzz = (args: unknown[], env = {}, cwd?: string) => start(args, env, cwd).done;

const root = mkdtempSync(join(tmpdir(), "equifuzz-test-"));
afterAll(() => rmSync(root, { recursive: true, force: true }));

export const scratch = () => mkdtempSync(join(root, "t"));
export const readJson = (...path: string[]) => JSON.parse(readFileSync(join(...path), "utf8"));
export const foldersIn = (folder: string) =>
  readdirSync(folder, { withFileTypes: true })
    .filter((entry) => entry.isDirectory())
    .map(({ name }) => join(folder, name));

export async function until(condition: () => unknown, seconds = 60) {
  for (const end = Date.now() + 1000 * seconds; !(await condition()); await sleep(25)) {
    if (Date.now() > end) throw new Error(`gave up waiting for ${String(condition)}`);
  }
}

/** The living processes that inherited this environment variable. */
export function processesMarked(mark: string) {
  return readdirSync("/proc").filter((pid) => {
    try {
      return /^\d+$/.test(pid) && readFileSync(`/proc/${pid}/environ`, "latin1").includes(mark);
    } catch {
      return false;
    }
  });
}

/** What must be the same however a campaign was run. Not its compilations, as a race of threads may cost one more. */
export const outcomeOf = ({ cases, tight, verdicts, findings }: any) => ({
  cases,
  tight,
  verdicts,
  findings: findings.map(({ id, count }: any) => [id, count]),
});
