import { InputError } from "../tensor/input-error.js";
import { BASELINE_OPTIONS, baselineOf, requestOf, type Verb, workersOf } from "./options.js";
import { counted, note, printJson, stopSignal } from "./output.js";

export const worker: Verb = {
  usage: "worker",
  help: "run the cases and shrinks that `fuzz --queue` hands out, until stopped",
  options: ["queue", "backend", "python", ...BASELINE_OPTIONS, "timeout", "memory", "workers", "json"],
  async run(_, options) {
    if (options.queue === undefined) throw new InputError("worker needs --queue redis://HOST");
    const { work } = await import("../campaign/queue.js");
    const { cases, shrinks } = await work({
      url: options.queue,
      request: requestOf(options),
      baseline: baselineOf(options),
      workers: workersOf(options),
      stop: stopSignal(),
      note,
    });
    if (options.json) printJson({ cases, shrinks });
    else note(`Stopped after ${counted(cases, "case")} and ${counted(shrinks, "shrink")}`);
    return 0;
  },
};
