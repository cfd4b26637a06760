import { linkSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, utimesSync, writeFileSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import { blaming, PARTIAL } from "../onnx/files.js";
import { InputError } from "../tensor/input-error.js";

/** We can't ask after a process on another machine, so its lock counts until it has been silent this long. */
const SILENCE_MILLISECONDS = 60_000;

/** When a living process started, which tells it from a later one with its id. Empty where the system doesn't say. */
function birthOf(pid: number): string | undefined {
  try {
    process.kill(pid, 0);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "EPERM") return undefined;
  }
  try {
    const fields = readFileSync(`/proc/${pid}/stat`, "latin1")
      .replace(/^.*\) /s, "")
      .split(" ");
    return fields[0] === "Z" ? undefined : fields[19];
  } catch {
    return "";
  }
}

function livingOwner(path: string): string | undefined {
  try {
    const { pid, host, birth } = JSON.parse(readFileSync(path, "utf8")) as { pid: number; host: string; birth: string };
    const lives =
      host === hostname() ? birthOf(pid) === birth : Date.now() - statSync(path).mtimeMs < SILENCE_MILLISECONDS;
    return lives ? `process ${pid} on ${host}` : undefined;
  } catch {
    return undefined;
  }
}

/** Takes a campaign's folder, clears away what a killed one left half-written, and returns how to give it up. */
export function lockFolder(out: string): () => void {
  const [path, claim] = [join(out, ".lock"), join(out, `.lock-${process.pid}`)];
  blaming(out, () => {
    mkdirSync(out, { recursive: true });
    try {
      writeFileSync(claim, JSON.stringify({ pid: process.pid, host: hostname(), birth: birthOf(process.pid) }));
      for (let isHeld = false; !isHeld;) {
        try {
          linkSync(claim, path);
          isHeld = true;
        } catch (error) {
          if ((error as NodeJS.ErrnoException).code !== "EEXIST") throw error;
          const owner = livingOwner(path);
          if (owner) throw new InputError(`another campaign is using this folder (${owner})`);
          rmSync(path, { force: true });
        }
      }
    } finally {
      rmSync(claim, { force: true });
    }
    for (const name of readdirSync(out))
      if (name.startsWith(PARTIAL)) rmSync(join(out, name), { recursive: true, force: true });
  });
  const heartbeat = setInterval(() => {
    try {
      utimesSync(path, new Date(), new Date());
    } catch {
      // Someone removed the folder, which the next save reports.
    }
  }, SILENCE_MILLISECONDS / 6).unref();
  const unlock = (): void => {
    clearInterval(heartbeat);
    process.off("exit", unlock);
    rmSync(path, { force: true });
  };
  // A second Ctrl-C ends the process from wherever it is.
  process.on("exit", unlock);
  return unlock;
}
