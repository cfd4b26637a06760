import { withBackend } from "../executor/backend.js";
import type { CodeMap } from "../executor/code.js";
import { GENERATOR_VERSION } from "../generators/space.js";
import { InputError } from "../tensor/input-error.js";
import { emptyAtlas } from "./atlas.js";
import { startCode } from "./code-reached.js";
import { planned } from "./planning.js";
import { caseName } from "./seeds.js";
import type { Plan } from "./plan.js";
import { CAMPAIGN_FORMAT, type Settings, type State } from "./state.js";
import { emptyTally } from "./tally.js";

export const newState = (plan: Plan, settings: Settings, backend: State["backend"]): State => ({
  format: CAMPAIGN_FORMAT,
  plan,
  settings,
  backend,
  position: 0,
  seconds: 0,
  finished: false,
  tally: emptyTally(),
  pending: [],
  errands: [],
  loosened: {},
  fixed: [],
  earlier: [],
  findings: [],
  mishaps: [],
  suspicions: [],
  history: [],
  atlas: emptyAtlas(),
});

/** Has the campaign count the points of this build. Those of a build that it ran on before say nothing of it. */
export function followCode(state: State, map: CodeMap, note: (line: string) => void): void {
  if (state.code?.fingerprint === map.fingerprint) return;
  if (state.code) note("The compiler's code has changed since the campaign stopped, so its coverage starts anew.");
  state.code = startCode(map, state.plan.change);
  [state.atlas.held.code, state.atlas.met.code] = [startCode(map), startCode(map)];
}

/** Readies a saved campaign to go on. One of an earlier generator keeps all that it has, and gets new cases. */
export async function takeUp(state: State, out: string, note: (line: string) => void): Promise<void> {
  const { plan, settings, backend } = state;
  if (plan.generator > GENERATOR_VERSION)
    throw new InputError(`${out}: the campaign is of generator ${plan.generator}, which needs a newer equifuzz`);
  const version = await withBackend(settings.request, async ({ greeting }) => greeting.version);
  if (version !== backend.version)
    throw new InputError(`${out}: the campaign ran on ${backend.name} ${backend.version}, which is now ${version}`);
  if (plan.generator === GENERATOR_VERSION) return;
  const unshrunk = state.errands.filter((errand) => "index" in errand);
  state.errands = state.errands.filter((errand) => "path" in errand);
  state.earlier.push({ generator: plan.generator, until: state.position, unshrunk });
  state.plan = (await planned(settings.request, plan, note, { baseline: settings.baseline, coverage: false })).plan;
  note(
    `The campaign's first ${state.tally.cases} cases were of generator ${plan.generator}. It keeps their counts and findings, and goes on with new cases of generator ${GENERATOR_VERSION}.`,
  );
  const names = unshrunk.map(({ index }) => caseName({ ...plan, index }));
  if (names.length > 0) note(`These had failed, and weren't yet shrunk: ${names.join(", ")}`);
}
