import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import type { FedGraph } from "../generators/graph.js";
import { functionProbe, plainProbe, type Probe, probesFor } from "../generators/probes.js";
import { EVERYTHING, GENERATOR_VERSION, type Support, traitKeys } from "../generators/space.js";
import { encodeModel } from "../onnx/encode.js";
import { writeAtomically } from "../onnx/files.js";
import { profileSchema } from "../ops/profile.js";
import { DRAWN_OPS } from "../ops/table.js";
import type { Outcome } from "../oracles/runner.js";
import { DTYPES } from "../tensor/dtype.js";
import { InputError } from "../tensor/input-error.js";
import { range } from "../tensor/shape.js";
import type { Backend } from "./backend.js";
import { cacheFolder } from "./install/cache.js";

export const supportSchema = z.object({
  opsets: z.tuple([z.int().min(1).max(999), z.int().min(1).max(999)]).readonly(),
  dtypes: z.array(z.enum(DTYPES)).readonly(),
  dynamicShapes: z.boolean(),
  refused: z.array(z.string()).readonly(),
  refusesTraits: z.boolean().optional(),
  innerDtypes: z.array(z.enum(DTYPES)).readonly().optional(),
  functions: z.boolean().optional(),
  domains: z.array(z.string()).readonly().optional(),
  profile: profileSchema.optional(),
});

/** One refused attribute must not take out an operator, so a type is refused only if this many draws all are. */
const DRAWS_PER_TYPE = 3;
const DRAWS_FOR_TRAITS = 24;
/** Each costs a new process or a deadline, so after this many we stop asking. A campaign will report them. */
const MOST_DEATHS = 20;

class Prober {
  readonly #deadly = new Set<string>();

  constructor(readonly backend: Backend) {}

