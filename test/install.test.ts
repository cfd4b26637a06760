import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { readJson } from "./support/cli.js";

// It downloads CUDA files. Newer npm goes by `allowScripts`, and older npm runs only the scripts that the lock file marks.
test("no npm runs the install script of onnxruntime-node, and none has a setting to warn about", () => {
  expect(readJson("package.json").allowScripts["onnxruntime-node"]).toBe(false);
  expect(readJson("package-lock.json").packages["node_modules/onnxruntime-node"]).not.toHaveProperty(
    "hasInstallScript",
  );
  expect(existsSync(".npmrc")).toBe(false);
});
