import { basename } from "node:path";
import { expect, test } from "vitest";
import { loadCases } from "../src/cases/feed.js";
import { causeOf, idOf } from "../src/findings/signature.js";
import { producerOf } from "../src/graph/graph.js";
import { symptomOf } from "../src/oracles/symptom.js";
import { foldersIn, readJson } from "./support/cli.js";

const pinned = foldersIn("findings/confirmed").filter((folder) => /^ort-|-error-/.test(basename(folder)));

test.each(pinned)("%s keeps its id", (folder) => {
  const [finding, [{ subject }]] = [readJson(folder, "finding.json"), loadCases(folder)];
  const { passes, node, hiddenByExposure } = finding.blame;
  const kernel = passes.length === 0 && hiddenByExposure === false ? producerOf(subject.model, node.output) : undefined;
  expect(idOf(finding.verdict, causeOf(subject, symptomOf(finding), { pass: passes[0], kernel }))).toBe(finding.id);
});
