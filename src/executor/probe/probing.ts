// Finds out what a backend takes: first its opsets and types, then each operator.
import { availableParallelism } from "node:os";
import { drawnOpsOf } from "../../generators/grow.js";
import { functionProbe, plainProbe, probesFor } from "../../generators/probes.js";
import type { FedGraph } from "../../generators/graph.js";
import { EVERYTHING, type Support } from "../../generators/space.js";
import { InputError } from "../../tensor/input-error.js";
import { range } from "../../tensor/shape.js";
import { type Backend, withBackend } from "../backend.js";
import { refusalsOf } from "./operator.js";
import { Prober } from "./prober.js";

/** So many operators are probed at once, so that the backend gets its questions in batches. */
const LANES = 16;
/** A slow compiler is asked in a process on each core, up to this many. */
const MOST_PROCESSES = 8;

export interface Probed {
  readonly support: Support;
  /** The operators that killed or hung the backend. What wasn't asked of them counts as taken. */
  readonly deadly: readonly string[];
  /** It died or hung so often that the probe stopped early. */
  readonly isCutShort: boolean;
}

/** A backend without the probes' operators refuses them all, which says nothing of its opsets and types. */
async function taken<T>(prober: Prober, choices: readonly T[], modelOf: (choice: T) => FedGraph): Promise<T[]> {
  const answers = await Promise.all(
    choices.map((choice) => prober.ask(modelOf(choice), `models of ${String(choice)}`)),
  );
  const found = choices.filter((_, at) => answers[at] !== "unsupported");
  return found.length > 0 ? found : [...choices];
}

function statedOpsets({ greeting, request }: Backend): number[] {
  const oldest = Math.max(EVERYTHING.opsets[0], greeting.opsets?.[0] ?? 0);
  const newest = Math.min(EVERYTHING.opsets[1], greeting.opsets?.[1] ?? Infinity);
  if (newest < oldest) throw new InputError(`${request.backend} takes no opset from ${EVERYTHING.opsets[0]} on`);
  return range(newest - oldest + 1).map((at) => oldest + at);
}

async function frameOf(prober: Prober, stated: readonly number[]): Promise<Support> {
  const { greeting, profile } = prober.backend;
  const opsets = await taken(prober, stated, (opset) => plainProbe(opset));
  const newest = opsets.at(-1)!;
  return {
    opsets: [opsets[0], newest],
    dtypes: await taken(prober, greeting.dtypes, (dtype) => plainProbe(newest, dtype)),
    dynamicShapes: greeting.dynamicShapes,
    refused: [],
    innerDtypes: greeting.innerDtypes,
    // One that has never heard of functions fails in its own way, which is no finding.
    functions: (await prober.ask(functionProbe(newest), "local functions")) === "ran",
    domains: greeting.domains,
    patterns: [...new Set(Object.values(greeting.aims).flat())],
    profile,
  };
}

export async function probed(backend: Backend, onProgress: (done: number, total: number) => void): Promise<Probed> {
  const stated = statedOpsets(backend);
  const probers: Prober[] = [];
  async function proberOf(own: Backend): Promise<Prober> {
    const prober = new Prober(own, plainProbe(stated[0]));
    probers.push(prober);
    await prober.warmUp();
    return prober;
  }
  const hasGivenUp = (): boolean => probers.some((prober) => prober.hasGivenUp);
  const first = await proberOf(backend);
  const frame = await frameOf(first, stated);
  const ops = drawnOpsOf(frame);
  const waiting = [...ops];
  const refused: string[] = [];
  let done = 0;
  async function lane(prober: Prober): Promise<void> {
    for (let op = waiting.shift(); op !== undefined && !hasGivenUp(); op = waiting.shift()) {
      refused.push(...(await refusalsOf(prober, probesFor(op, frame))));
      onProgress(++done, ops.length);
    }
  }
  const work = (prober: Prober): Promise<unknown> => Promise.all(range(LANES).map(() => lane(prober)));
  const others = backend.greeting.screening ? Math.min(availableParallelism(), MOST_PROCESSES) - 1 : 0;
  await Promise.all([
    work(first),
    ...range(others).map(() => withBackend(backend.request, async (own) => work(await proberOf(own)))),
  ]);
  return {
    support: { ...frame, refused: refused.sort(), refusesTraits: refused.some((key) => key.includes("/")) },
    deadly: probers.flatMap(({ deadly }) => [...deadly]).sort(),
    isCutShort: hasGivenUp(),
  };
}
