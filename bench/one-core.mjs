// Runs a program on one core, and counts its CPU time with that of its children. It needs Linux and taskset.
import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";

function childSeconds() {
  const [user, system] = readFileSync("/proc/self/stat", "latin1")
    .replace(/^.*\) /, "")
    .split(" ")
    .slice(13, 15);
  return (Number(user) + Number(system)) / 100;
}

export function onOneCore(command, args, cwd) {
  const start = childSeconds();
  const run = spawnSync("taskset", ["-c", "0", command, ...args.map(String)], {
    encoding: "utf8",
    cwd,
    env: { ...process.env, ORT_DISABLE_TELEMETRY: "1" },
    maxBuffer: 2 ** 28,
  });
  return { ...run, seconds: childSeconds() - start };
}
