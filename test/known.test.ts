import { cpSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { type Identity, KnownList } from "../src/findings/known.js";
import { readJson, scratch } from "./support/cli.js";

const STORED = "findings/confirmed/iree-error-undefined-symbol-527783";

const missing = (symbol: string, backend = "iree@3.14.0"): Identity => ({
  id: `error-undefined-symbol-${symbol}`,
  formerId: "error-undefined-symbol-527783",
  backend,
  verdict: "error",
  ops: [],
  cause: { label: [], message: `CompilerToolError: undefined symbol: ${symbol}` },
});

function listIn(folder: string, text: string, warnings: string[] = []) {
  writeFileSync(join(folder, "known.txt"), text);
  return new KnownList(join(folder, "known.txt"), [], (line) => warnings.push(line));
}

const knows = (list: KnownList, backend?: string) =>
  ["fmaxf", "tanh"].map((symbol) => list.linkOf(missing(symbol, backend)) !== undefined);

test("an id of release 1 matches the bug that is stored under it, and no other", () => {
  const [folder, warnings] = [scratch(), []];
  cpSync(STORED, join(folder, "kept"), { recursive: true });
  writeFileSync(
    join(folder, "kept/finding.json"),
    JSON.stringify({ ...readJson(STORED, "finding.json"), backend: "py:mine" }),
  );
  expect(knows(listIn(folder, "error-undefined-symbol-527783 https://example.com/1", warnings), "py:mine")).toEqual([
    true,
    false,
  ]);
  expect([knows(new KnownList()), warnings]).toEqual([[true, false], []]);
});

test("where none is stored it matches as before, with one warning a finding that names today's id", () => {
  const warnings: string[] = [];
  const list = listIn(scratch(), "\nerror-undefined-symbol-527783", warnings);
  expect([knows(list, "py:mine"), knows(list, "py:mine")].flat()).not.toContain(false);
  expect(warnings).toEqual([
    expect.stringMatching(/known.txt:2: .* write error-undefined-symbol-fmaxf$/),
    expect.any(String),
  ]);
});

test("today's id matches its own cause alone", () =>
  expect(knows(listIn(scratch(), "iree:error-undefined-symbol-tanh"))).toEqual([false, true]));

test.each([
  ["iree:error-undefined-symbol-527783", true],
  ["error-*", true],
  ["iree@3.14.0:*", true],
  ["tvm:error-undefined-symbol-527783", false],
  ["iree:crash-*", false],
  ["err", false],
])("an unfinished error on IREE may be the known %s: %s", (entry, may) => {
  expect(listIn(scratch(), entry).mayName(missing("sinf"))).toBe(may);
});
