// What a campaign draws for a case besides its graphs: the backend's options, and the configurations that it runs in.
import type { Greeting } from "../executor/host/greeting.js";
import { drawnOptions } from "../executor/options.js";
import type { BackendOptions } from "../oracles/runner.js";
import { type RunName, SIDES } from "../oracles/verdict.js";
import { Rng } from "../tensor/rng.js";
import type { Plan } from "./plan.js";

/** Envelopes judge any run by itself, so the least optimized build is wanted only for the kernels that fusion hides. */
const PLAINEST_CHANCE = 0.4;

export function configDrawsOf({
  configs: [plainest, ...others],
  extraConfigs,
  configWeights,
}: Greeting): Plan["configs"] {
  const usual = others.map((name): [string, number] => [name, configWeights[name] ?? 1]);
  return others.length === 0 ? undefined : { plainest, weights: [...usual, ...Object.entries(extraConfigs)] };
}

export const optionsAt = ({ draws, seed }: Plan, index: number, set?: BackendOptions): BackendOptions => ({
  ...set,
  ...drawnOptions(draws, seed, index),
});

/** One optimizing configuration for each graph, and now and then the least optimized for one of them. */
export function runsAt({ configs, seed }: Plan, index: number): RunName[] | undefined {
  if (!configs) return undefined;
  const rng = new Rng(`${seed}:${index}:configs`);
  const total = configs.weights.reduce((sum, [, weight]) => sum + weight, 0);
  const runs = SIDES.map((side): RunName => {
    let left = rng.unit() * total;
    return { side, config: (configs.weights.find(([, weight]) => (left -= weight) < 0) ?? configs.weights[0])[0] };
  });
  return rng.chance(PLAINEST_CHANCE) ? [...runs, { side: rng.pick(SIDES), config: configs.plainest }] : runs;
}
