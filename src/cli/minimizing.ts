// The thread in which `minimize` works.
import { realpathSync } from "node:fs";
import { resolve, sep } from "node:path";
import { loadCases } from "../cases/feed.js";
import { type Backend, withBackend } from "../executor/backend.js";
import { type Baseline, withBaseline } from "../findings/baseline.js";
import { draftOf } from "../findings/folder.js";
import { firstFailing, minimized } from "../findings/minimize.js";
import { detailsOf } from "../findings/report/pull-request.js";
import { recordedRequest, replayOf } from "../findings/replay.js";
import { type SavedFinding, saveFinding } from "../findings/store.js";
import { graphText } from "../graph/text.js";
import { isFinding } from "../oracles/verdict.js";
import { InputError } from "../tensor/input-error.js";
import { about } from "./check.js";
import { commandLine } from "./invocation.js";
import { baselineOf, budgetOf, DEFAULT_OUT, feedOf, type Options, requestOf } from "./options.js";
import { counted, oneLine } from "./output.js";
import { progressNotes } from "./progress.js";
import { serve } from "./thread.js";

export interface MinimizeTask {
  readonly path: string;
  readonly options: Options;
  /** The finding that the case belongs to. */
  readonly finding?: SavedFinding;
}

await serve(async ({ path, options, finding: stored }: MinimizeTask, { note, print, printJson, interrupted }) => {
  const { out = DEFAULT_OUT, strict = stored?.finding.verdict === "precision", json } = options;
  const loaded = loadCases(path, { ...feedOf(options), note });
  if (options.out !== undefined && (resolve(out) + sep).startsWith(realpathSync(path) + sep))
    throw new InputError(`--out: ${out} lies inside the case, which minimize never changes`);
  async function minimizeOn(backend: Backend, baseline?: Baseline): Promise<number> {
    const examined = await firstFailing(loaded, backend, strict, {
      budget: budgetOf(options),
      onActivity: progressNotes(note),
    });
    const { verdict: seen } = examined.judgement;
    if (!isFinding(seen, strict) && !(baseline && seen === "unsupported")) {
      note(`${path} is ${seen}, so there is nothing to minimize${seen === "precision" ? " without --strict" : ""}`);
      return 1;
    }
    let shown = "";
    const diagnoses = await minimized(examined, backend, {
      baseline,
      interrupted,
      onProgress({ subject: { model, inputs } }) {
        const elements = [...inputs.values()].reduce((sum, { data }) => sum + data.length, 0);
        const line = `${counted(model.nodes.length, "node")}, ${counted(elements, "input element")}`;
        if (line !== shown) note(`Shrinking: ${(shown = line)}`);
      },
    });
    if (diagnoses.length === 0) {
      note(`${path} fails on the baseline too, so there is no regression to minimize`);
      return 1;
    }
    const origin = {
      seed: null,
      index: null,
      options: { strict, configs: options.configs },
      original: examined.original,
    };
    const [own, ...others] = diagnoses.map((diagnosis) => saveFinding(out, draftOf(diagnosis, backend, origin)));
    const [{ finding, path: saved }, { subject }] = [own, diagnoses[0]];
    const { id, verdict, nodes, ops, blame, flaky, ordinary, antidotes, regression } = finding;
    const also = others.map((other) => other.path);
    if (interrupted()) note("Interrupted: this is the smallest case so far.");
    for (const other of also) note(`On its way it met another bug, which is saved in ${other}`);
    if (json)
      printJson({
        id,
        verdict,
        path: saved,
        nodes,
        ops,
        blame,
        flaky: flaky !== undefined,
        ordinary,
        antidotes,
        regression,
        also,
      });
    else
      print(
        [
          `${verdict}: ${oneLine(finding.message)}`,
          graphText(subject.model, subject.inputs),
          `${blame.text}\n${detailsOf(own).cure}`.trimEnd(),
          `Saved in ${saved}\n  ${commandLine("replay", saved)}`,
        ].join("\n\n"),
      );
    return 0;
  }
  const compared = (backend: Backend): Promise<number> =>
    withBaseline(backend, baselineOf(options), (baseline) => minimizeOn(backend, baseline));
  return withBackend(requestOf(options), (usual) => {
    const recorded = stored && recordedRequest(replayOf(stored, loaded), usual);
    return recorded ? withBackend(recorded, compared) : compared(usual);
  }).catch((error: unknown) => Promise.reject(about(path, error)));
});
