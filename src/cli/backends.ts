import { withBackend } from "../executor/backend.js";
import { interpreterOf } from "../executor/backends/python.js";
import { type Greeting } from "../executor/host/greeting.js";
import { install } from "../executor/install/install.js";
import { installedNames } from "../executor/install/store.js";
import { choicesOf } from "../executor/options.js";
import { passesOfPhases } from "../executor/pass-lists.js";
import { InputError } from "../tensor/input-error.js";
import type { Verb } from "./options.js";
import { note, oneLine, print, printJson } from "./output.js";

interface Row {
  readonly backend: string;
  readonly state: "ready" | "not installed" | "broken";
  readonly version: string | null;
  readonly configs: readonly string[];
  readonly extraConfigs?: readonly string[];
  readonly options?: Greeting["options"];
  readonly configOptions?: Greeting["configOptions"];
  readonly arithmetic?: Greeting["arithmetic"];
  readonly message?: string;
}

async function rowOf(backend: string, python?: string): Promise<Row> {
  try {
    return await withBackend(
      { backend, python },
      async ({ greeting: { version, configs, extraConfigs, options, configOptions, arithmetic } }) => ({
        backend,
        state: "ready",
        version,
        configs,
        extraConfigs: Object.keys(extraConfigs),
        options,
        configOptions,
        arithmetic,
      }),
    );
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    return {
      backend,
      state: error.message.includes("is not installed") ? "not installed" : "broken",
      version: null,
      configs: [],
      message: oneLine(error.message),
    };
  }
}

function optionLines({ options = {}, arithmetic }: Row): string[] {
  const lines = Object.entries(options).map(([key, spec]) => {
    const others = choicesOf(spec)?.filter((value) => value !== spec.default) ?? [];
    const listed = spec.phases && `a list of ${passesOfPhases(spec.phases).join(", ")}`;
    const remarks = [listed, others.length > 0 && `or ${others.join(", ")}`, spec.drawn > 0 && "drawn"].filter(Boolean);
    return `${key}=${spec.default}${remarks.length > 0 ? ` (${remarks.join("; ")})` : ""}${spec.help && `: ${spec.help}`}`;
  });
  return [...lines, ...(arithmetic ? [`arithmetic: ${JSON.stringify(arithmetic)}`] : [])].map(
    (line) => `\n    ${line}`,
  );
}

export const backends: Verb = {
  usage: "backends [install] [B...]",
  help: "list the backends, or install some",
  options: ["backend", "python", "json"],
  async run([action, ...names], { backend, python, json }) {
    if (action !== undefined && (action !== "install" || names.length === 0))
      throw new InputError("use: equifuzz backends, or equifuzz backends install B");
    // An environment that isn't there is the user's mistake, and no broken backend.
    if (python !== undefined) interpreterOf(python);
    if (action && (backend ?? python) !== undefined)
      throw new InputError(
        `${backend ? "--backend" : "--python"}: backends install takes only names, and makes environments of its own`,
      );
    for (const name of names) await install(name, note);
    const listed = action
      ? names
      : (backend ?? [
          ...new Set([
            "ort",
            "tvm",
            "tvm@0.9.0",
            "iree",
            "openvino",
            "torch",
            "jax",
            "onnxsim",
            "onnxslim",
            "onnxscript",
            "onnxoptimizer",
            ...installedNames(),
          ]),
        ]);
    const rows = await Promise.all(listed.map((name) => rowOf(name, python)));
    const width = Math.max(...listed.map((name) => name.length));
    for (const row of rows) {
      if (json) printJson(row);
      else
        print(
          `${row.backend.padEnd(width)}  ${row.state.padEnd(13)}  ${row.message?.replace(/.* Run: /, "") ?? `${row.version!.padEnd(12)}  ${row.configs.join(", ")}${row.extraConfigs?.length ? ` (also ${row.extraConfigs.join(", ")})` : ""}`}${action ? "" : optionLines(row).join("")}`,
        );
    }
    return action && rows.some(({ state }) => state !== "ready") ? 2 : 0;
  },
};
