// What every optimizer has besides what it declares.
import { UNOPTIMIZED } from "../../oracles/runner.js";
import { InputError } from "../../tensor/input-error.js";
import type { Greeting } from "./greeting.js";

/** It comes first, as some optimizers load ONNX Runtime themselves. */
const NO_TELEMETRY = `import os

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
`;

/** An optimizer makes up names of its own, and any node may be the first to meet an untrue declaration. */
const NOISE = [
  /\S+ \(\S*\): (?=it declares )|(?<=it declares (the input )?)\S+: .*/g,
  /\S+ \(\S*\) reads \S+(?=, which nothing defines)|\S+(?= is defined )|(?<=the name |value_info of )\S+/g,
];

export function asOptimizer(greeting: Greeting): Greeting {
  const { configs, extraConfigs, repro } = greeting;
  if (configs.includes(UNOPTIMIZED) || UNOPTIMIZED in extraConfigs)
    throw new InputError(`configs is wrong: "${UNOPTIMIZED}" stands for the model as it is given`);
  return {
    ...greeting,
    configs: [UNOPTIMIZED, ...configs],
    givesEvidence: true,
    noise: [...NOISE, ...greeting.noise],
    repro: { ...repro, source: NO_TELEMETRY + repro.source },
  };
}
