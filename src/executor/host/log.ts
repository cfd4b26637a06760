// A host's output goes to a nameless file. Unlike a pipe, a host can read its own log back from it, and never blocks on it.
import { randomUUID } from "node:crypto";
import { fstatSync, openSync, readSync, unlinkSync } from "node:fs";
import { join } from "node:path";
import koffi from "koffi";

const CLOSE_ON_EXEC = 1;
const TAIL_BYTES = 2 ** 18;

export function logIn(folder: string): number {
  const path = join(folder, `equifuzz-${randomUUID()}.log`);
  const file = openSync(path, "ax+", 0o600);
  unlinkSync(path);
  return file;
}

/** Linux only. */
export function logInMemory(): number {
  const libc = koffi.load(null);
  const file = libc.func("int memfd_create(const char *, int)")("log", CLOSE_ON_EXEC) as number;
  const appending = openSync(`/proc/self/fd/${file}`, "a+");
  // In a thread, Node warns of closing a file that it hasn't opened.
  libc.func("int close(int)")(file);
  return appending;
}

export function tailOf(log: number): string {
  const { size } = fstatSync(log);
  const tail = Buffer.alloc(Math.min(size, TAIL_BYTES));
  readSync(log, tail, 0, tail.length, size - tail.length);
  return tail.toString();
}
