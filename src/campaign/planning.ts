import { Backend } from "../executor/backend.js";
import type { BackendRequest } from "../executor/backends/definition.js";
import type { CodeMap } from "../executor/code.js";
import { drawsOf } from "../executor/options.js";
import { supportOf } from "../executor/support.js";
import { drawableTypes } from "../generators/narrow-types.js";
import { GENERATOR_VERSION, type Support } from "../generators/space.js";
import { InputError } from "../tensor/input-error.js";
import { aimed, type Start } from "./aims.js";
import { changeBetween, changeFromDiff } from "./change.js";
import { configDrawsOf } from "./conditions.js";
import { namesOf } from "./names.js";
import type { Plan } from "./plan.js";
import type { Settings, State } from "./state.js";

export type Wishes = Pick<Plan, "seed" | "nodes" | "size" | "ops" | "dtypes" | "focus" | "exclude"> &
  Partial<Pick<Plan, "strict" | "shard">>;

type Note = (line: string) => void;

/** What the head has come to refuse must be drawn, or nobody would notice. */
function againstBaseline(own: Support, theirs: Support): Pick<Plan, "support" | "lost"> {
  const refused = new Set(theirs.refused);
  const opsets = theirs.opsets.filter((opset) => opset < own.opsets[0] || opset > own.opsets[1]);
  const dtypes = theirs.dtypes.filter((dtype) => !own.dtypes.includes(dtype));
  return {
    support: { ...own, refused: own.refused.filter((key) => refused.has(key)) },
    lost: [
      ...opsets.map((opset) => ({
        opset,
        dtype: theirs.dtypes.includes("float32") ? ("float32" as const) : theirs.dtypes[0],
      })),
      ...dtypes.map((dtype) => ({ opset: Math.min(own.opsets[1], theirs.opsets[1]), dtype })),
    ],
  };
}

/** How a campaign is to be steered, besides by its wishes. */
export interface Guidance {
  readonly baseline?: BackendRequest;
  /** Whether to follow the compiler's code. By default, where that is cheap. */
  readonly coverage?: boolean;
  readonly diff?: { readonly name: string; readonly bytes: Uint8Array };
  readonly workers?: number;
}

export interface Planning extends Pick<State, "plan" | "backend">, Pick<Settings, "request" | "baseline"> {
  readonly starts: readonly Start[];
  /** The head, closed by now, if it was open as the campaign will have it. */
  readonly described?: Described;
}

export type Described = readonly [Backend, CodeMap | undefined];

function isCovered({ codeOffer, greeting }: Backend, wanted?: boolean): boolean {
  if (wanted && !codeOffer) throw new InputError(`--coverage: this build of ${greeting.name} can give none`);
  return wanted ?? codeOffer?.isCheap ?? false;
}

/** The user's diff, or else the difference of the two builds' sources, if they have one. */
async function changeOf(head: Backend, baseline: Backend | undefined, { diff }: Guidance): Promise<Plan["change"]> {
  const [own, theirs] = await Promise.all([head.code(), baseline?.code()]);
  const names = namesOf(head.greeting).map(({ name }) => name);
  if (diff) return changeFromDiff(diff.bytes, diff.name, own, names);
  const difference = own && theirs && own.fingerprint !== theirs.fingerprint ? changeBetween(own, theirs) : [];
  return difference.length > 0 ? difference : undefined;
}

/** Asks the builds what they take, and pins their versions. */
export async function planned(
  request: BackendRequest,
  wishes: Wishes,
  note: Note,
  guidance: Guidance = {},
): Promise<Planning> {
  const opened: Promise<Backend>[] = [];
  const kept = (backend: Promise<Backend>): Promise<Backend> => (opened.push(backend), backend);
  const open = (own: BackendRequest): Promise<Backend> => kept(Backend.open(own));
  try {
    // A change needs the lines of both builds, and a second start of each would cost seconds.
    const mayNeedLines = guidance.coverage !== false && (guidance.diff ?? guidance.baseline) !== undefined;
    const builds = await Promise.all([
      open({ ...request, coverage: mayNeedLines }),
      guidance.baseline && open({ ...guidance.baseline, coverage: mayNeedLines }),
    ]);
    const coverage = isCovered(builds[0], guidance.coverage);
    const uncovered = (build: Backend): Promise<Backend> => kept(Promise.resolve(build.withoutCoverage()));
    const head = coverage ? builds[0] : await uncovered(builds[0]);
    const baseline = builds[1] && (coverage && builds[1].codeOffer?.isCheap ? builds[1] : await uncovered(builds[1]));
    head.requireSetObeyed();
    // The baseline goes first, so that a head which has no table yet can borrow its.
    const theirs = baseline && (await supportOf(baseline, note, wishes.seed));
    const own = await supportOf(head, note, wishes.seed);
    const { support, lost } = theirs ? againstBaseline(own, theirs) : { support: own, lost: undefined };
    if (wishes.dtypes?.every((dtype) => !drawableTypes(support).includes(dtype)))
      throw new InputError(`--dtypes: ${request.backend} takes no ${wishes.dtypes.join(" or ")}`);
    const { seed, nodes, size, ops, dtypes, focus, exclude, strict = false, shard = { number: 1, of: 1 } } = wishes;
    const configs = request.configs ? undefined : configDrawsOf(head.greeting);
    const draws = request.configs ? [] : drawsOf(head.greeting, head.set);
    const shape = { generator: GENERATOR_VERSION, seed, nodes, size, ops, dtypes, focus, exclude };
    const screens = (head.greeting.screening && configs && !strict) || undefined;
    const change = await changeOf(head, baseline, guidance);
    const { plan, disable, starts } = await aimed(
      { ...shape, support, lost, draws, configs, screens, strict, shard, change },
      // Only a baseline that gives lines as the head does can be surveyed in its place.
      { head, baseline: baseline?.request.coverage === head.request.coverage ? baseline : undefined },
      { note, workers: guidance.workers ?? 1 },
    );
    const { name, version, passes } = head.greeting;
    return {
      plan,
      starts,
      backend: { name, version, configs: head.configs, passes },
      request: { ...request, backend: head.pinned, disable, coverage },
      baseline: baseline && { ...baseline.request, backend: baseline.pinned, disable, coverage: undefined },
      described: head.request.coverage === coverage ? [head, await head.code()] : undefined,
    };
  } finally {
    await Promise.allSettled(opened.map(async (backend) => (await backend).close()));
  }
}
