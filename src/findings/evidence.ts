// The stage of triage that gathers what a maintainer needs: where it fails, the stack, and the backend's own account.
import type { Evidence } from "../oracles/evidence.js";
import { jobOf } from "../oracles/runner.js";
import type { Place, Stage } from "../oracles/stages.js";
import type { Facts } from "./finding.js";
import type { Investigation } from "./investigation.js";

const MOST_CHARACTERS = { stack: 6000, ir: 20_000 };

const clipped = (text: string, most: number): string => (text.length > most ? `${text.slice(0, most)}\n...` : text);

/** Our own frames, and the folders above a package, say nothing to its maintainer. */
const withoutBystanders = (stack: string): string =>
  stack
    .replace(/^ *File "[^"\n]*(equifuzz_(host|backends)|python\/host\.py).*\n?( {4}.*\n?)*/gm, "")
    .replace(/^ *at .*\/dist\/executor\/.*\n?/gm, "")
    .replace(/(?<=")[^"\n]*\/site-packages\/|(?<!\S)\/\S*\/site-packages\//g, "")
    .trimEnd();

/** Where the backend doesn't say. A kernel that is wrong with optimizations off is at fault when it runs. */
export function stageOf({ optimizedOnly, failure }: Investigation, passes: readonly string[], place?: Place): Stage {
  if (passes.length > 0) return "optimize";
  if (place) return place.stage;
  if (optimizedOnly) return "optimize";
  return failure.fault.output === undefined ? "import" : "run";
}

export interface Gathered extends Pick<Facts, "stack" | "ir"> {
  readonly stage: Stage;
  readonly evidence?: Evidence;
}

export async function gathered(investigation: Investigation, passes: readonly string[]): Promise<Gathered> {
  const { backend, failure, brief } = investigation;
  const { subject, fault, options } = failure;
  const job = { ...jobOf(subject), config: fault.config, options, runs: 1 };
  const [traced] =
    fault.output === undefined ? await backend.run([{ ...job, traced: true, timeoutSeconds: brief }]) : [];
  const failed = traced?.kind === "ran" ? undefined : traced;
  const place = failed?.place ?? fault.place;
  const [stage, pass] = [stageOf(investigation, passes, place), passes[0] ?? place?.pass];
  const blamed = { verdict: fault.verdict, stage, pass, failsIn: place };
  const [told] = backend.greeting.givesEvidence ? await backend.run([{ ...job, blamed }]) : [];
  const evidence = told?.kind === "ran" ? told.evidence : undefined;
  const [before, after] = [evidence?.before, evidence?.after].map((text) => text && clipped(text, MOST_CHARACTERS.ir));
  const stack = failed?.stack && withoutBystanders(failed.stack);
  return {
    stage: evidence?.stage ?? stage,
    // Without a frame of the backend's, JavaScript's stack is only the message again.
    stack: stack && stack !== `Error: ${failed.message.trimEnd()}` ? clipped(stack, MOST_CHARACTERS.stack) : undefined,
    ir: before === undefined ? undefined : { pass, before, after },
    evidence,
  };
}
