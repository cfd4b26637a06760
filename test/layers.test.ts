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
