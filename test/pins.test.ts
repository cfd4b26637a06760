// What users have stored rests on this: the case that a seed stands for.
import { createHash } from "node:crypto";
import { expect, test } from "vitest";
import { Cases } from "../src/campaign/cases.js";
import { EVERYTHING, GENERATOR_VERSION } from "../src/generators/space.js";
import { MICROSOFT } from "../src/graph/domain.js";
import { caseFiles } from "../src/onnx/case-folder.js";
import { readJson } from "./support/cli.js";

/** A row of a released generator never changes. When a seed comes to mean other cases, raise the version. */
const FIRST_CASES: Record<number, string> = { 1: "9626c17c8e96267b", 2: "35c42519deb6427e", 3: "be18283aa911e229" };

test("a seed's first cases are those of its generator's version", () => {
  const { plan } = readJson("corpus/formats/1/campaign.json");
  const hash = createHash("sha256");
  const unrestricted = { support: { ...EVERYTHING, domains: [MICROSOFT] }, ops: undefined, dtypes: undefined };
  for (const changes of [{}, unrestricted]) {
    const cases = new Cases({ ...plan, seed: "pinned", nodes: 10, size: "mixed", draws: [], ...changes });
    for (let index = 0; index < 65; index++)
      for (const content of caseFiles(cases.at(index).subject).values()) hash.update(content);
  }
  expect(hash.digest("hex").slice(0, 16)).toBe(FIRST_CASES[GENERATOR_VERSION]);
});
