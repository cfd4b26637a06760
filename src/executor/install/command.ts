import { spawn } from "node:child_process";
import { createInterface } from "node:readline";
import { InputError } from "../../tensor/input-error.js";
import { closeAfterExit } from "../pipes.js";

export type Report = (line: string) => void;

/** Runs an installer, and passes its lines on as progress. */
export function runInstaller(command: string, args: readonly string[], report: Report): Promise<void> {
  return new Promise((resolve, reject) => {
    const child = spawn(command, args, { stdio: ["ignore", "pipe", "pipe"] });
    closeAfterExit(child);
    let complaint = "";
    for (const input of [child.stdout, child.stderr]) {
      createInterface({ input }).on("line", (line) => {
        if (/error/i.test(line) && !/log of this run|npm error code/.test(line)) complaint ||= line.trim();
        if (line.trim()) report(line.slice(0, 160));
      });
    }
    child.on("error", (error) => reject(new InputError(`${command} can't be run: ${error.message}`)));
    child.on("close", (code) =>
      code === 0
        ? resolve()
        : reject(new InputError(`the install failed: ${complaint || `${command} exited with code ${code}`}`)),
    );
  });
}
