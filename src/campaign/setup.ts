import { withBackend } from "../executor/backend.js";
import type { BackendRequest } from "../executor/backends/definition.js";
import { drawsOf } from "../executor/options.js";
import { supportOf } from "../executor/support.js";
import { drawableTypes } from "../generators/narrow-types.js";
import { GENERATOR_VERSION } from "../generators/space.js";
import { InputError } from "../tensor/input-error.js";
import { aimed } from "./aims.js";
import { configDrawsOf } from "./conditions.js";
import { caseName } from "./seeds.js";
import { CAMPAIGN_FORMAT, type Plan, type Settings, type State } from "./state.js";
import { emptyTally } from "./tally.js";

export type Wishes = Pick<Plan, "seed" | "nodes" | "size" | "ops" | "dtypes" | "focus" | "exclude"> &
  Partial<Pick<Plan, "strict" | "shard">>;

/** Asks the backend what it takes, and pins its version. */
export function planned(
  request: BackendRequest,
  wishes: Wishes,
  note: (line: string) => void,
): Promise<Pick<State, "plan" | "backend"> & { request: BackendRequest }> {
  return withBackend(request, async (backend) => {
    const { name, version, passes } = backend.greeting;
    const support = await supportOf(backend, note);
    if (wishes.dtypes?.every((dtype) => !drawableTypes(support).includes(dtype)))
      throw new InputError(`--dtypes: ${request.backend} takes no ${wishes.dtypes.join(" or ")}`);
    const { seed, nodes, size, ops, dtypes, focus, exclude, strict = false, shard = { number: 1, of: 1 } } = wishes;
    const configs = request.configs ? undefined : configDrawsOf(backend.greeting);
    const draws = request.configs ? [] : drawsOf(backend.greeting, backend.set);
    const shape = { generator: GENERATOR_VERSION, seed, nodes, size, ops, dtypes, focus, exclude };
    const { plan, disable } = await aimed({ ...shape, support, draws, configs, strict, shard }, backend, note);
    return {
      plan,
      backend: { name, version, configs: backend.configs, passes },
      request: { ...request, backend: backend.pinned, disable },
    };
  });
}

export const newState = (plan: Plan, settings: Settings, backend: State["backend"]): State => ({
  format: CAMPAIGN_FORMAT,
  plan,
  settings,
  backend,
  position: 0,
  seconds: 0,
  finished: false,
  tally: emptyTally(),
  buckets: [],
  pending: [],
  earlier: [],
  findings: [],
  mishaps: [],
  suspicions: [],
  history: [],
  corpus: { size: 0, features: [], sizes: [] },
});

/** Readies a saved campaign to go on. One of an earlier generator keeps all that it has, and gets new cases. */
export async function takeUp(state: State, out: string, note: (line: string) => void): Promise<void> {
  const { plan, settings, backend } = state;
  if (plan.generator > GENERATOR_VERSION)
    throw new InputError(`${out}: the campaign is of generator ${plan.generator}, which needs a newer equifuzz`);
  const version = await withBackend(settings.request, async ({ greeting }) => greeting.version);
  if (version !== backend.version)
    throw new InputError(`${out}: the campaign ran on ${backend.name} ${backend.version}, which is now ${version}`);
  if (plan.generator === GENERATOR_VERSION) return;
  const unshrunk = state.pending.splice(0);
  state.earlier.push({ generator: plan.generator, until: state.position, unshrunk });
  state.plan = (await planned(settings.request, plan, note)).plan;
  note(
    `The campaign's first ${state.tally.cases} cases were of generator ${plan.generator}. It keeps their counts and findings, and goes on with new cases of generator ${GENERATOR_VERSION}.`,
  );
  const names = unshrunk.map(({ index }) => caseName({ ...plan, index }));
  if (names.length > 0) note(`These had failed, and weren't yet shrunk: ${names.join(", ")}`);
}
