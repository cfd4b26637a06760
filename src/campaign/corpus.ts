import { existsSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { loadCases } from "../cases/feed.js";
import type { Case } from "../graph/graph.js";
import { caseFiles } from "../onnx/case-folder.js";
import { blaming, writeFolder } from "../onnx/files.js";
import { InputError } from "../tensor/input-error.js";
import { caseSource, type CaseSource, corpusEntry, corpusFolder, corpusSizeAt } from "./cases.js";
import type { State } from "./state.js";
import type { Batch } from "./tally.js";

const MOST_ENTRIES = 2000;

function casePathsIn(folder: string, depth = 0): string[] {
  if (existsSync(join(folder, "model.onnx"))) return [folder];
  return blaming(folder, () => readdirSync(folder, { withFileTypes: true }))
    .sort((a, b) => (a.name < b.name ? -1 : 1))
    .flatMap((entry) =>
      entry.name.endsWith(".onnx")
        ? [join(folder, entry.name)]
        : entry.isDirectory() && depth < 2
          ? casePathsIn(join(folder, entry.name), depth + 1)
          : [],
    );
}

export function readSeeds(folder: string): Case[] {
  const paths = casePathsIn(folder);
  if (paths.length === 0) throw new InputError(`${folder}: it holds no cases`);
  return paths.slice(0, MOST_ENTRIES).map((path) => loadCases(path)[0].subject);
}

/** The cases of a guided campaign that reached something new. Entries are only ever added, so old cases replay. */
export class Corpus {
  readonly folder: string;
  readonly #features: Set<string>;
  readonly #source: CaseSource;

  constructor(
    out: string,
    readonly state: State,
  ) {
    this.folder = corpusFolder(out, state.plan);
    this.#features = new Set(state.corpus.features);
    this.#source = caseSource(state.plan, undefined, this.folder);
    // What was handed out before a kill is handed out again, with the corpus as it now is.
    state.corpus.sizes = state.corpus.sizes.filter(([from]) => from < state.position);
  }

  add({ model, inputs }: Case): void {
    const [oldest, newest] = this.state.plan.support.opsets;
    const path = corpusEntry(this.folder, this.state.corpus.size++);
    rmSync(path, { recursive: true, force: true });
    writeFolder(
      path,
      caseFiles({
        model:
          model.opset < oldest || model.opset > newest
            ? { ...model, opset: Math.min(Math.max(model.opset, oldest), newest) }
            : model,
        inputs,
      }),
      false,
    );
  }

  /** How many entries the range that starts at `position` may draw on. */
  sizeFrom(position: number): number {
    const { corpus } = this.state;
    if (corpusSizeAt(this.state, position) !== corpus.size) corpus.sizes.push([position, corpus.size]);
    return corpus.size;
  }

  consider(novel: Batch["novel"], corpusSize: number): void {
    for (const { index, features } of novel) {
      const fresh = features.filter((feature) => !this.#features.has(feature));
      if (fresh.length === 0 || this.state.corpus.size >= MOST_ENTRIES) continue;
      for (const feature of fresh) this.#features.add(feature);
      this.state.corpus.features.push(...fresh);
      this.add(this.#source(index, corpusSize).subject);
    }
  }
}
