// Some of what a backend does is inexact on purpose. It declares the options that make it exact.
import type { Backend } from "../executor/backend.js";
import { optionsText } from "../executor/options.js";
import type { BackendOptions } from "../oracles/runner.js";
import { judgeIfValid } from "../oracles/symptom.js";
import type { Failure } from "./diagnosis.js";
import { Investigation } from "./investigation.js";

export interface Lossiness {
  readonly cure: BackendOptions;
  /** The configuration in which the cure works. */
  readonly config: string;
  readonly text: string;
}

/** The options under which the backend is exact wherever it can be. */
export const exactOptions = ({ greeting }: Backend): BackendOptions =>
  Object.assign({}, ...greeting.lossy.map(({ cure }) => cure)) as BackendOptions;

export async function lossinessOf(failure: Failure, backend: Backend): Promise<Lossiness | undefined> {
  const { subject, fault, options, byTolerance } = failure;
  if (fault.verdict !== "wrong-result") return undefined;
  // A cure may itself be the work of an optimizer.
  const { configs, lossy, options: specs } = backend.greeting;
  const config = fault.config === configs[0] ? configs.at(-1)! : fault.config;
  const under = (cure?: BackendOptions): Investigation =>
    new Investigation(backend, { ...failure, fault: { ...fault, config }, options: { ...options, ...cure } });
  const given = backend.optionsOf(config, options);
  const unused = lossy.filter(({ cure }) => Object.keys(cure).some((key) => given[key] !== cure[key]));
  const turnsOff = (cure: BackendOptions): boolean =>
    Object.keys(cure).every((key) => cure[key] === specs[key].default);
  // One run with all the cures mostly rules them out. But one that turns something on may bring a bug of its own.
  const failsExactly = unused.length > 0 && (await under(exactOptions(backend)).shown(subject));
  const likely = failsExactly ? unused.filter(({ cure }) => turnsOff(cure)) : unused;
  if (likely.length === 0 || !(await under().shown(subject))) return undefined;

  async function cures(cure: BackendOptions): Promise<boolean> {
    const settings = { configs: [config], options: { ...options, ...cure }, byTolerance };
    if ((await judgeIfValid(subject, backend, settings))?.faults.length !== 0) return false;
    // An option that only keeps a kernel from being used would cure any bug of that kernel.
    return turnsOff(cure) || String(await under(cure).kernelsOf(subject)) === String(await under().kernelsOf(subject));
  }
  for (const { cure, text } of likely) if (await cures(cure)) return { cure, config, text };
  return undefined;
}

export const lossinessText = ({ cure, config, text }: Lossiness): string =>
  `This is lossy by design. ${text} --set ${optionsText(cure).replaceAll(", ", " --set ")} cures it in the configuration ${config}.`;
