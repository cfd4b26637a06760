// What users have stored rests on these: the case that a seed stands for, and the id that a finding gets.
import { createHash } from "node:crypto";
import { expect, test } from "vitest";
import { generateCase } from "../src/generators/case.js";
import { GENERATOR_VERSION, type Support } from "../src/generators/space.js";
import { caseFiles } from "../src/onnx/case-folder.js";
import { readJson } from "./support/cli.js";

/** A row of a released generator never changes. When a seed comes to mean other cases, raise the version. */
const FIRST_CASES: Record<number, string> = { 1: "9626c17c8e96267b" };

test("a seed's first cases are those of its generator's version", () => {
  const support: Support = readJson("corpus/formats/1/campaign.json").plan.support;
  const hash = createHash("sha256");
  for (let index = 0; index < 300; index++) {
    const { subject } = generateCase("pinned", index, { nodes: 10, support });
    for (const content of caseFiles(subject).values()) hash.update(content);
  }
  expect(hash.digest("hex").slice(0, 16)).toBe(FIRST_CASES[GENERATOR_VERSION]);
});
