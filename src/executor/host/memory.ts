// The memory that processes hold, which only Linux tells.
import { existsSync, readdirSync, readFileSync } from "node:fs";

export const knowsMemory = (): boolean => existsSync("/proc/self/status");

export function textOf(pid: number | string, file: string): string {
  try {
    return readFileSync(`/proc/${pid}/${file}`, "latin1");
  } catch {
    // A process may end at any moment.
    return "";
  }
}

export const megabytesOf = (pid: number): number =>
  Number(/VmRSS:\s*(\d+)/.exec(textOf(pid, "status"))?.[1] ?? 0) / 1024;

/** It reads of every process there is, as not every kernel lists a process's children. */
export function megabytesWithChildren(root: number): number {
  const pids = knowsMemory() ? readdirSync("/proc").filter((name) => /^\d+$/.test(name)) : [];
  const parents = pids.map((pid) => Number(/.*\) \S (\d+)/s.exec(textOf(pid, "stat"))?.[1]));
  const family = [root];
  for (const member of family) family.push(...pids.filter((_, at) => parents[at] === member).map(Number));
  return family.reduce((sum, pid) => sum + megabytesOf(pid), 0);
}
