// Some of what a backend does is inexact on purpose. It declares the options that make it exact.
import type { Backend } from "../executor/backend.js";
import { optionsText } from "../executor/options.js";
import type { BackendOptions } from "../oracles/runner.js";
import { shows, symptomOf } from "../oracles/symptom.js";
import type { Suspect } from "./diagnosis.js";
import { type Cause } from "./finding.js";

export interface Lossiness {
  readonly cure: BackendOptions;
  /** The configuration in which the cure works. */
  readonly config: string;
  readonly text: string;
}

/** The options under which the backend is exact wherever it can be. */
export const exactOptions = ({ greeting }: Backend): BackendOptions =>
  Object.assign({}, ...greeting.lossy.map(({ cure }) => cure)) as BackendOptions;

export async function lossinessOf(suspect: Suspect, backend: Backend): Promise<Lossiness | undefined> {
  const { subject, fault, options, byTolerance } = suspect;
  if (fault.verdict !== "wrong-result") return undefined;
  // A cure may itself be the work of an optimizer.
  const { configs, lossy } = backend.greeting;
  const config = fault.config === configs[0] ? configs.at(-1)! : fault.config;
  const fails = (cure?: BackendOptions): Promise<unknown> =>
    shows(subject, { ...symptomOf(fault, backend), config }, backend, {
      options: { ...options, ...cure },
      byTolerance,
    });
  const unused = lossy.filter(({ cure }) =>
    Object.keys(cure).some((key) => backend.optionsOf(config, options)[key] !== cure[key]),
  );
  if (unused.length === 0 || (await fails(exactOptions(backend))) || !(await fails())) return undefined;
  for (const { cure, text } of unused) if (!(await fails(cure))) return { cure, config, text };
  return { cure: exactOptions(backend), config, text: unused.map(({ text }) => text).join(" ") };
}

export const lossinessText = ({ cure, config, text }: Lossiness): string =>
  `This is lossy by design. ${text} --set ${optionsText(cure).replaceAll(", ", " --set ")} cures it in the configuration ${config}.`;

/** One finding stands for all that one option cures. */
export const lossyCause = ({ cure }: Lossiness): Cause => ({
  label: ["lossy", ...Object.keys(cure)],
  message: "",
  options: optionsText(cure).split(", "),
});
