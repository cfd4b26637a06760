import { basename } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { loadCases } from "../src/cases/feed.js";
import { Backend } from "../src/executor/backend.js";
import { causeOf } from "../src/findings/cause.js";
import { formerIdOf, isStoredBug } from "../src/findings/former-id.js";
import { idOf } from "../src/findings/id.js";
import { producerOf } from "../src/graph/graph.js";
import { symptomOf } from "../src/oracles/symptom.js";
import { foldersIn, readJson } from "./support/cli.js";

let ort: Backend;
beforeAll(async () => void (ort = await Backend.open({ backend: "ort" })));
afterAll(() => ort.close());

/** Those that release 1 stored, which had no `cause`. */
const confirmed = (pattern: RegExp) =>
  foldersIn("findings/confirmed").filter(
    (folder) => pattern.test(basename(folder)) && !readJson(folder, "finding.json").cause,
  );

function evidenceIn(folder: string) {
  const [finding, [{ subject }]] = [readJson(folder, "finding.json"), loadCases(folder)];
  const { passes, node, hiddenByExposure } = finding.blame;
  const kernel = passes.length === 0 && hiddenByExposure === false ? producerOf(subject.model, node.output) : undefined;
  return { finding, evidence: { subject, symptom: symptomOf(finding, ort), pass: passes[0], kernel } };
}

test.each(confirmed(/^ort-|-error-/))("%s still has the id that release 1 gave it", (folder) => {
  const { finding, evidence } = evidenceIn(folder);
  expect(formerIdOf(evidence, finding)).toBe(finding.id);
});

test("today's ids of ONNX Runtime's confirmed findings stay, and each that is new is told to be the stored bug", () => {
  const changed = confirmed(/^ort-/).flatMap((folder) => {
    const { finding, evidence } = evidenceIn(folder);
    const cause = causeOf(evidence, ort.greeting);
    const id = idOf(finding.verdict, cause);
    expect(isStoredBug({ ...finding, cause, formerId: finding.id }, finding), folder).toBe(true);
    return id === finding.id ? [] : [`${finding.id} is now ${id}`];
  });
  expect(changed).toMatchInlineSnapshot(`
    [
      "error-biasskiplayernormfusion-932015 is now error-biasskiplayernormfusion-40ba24",
      "error-cpu-execution-provider-data-e5acab is now error-cpu-execution-provider-data-03eee8",
      "error-divmulfusion-743c8b is now error-divmulfusion-d823d5",
      "error-fastgelufusion-72655d is now error-fastgelufusion-74bc93",
      "error-fastgelufusion-78022a is now error-fastgelufusion-b2f556",
      "error-fusereluclip-ee03f8 is now error-fusereluclip-35094e",
      "error-gemmsumfusion-116ba4 is now error-gemmsumfusion-82afdb",
      "error-layernormfusion-731e6e is now error-layernormfusion-37f09c",
      "error-layernormfusion-df53f1 is now error-layernormfusion-978ad8",
      "error-matmul-helper-right-operand-d50caa is now error-matmul-helper-operand-cannot-730d21",
      "error-matmuladdfusion-0a2b0d is now error-matmuladdfusion-4c1b8a",
      "error-matmulscalefusion-0d15dc is now error-matmulscalefusion-679314",
      "error-notwherefusion-82cb23 is now error-notwherefusion-ff2135",
      "error-pad-fusion-714dbf is now error-pad-fusion-278f9b",
      "error-pad-fusion-7d2145 is now error-pad-fusion-e377cd",
      "error-pad-reflect-pre-pad-f186d3 is now error-pad-reflect-pad-exceeds-0cefd1",
      "error-qdqs8tou8transformer-d8e57c is now error-qdqs8tou8transformer-27aa0f",
      "error-reshapefusion-3decdc is now error-reshapefusion-874948",
      "error-simplifiedlayernormfusion-06fab2 is now error-simplifiedlayernormfusion-515d4a",
      "error-skiplayernormfusion-e2287e is now error-skiplayernormfusion-e4fa74",
    ]
  `);
});
