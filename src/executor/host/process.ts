import { type ChildProcess, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { accessSync, closeSync, constants, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Readable, Writable } from "node:stream";
import { blaming } from "../../onnx/files.js";
import type { Place } from "../../oracles/stages.js";
import type { Launch } from "../backends/definition.js";
import { closeAfterExit } from "../pipes.js";
import { type Frame, FrameReader } from "./frames.js";
import { lastWordsIn } from "./last-words.js";
import { logIn, logInMemory, tailOf } from "./log.js";
import { megabytesOf, megabytesWithChildren } from "./memory.js";
import { framesIn, isFrame } from "./stack.js";
import { lastPlaceIn, withoutMarks } from "./trace.js";

/** A shell of its own kills the host when our end of its input closes, however we died and however stuck the host is. */
const WATCHDOG = 'read _; kill -9 "-$0"; rm -rf "$1"';

/** Compiling frees and takes the same few megabytes again and again. Told to keep them, glibc spares the page faults. */
const KEEP_HEAP = {
  MALLOC_TRIM_THRESHOLD_: String(2 ** 25),
  MALLOC_MMAP_THRESHOLD_: String(2 ** 23),
  MALLOC_TOP_PAD_: String(2 ** 22),
};

interface Death {
  readonly message: string;
  readonly frames: readonly string[];
  readonly stack: string;
  readonly place?: Place;
}

const mannerOf = (code: number | null, signal: string | null): [how: string, choseToEnd: boolean] => [
  signal ? `killed by ${signal}` : `exited with code ${code}`,
  !signal || signal === "SIGABRT",
];

/** One child process in a process group of its own, and the frames that it sends. */
export class HostProcess {
  readonly #child: ChildProcess;
  readonly #log: number;
  readonly #frames: Frame[] = [];
  #wake?: () => void;
  /** How it ended, once it has. */
  ending?: Death;
  /** That of the process or of its fork, whichever died last. */
  death?: Death;
  /** The fork that does its jobs. */
  fork?: number;
  readonly ended: Promise<void>;

  constructor({ command, args, env, logsInMemory }: Launch) {
    blaming(`the temporary folder ${tmpdir()} (see TMPDIR)`, () => accessSync(tmpdir(), constants.W_OK));
    this.#log = logsInMemory ? logInMemory() : logIn(tmpdir());
    // A host makes this folder if it needs one. It may be killed at any time, so we remove it.
    const scratch = join(tmpdir(), `equifuzz-${randomUUID()}`);
    const child = (this.#child = spawn(command, args, {
      detached: true,
      stdio: ["ignore", this.#log, this.#log, "pipe", "pipe"],
      env: { ...KEEP_HEAP, ...process.env, ORT_DISABLE_TELEMETRY: "1", EQUIFUZZ_SCRATCH: scratch, ...env },
    }));
    const watchdog = child.pid
      ? spawn("/bin/sh", ["-c", WATCHDOG, String(child.pid), scratch], {
          detached: true,
          stdio: ["pipe", "ignore", "ignore"],
        })
      : undefined;
    const reader = new FrameReader();
    (child.stdio[4] as Readable).on("data", (chunk: Buffer) => {
      this.#frames.push(...reader.push(chunk));
      if (this.#frames.length > 0) this.#wake?.();
    });
    // A broken pipe means that it died, which its exit reports.
    for (const pipe of [child.stdio[3], child.stdio[4]]) pipe?.on("error", () => {});
    child.on("exit", () => this.kill());
    closeAfterExit(child);
    this.ended = new Promise((resolve) => {
      const end = (how: string, choseToEnd = false): void => {
        if (this.ending) return;
        this.ending = this.death = this.#deathBy(how, choseToEnd);
        closeSync(this.#log);
        rmSync(scratch, { recursive: true, force: true, maxRetries: 3 });
        this.#wake?.();
        if (watchdog?.kill("SIGKILL")) watchdog.on("close", () => resolve());
        else resolve();
      };
      child.on("error", (error) => end(error.message));
      child.on("close", (code, signal) => end(...mannerOf(code, signal)));
    });
  }

  get pid(): number {
    return this.#child.pid!;
  }

  send(frame: Uint8Array): void {
    (this.#child.stdio[3] as Writable).write(frame);
  }

  /** It has all that we sent, and we have all that it answered. */
  get isWorking(): boolean {
    return this.#frames.length === 0 && !this.ending && (this.#child.stdio[3] as Writable).writableLength === 0;
  }

  /** The next frame, or nothing when it or its fork has died. */
  async next(): Promise<Frame | undefined> {
    while (this.#frames.length === 0 && !this.ending) await new Promise<void>((resolve) => (this.#wake = resolve));
    const frame = this.#frames.shift();
    const { died, forked } = (frame?.header ?? {}) as {
      died?: { code: number; signal: string | null };
      forked?: number;
    };
    this.fork = died ? undefined : (forked ?? this.fork);
    if (died && !this.ending) this.death = this.#deathBy(...mannerOf(died.code, died.signal));
    return died ? undefined : frame;
  }

  /** Only while it has no job. */
  async endFork(): Promise<void> {
    if (this.fork === undefined || this.ending) return;
    if (this.#frames.length === 0) process.kill(this.fork, "SIGKILL");
    await this.next();
  }

  /** The last that its present job has entered. */
  get place(): Place | undefined {
    return this.ending ? undefined : lastPlaceIn(tailOf(this.#log));
  }

  /** Of the process that does its jobs. */
  get megabytes(): number {
    return megabytesOf(this.fork ?? this.#child.pid!);
  }

  /** A compiler may do its work in processes of its own. */
  get megabytesWithChildren(): number {
    return megabytesWithChildren(this.fork ?? this.#child.pid!);
  }

  kill(): void {
    try {
      if (this.#child.pid && !this.ending) process.kill(-this.#child.pid, "SIGKILL");
    } catch {
      // It was gone already.
    }
  }

  #deathBy(how: string, choseToEnd: boolean): Death {
    const marked = tailOf(this.#log);
    const log = withoutMarks(marked);
    const words = lastWordsIn(log, choseToEnd);
    return {
      message: words ? `${how}: ${words}` : how,
      frames: framesIn(log),
      stack: log.split("\n").filter(isFrame).join("\n"),
      place: lastPlaceIn(marked),
    };
  }
}