  /** Only `unsupported` takes something out of the table. */
  async refuses(probe: FedGraph | undefined, op = ""): Promise<boolean> {
    if (!probe || this.#deadly.has(op) || this.#deadly.size >= MOST_DEATHS) return false;
    return (await this.outcomeOf(probe, op)) === "unsupported";
  }

  async outcomeOf(probe: FedGraph, op: string): Promise<Outcome["kind"]> {
    const { greeting, timeoutSeconds } = this.backend;
    const job = {
      model: encodeModel(probe.graph),
      inputs: probe.inputs,
      config: greeting.configs[0],
      runs: 1,
      probe: true,
      timeoutSeconds: Math.max(1, timeoutSeconds / 5),
    };
    const [{ kind }]: Outcome[] = await this.backend.run([job]);
    if (kind === "crash" || kind === "hang") this.#deadly.add(op);
    return kind;
  }

  async takesAny(probe: Probe): Promise<boolean> {
    for (const attempt of range(DRAWS_PER_TYPE))
      if (!(await this.refuses(probe.draw(attempt), probe.signature.op))) return true;
    return false;
  }

  /** The fewest traits that account for the refused draws, and that no accepted draw has. */
  async refusedTraits(probe: Probe): Promise<string[]> {
    const accepted = new Set<string>();
    let refused: string[][] = [];
    for (const attempt of range(4 * DRAWS_FOR_TRAITS)) {
      const drawn = attempt < DRAWS_FOR_TRAITS || refused.length > 0 ? probe.draw(attempt) : undefined;
      const node = drawn?.graph.nodes.findLast(({ op }) => op === probe.signature.op);
      if (!drawn || !node) continue;
      if (attempt >= DRAWS_PER_TYPE * 2 && node.inputs.length === 1 && probe.signature.attrs.size === 0) continue;
      const { constants } = drawn.graph;
      const rank = (drawn.inputs.get(node.inputs[0]) ?? constants.get(node.inputs[0]))?.shape.length ?? 0;
      const traits = traitKeys(probe.signature, node, (name) => constants.has(name), rank);
      if (traits.every((trait) => accepted.has(trait))) continue;
      if (await this.refuses(drawn, node.op)) refused.push(traits);
      else for (const trait of traits) accepted.add(trait);
    }
    const chosen: string[] = [];
    for (;;) {
      const suspects = refused.flat().filter((trait) => !accepted.has(trait));
      const countOf = (trait: string): number => suspects.filter((other) => other === trait).length;
      const [best] = suspects.toSorted((a, b) => countOf(b) - countOf(a));
      if (!best || accepted.size === 0) return chosen;
      chosen.push(best);
      refused = refused.filter((traits) => !traits.includes(best));
    }
  }
}

async function accepted<T>(choices: readonly T[], refuses: (choice: T) => Promise<boolean>): Promise<T[]> {
  const taken: T[] = [];
  for (const choice of choices) if (!(await refuses(choice))) taken.push(choice);
  return taken;
}

async function probed(backend: Backend): Promise<Support> {
  const { greeting } = backend;
  const prober = new Prober(backend);
  const [oldest, newest] = [
    Math.max(EVERYTHING.opsets[0], greeting.opsets?.[0] ?? 0),
    Math.min(EVERYTHING.opsets[1], greeting.opsets?.[1] ?? Infinity),
  ];
  const stated = range(Math.max(0, newest - oldest + 1)).map((at) => oldest + at);
  const foundOpsets = await accepted(stated, (opset) => prober.refuses(plainProbe(opset)));
  // A backend without the probes' operators refuses them all, which says nothing of its opsets and types.
  const opsets = foundOpsets.length > 0 ? foundOpsets : stated;
  if (opsets.length === 0)
    throw new InputError(`${backend.request.backend} takes no opset from ${EVERYTHING.opsets[0]} on`);
  const foundTypes = await accepted(greeting.dtypes, (dtype) => prober.refuses(plainProbe(opsets.at(-1)!, dtype)));
  const frame: Support = {
    opsets: [opsets[0], opsets.at(-1)!],
    dtypes: foundTypes.length > 0 ? foundTypes : greeting.dtypes,
    dynamicShapes: greeting.dynamicShapes,
    refused: [],
    innerDtypes: greeting.innerDtypes,
    // One that has never heard of functions fails in its own way, which is no finding.
    functions: (await prober.outcomeOf(functionProbe(opsets.at(-1)!), "a function")) === "ran",
    domains: greeting.domains,
    profile: backend.profile,
  };
  const refused: string[] = [];
  const exemplars = new Map<unknown, Probe>();
  for (const probe of probesFor(frame)) {
    if (!(await prober.takesAny(probe))) refused.push(probe.key);
    else if (!exemplars.has(probe.signature) || probe.key.endsWith("float32")) exemplars.set(probe.signature, probe);
  }
  // A vendor's operator gains attributes without a new version, so an older release may lack any of them.
  const picky = [...exemplars.values()].filter(({ signature }) => greeting.refusesTraits ?? signature.vendor);
  for (const probe of picky) refused.push(...(await prober.refusedTraits(probe)));
  return { ...frame, refused, refusesTraits: picky.length > 0 };
}

/** Which operators and types the backend takes. Probed once for each of its versions. */
export async function supportOf(backend: Backend, onProbe?: () => void): Promise<Support> {
  const identity = JSON.stringify([
    GENERATOR_VERSION,
    DRAWN_OPS,
    DTYPES,
    backend.pinned,
    backend.greeting,
    backend.request.python && backend.host.launch.command,
    backend.set,
    backend.profile,
  ]);
  const path = join(
    cacheFolder(),
    "support",
    `${createHash("sha256").update(identity).digest("hex").slice(0, 24)}.json`,
  );
  try {
    return supportSchema.parse(JSON.parse(readFileSync(path, "utf8")));
  } catch {
    onProbe?.();
  }
  const support = await probed(backend);
  try {
    writeAtomically(path, JSON.stringify(support));
  } catch {
    // Without a cache, the next run probes again.
  }
  return support;
}
