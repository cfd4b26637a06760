import { existsSync } from "node:fs";
import { basename, join } from "node:path";
import { recordedFor, requireOwnCode } from "../campaign/recorded-code.js";
import { withBackend } from "../executor/backend.js";
import { gathered } from "../findings/evidence.js";
import { readFinding } from "../findings/finding.js";
import { draftOf } from "../findings/folder.js";
import { withHarm } from "../findings/harm.js";
import { Investigation } from "../findings/investigation.js";
import { SHIPPED } from "../findings/known.js";
import { recordedFailure } from "../findings/live-records.js";
import { fenced } from "../findings/markdown.js";
import { compilationsBefore, FINDING_FILE, saveFinding, soundFindingsIn, storedCase } from "../findings/store.js";
import { InputError } from "../tensor/input-error.js";
import { requestOf, type Verb } from "./options.js";
import { note, write } from "./output.js";
import { standInFor } from "./stand-in.js";

function folderOf(operand: string): string {
  if (existsSync(operand)) return operand;
  const named = soundFindingsIn(SHIPPED).filter(({ finding, path }) =>
    [finding.id, basename(path)].includes(basename(operand)),
  );
  if (named.length !== 1)
    throw new InputError(`${operand}: it is neither a finding's folder nor the name of one shipped record`);
  return named[0].path;
}

export const show: Verb = {
  usage: "show <FINDING>",
  help: "print a finding's report, with its repro",
  options: ["backend", "python", "repro", "out"],
  async run([operand], options) {
    const path = folderOf(operand);
    const [finding, subject] = [readFinding(join(path, FINDING_FILE)), storedCase(path)];
    const recorded = options.backend ? undefined : recordedFor(path, finding.backend, options, note);
    if (recorded) requireOwnCode(recorded, path);
    const request = { ...requestOf(options), ...recorded, python: options.python ?? recorded?.python };
    const draft = await withBackend(
      { ...request, backend: recorded ? standInFor(request) : request.backend },
      async (backend) => {
        const failure = await recordedFailure({ facts: finding, subject }, backend);
        if (!failure) note(`warning: on ${backend.pinned} it doesn't fail as recorded`);
        const { evidence, stack, ir } = failure
          ? await gathered(new Investigation(backend, failure), finding.blame.passes)
          : (finding as typeof finding & { evidence: undefined });
        const runs = [
          { side: "model", config: backend.configs[0] },
          { side: subject.equivalent ? "equivalent" : "model", config: finding.config },
        ] as const;
        const diagnosis = {
          facts: { ...finding, stack, ir, harm: undefined },
          subject,
          evidence,
          before: compilationsBefore({ finding, path }),
          between: runs,
        };
        const isGrown = failure && finding.antidotes && !options.repro;
        return draftOf(isGrown ? await withHarm(new Investigation(backend, failure), diagnosis) : diagnosis, backend, {
          seed: finding.seed,
          index: finding.index,
          options: finding.options,
          known: finding.known,
          cpu: finding.cpu,
        });
      },
    );
    const [report, script] = ["report.md", "repro.py"].map((name) => draft.files.get(name) as string);
    if (options.out !== undefined) note(`Saved in ${saveFinding(options.out, draft).path}`);
    else if (options.repro) write(script);
    else write(report.includes(script.trimEnd()) ? report : `${report}\n## repro.py\n\n${fenced(script, "python")}\n`);
    return 0;
  },
};
