// Runs a program on core 0, and counts the time for which that core is busy. It needs Linux and taskset.
import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";

/** The time of a process's children would leave out a fork that is killed together with its parent. */
function busySeconds() {
  const [user, nice, system] = /^cpu0 (.*)/m.exec(readFileSync("/proc/stat", "latin1"))[1].split(" ").map(Number);
  return (user + nice + system) / 100;
}

export function onOneCore(command, args, cwd) {
  const start = busySeconds();
  const run = spawnSync("taskset", ["-c", "0", command, ...args.map(String)], {
    encoding: "utf8",
    cwd,
    env: { ...process.env, ORT_DISABLE_TELEMETRY: "1" },
    maxBuffer: 2 ** 28,
  });
  return { ...run, seconds: busySeconds() - start };
}
