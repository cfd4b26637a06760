import { existsSync } from "node:fs";
import { join } from "node:path";
import { Cases } from "../campaign/cases.js";
import { planned } from "../campaign/planning.js";
import { caseFiles } from "../onnx/case-folder.js";
import { readBytes, writeFolder } from "../onnx/files.js";
import { InputError } from "../tensor/input-error.js";
import { BACKEND_OPTIONS, requestOf, SHAPING_OPTIONS, type Verb, wishesOf, workersOf } from "./options.js";
import { counted, note, print, printJson } from "./output.js";

export const generate: Verb = {
  usage: "generate",
  help: "write the cases that fuzz would draw, one folder each",
  options: [...BACKEND_OPTIONS, ...SHAPING_OPTIONS, "seed", "cases", "out", "workers", "json"],
  async run(_, options) {
    const { cases, out } = options;
    if (cases === undefined || out === undefined) throw new InputError("generate needs --cases N and --out DIR");
    const { plan } = await planned(requestOf(options), wishesOf(options), note, { workers: workersOf(options) });
    const source = new Cases(plan);
    for (let index = 0; index < cases; index++) {
      const [folder, files] = [join(out, String(index).padStart(6, "0")), caseFiles(source.at(index).subject)];
      const isThere = ([name, content]: [string, string | Uint8Array]): boolean =>
        name.endsWith("/") ||
        (existsSync(join(folder, name)) && readBytes(join(folder, name)).equals(Buffer.from(content)));
      if (!existsSync(folder)) writeFolder(folder, files, false);
      else if (![...files].every(isThere))
        throw new InputError(`${folder}: it holds another case. Choose an empty --out`);
    }
    if (options.json) printJson({ seed: plan.seed, generator: plan.generator, cases, path: out });
    else print(`Wrote ${counted(cases, "case")} of seed ${plan.seed} (generator ${plan.generator}) to ${out}`);
    return 0;
  },
};
