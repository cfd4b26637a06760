import { withBackend } from "../executor/backend.js";
import type { BackendRequest } from "../executor/backends/definition.js";
import { supportOf } from "../executor/support.js";
import { GENERATOR_VERSION } from "../generators/space.js";
import { InputError } from "../tensor/input-error.js";
import { CAMPAIGN_FORMAT, type Plan, requireOwnGenerator, type Settings, type State } from "./state.js";
import { emptyTally } from "./tally.js";

export type Wishes = Pick<Plan, "seed" | "nodes" | "ops" | "dtypes"> & Partial<Pick<Plan, "strict" | "shard">>;

/** Asks the backend what it takes, and pins its version. */
export function planned(
  request: BackendRequest,
  wishes: Wishes,
  note: (line: string) => void,
): Promise<Pick<State, "plan" | "backend"> & { request: BackendRequest }> {
  return withBackend(request, async (backend) => {
    const { name, version, passes = [] } = backend.greeting;
    const support = await supportOf(backend, () =>
      note(`Probing what ${name} ${version} supports. This is done once.`),
    );
    if (wishes.dtypes?.every((dtype) => !support.dtypes.includes(dtype)))
      throw new InputError(`--dtypes: ${request.backend} takes no ${wishes.dtypes.join(" or ")}`);
    const { seed, nodes, ops, dtypes, strict = false, shard = { number: 1, of: 1 } } = wishes;
    return {
      plan: { generator: GENERATOR_VERSION, seed, nodes, ops, dtypes, support, strict, shard },
      backend: { name, version, configs: backend.configs, passes },
      request: { ...request, backend: backend.pinned },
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
  findings: [],
  mishaps: [],
  history: [],
  corpus: { size: 0, features: [], sizes: [] },
});

export async function requireResumable({ plan, settings, backend }: State, out: string): Promise<void> {
  requireOwnGenerator(plan.generator, `${out}: the campaign`);
  const version = await withBackend(settings.request, async ({ greeting }) => greeting.version);
  if (version !== backend.version)
    throw new InputError(`${out}: the campaign ran on ${backend.name} ${backend.version}, which is now ${version}`);
}
