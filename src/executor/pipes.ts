import type { ChildProcess } from "node:child_process";

const DRAIN_MILLISECONDS = 50;

/** A daemon that the child started may hold its pipes for ever. We read what the child itself wrote, and then let go. */
export function closeAfterExit(child: ChildProcess): void {
  child.on("exit", () => {
    // However late the timer is, the event loop polls the pipes once more before an immediate.
    const timer = setTimeout(
      () => setImmediate(() => child.stdio.forEach((pipe) => pipe?.destroy())),
      DRAIN_MILLISECONDS,
    );
    child.on("close", () => clearTimeout(timer));
  });
}
