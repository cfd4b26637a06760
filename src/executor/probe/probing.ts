// Finds out what a backend takes: first its opsets and types, then each operator.
import { availableParallelism } from "node:os";
import { drawnOpsOf } from "../../generators/grow.js";
import { functionProbe, plainProbe, probesFor } from "../../generators/probes.js";
import type { FedGraph } from "../../generators/graph.js";
import { EVERYTHING, type Support } from "../../generators/space.js";
import { InputError } from "../../tensor/input-error.js";
import { range } from "../../tensor/shape.js";
import { type Backend, withBackend } from "../backend.js";
import { askedAboutForms } from "./forms.js";
import { type Refusals, refusalsOf } from "./operator.js";
import { Prober, questionOf } from "./prober.js";
import { sampleOf, type Table } from "./table.js";

/** So many operators are probed at once, so that the backend gets its questions in batches. */
const LANES = 16;
/** A slow compiler is asked in a process on each core, up to this many. */
const MOST_PROCESSES = 8;

export interface Probed {
  readonly table: Table;
  /** The operators that killed or hung the backend. What wasn't asked of them counts as taken. */
  readonly deadly: readonly string[];
  /** It died or hung so often that the probe stopped early. */
  readonly isCutShort: boolean;
}

/** A backend without the probes' operators refuses them all, which says nothing of its opsets and types. */
async function taken<T>(prober: Prober, choices: readonly T[], modelOf: (choice: T) => FedGraph): Promise<T[]> {
  const answers = await Promise.all(
    choices.map((choice) => prober.ask(questionOf(modelOf(choice), `models of ${String(choice)}`))),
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

export async function warmProber(backend: Backend): Promise<Prober> {
  const prober = new Prober(backend, plainProbe(statedOpsets(backend)[0]));
  await prober.warmUp();
  return prober;
}

/** All of the support but for single operators. It takes a few dozen models, so it is never cached. */
export async function frameOf(prober: Prober): Promise<Support> {
  const { greeting, profile } = prober.backend;
  const opsets = await taken(prober, statedOpsets(prober.backend), (opset) => plainProbe(opset));
  const newest = opsets.at(-1)!;
  return {
    opsets: [opsets[0], newest],
    dtypes: await taken(prober, greeting.dtypes, (dtype) => plainProbe(newest, dtype)),
    dynamicShapes: greeting.dynamicShapes,
    refused: [],
    innerDtypes: greeting.innerDtypes,
    // One that has never heard of functions fails in its own way, which is no finding.
    functions: (await prober.ask(questionOf(functionProbe(newest), "local functions"))) === "ran",
    domains: greeting.domains,
    patterns: [...new Set(Object.values(greeting.aims).flat())],
    ...(greeting.drawings && { drawings: greeting.drawings }),
    ...(greeting.language && { isLifted: true }),
    profile,
  };
}

export async function probed(
  first: Prober,
  frame: Support,
  onProgress: (done: number, total: number) => void,
): Promise<Probed> {
  const [{ backend }, probers] = [first, [first]];
  const hasGivenUp = (): boolean => probers.some((prober) => prober.hasGivenUp);
  const ops = drawnOpsOf(frame);
  const waiting = [...ops];
  const refusals: Refusals = {};
  let done = 0;
  async function lane(prober: Prober): Promise<void> {
    for (let op = waiting.shift(); op !== undefined && !hasGivenUp(); op = waiting.shift()) {
      Object.assign(refusals, await refusalsOf(prober, probesFor(op, frame)));
      onProgress(++done, ops.length);
    }
  }
  const work = (prober: Prober): Promise<unknown> => Promise.all(range(LANES).map(() => lane(prober)));
  const others = backend.greeting.screening ? Math.min(availableParallelism(), MOST_PROCESSES) - 1 : 0;
  await Promise.all([
    work(first),
    ...range(others).map(() =>
      withBackend(backend.request, async (own) => {
        const prober = await warmProber(own);
        probers.push(prober);
        await work(prober);
      }),
    ),
  ]);
  const [sample, forms] = [await sampleOf(first, frame, refusals), await askedAboutForms(first, frame)];
  return {
    table: {
      refusals: { ...refusals, ...forms.refusals },
      sample: sample.length > 0 ? [...sample, ...forms.taken] : [],
    },
    deadly: probers.flatMap(({ deadly }) => [...deadly]).sort(),
    isCutShort: hasGivenUp(),
  };
}
