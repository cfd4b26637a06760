// Runs a command in a thread of its own. A signal's handler can't run while its thread computes, and one envelope may
// take many seconds, so the main thread stays free to hear the second Ctrl-C.
import { parentPort, Worker, workerData } from "node:worker_threads";
import { type Answer, answer } from "../executor/pool.js";
import { InputError } from "../tensor/input-error.js";
import { note, print, printJson, stopSignal } from "./output.js";

const OUTPUT = { note, print, printJson };

/** What a command in a thread has of the process. */
export interface Terminal extends Readonly<typeof OUTPUT> {
  readonly interrupted: () => boolean;
}

type Message = Answer<number> | { readonly channel: keyof typeof OUTPUT; readonly content: never };

/** Gives the command's exit code. `module` must call `serve`. */
export function inThread(module: URL, task: unknown): Promise<number> {
  const interrupt = new Int32Array(new SharedArrayBuffer(4));
  stopSignal().addEventListener("abort", () => {
    Atomics.store(interrupt, 0, 1);
    note("Stopping. A second Ctrl-C ends it at once.");
  });
  return new Promise((resolve, reject) => {
    new Worker(module, { workerData: { task, interrupt } }).on("error", reject).on("message", (message: Message) => {
      if ("channel" in message) OUTPUT[message.channel](message.content);
      else if ("complaint" in message) reject(new InputError(message.complaint));
      else resolve(message.value);
    });
  });
}

export async function serve(command: (task: never, terminal: Terminal) => Promise<number>): Promise<void> {
  const { task, interrupt } = workerData as { task: never; interrupt: Int32Array };
  const to = (channel: keyof typeof OUTPUT) => (content: unknown) => parentPort!.postMessage({ channel, content });
  const terminal = {
    note: to("note"),
    print: to("print"),
    printJson: to("printJson"),
    interrupted: () => Atomics.load(interrupt, 0) === 1,
  };
  parentPort!.postMessage(await answer(() => command(task, terminal)));
}
