import { readdirSync, readFileSync } from "node:fs";
import { dirname, join, sep } from "node:path";
import { expect, test } from "vitest";

const LAYERS = [
  "index.ts",
  "cli",
  "campaign",
  "findings",
  "executor",
  "cases",
  "generators",
  "edits",
  "lifters",
  "oracles",
  "ops",
  "onnx",
  "graph",
  "tensor",
];
const layerOf = (path: string) => LAYERS.indexOf(path.split(sep)[0]);

test("imports point down the list of layers only", () => {
  const files = readdirSync("src", { recursive: true, encoding: "utf8" }).filter((path) => path.endsWith(".ts"));
  const upward = files.flatMap((file) =>
    [...readFileSync(join("src", file), "utf8").matchAll(/(?:from |import\()"(\.[^"]+)"/g)]
      .filter(([, target]) => layerOf(file) < 0 || layerOf(join(dirname(file), target)) < layerOf(file))
      .map(([, target]) => `${file} imports ${target}`),
  );
  expect(files.length).toBeGreaterThan(50);
  expect(upward).toEqual([]);
});

test("a JavaScript host imports no package at its start, as every crash of a plug-in costs a start", () => {
  const reached = new Set(["dist/executor/host/main.js"]);
  const packages = [];
  for (const file of reached)
    for (const [, target] of readFileSync(file, "utf8").matchAll(/^(?:import|export) .*from "([^"]+)"/gm)) {
      if (target.startsWith(".")) reached.add(join(dirname(file), target));
      else if (!target.startsWith("node:")) packages.push(`${file} imports ${target}`);
    }
  expect(reached.size).toBeGreaterThan(10);
  expect(packages).toEqual([]);
});
