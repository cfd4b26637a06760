import { mkdirSync, renameSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { expect, test } from "vitest";
import { loadCases } from "../src/cases/feed.js";
import { casePathsIn } from "../src/cases/search.js";
import { scratch } from "./support/cli.js";
import { caseOf, node, saved, vector } from "./support/models.js";

function tree(files: string[], links: Record<string, string> = {}) {
  const root = join(scratch(), "root");
  for (const name of files) {
    mkdirSync(dirname(join(root, name)), { recursive: true });
    writeFileSync(join(root, name), "");
  }
  for (const [name, target] of Object.entries(links)) symlinkSync(target, join(root, name));
  return casePathsIn(root).map((path) => relative(root, path));
}

test("models and case folders are found at any depth, in order", () =>
  expect(
    tree(["z.onnx", "a/b/c/d/e/M.ONNX", "a/case/model.onnx", "a/notes.txt", "z.onnx.data", "z.onnx_data"]),
  ).toEqual(["a/b/c/d/e/M.ONNX", "a/case", "z.onnx"]));

test("the parts of a case or a finding are no cases, but other models beside them are", () => {
  const finding = [
    "finding.json",
    "model.onnx",
    "equivalent.onnx",
    "optimized.onnx",
    "original/model.onnx",
    "also/1/model.onnx",
  ];
  const project = ["model.onnx", "optimized.onnx", "original/a.onnx", "test_data_set_0/input_0.pb"];
  expect(tree([...finding.map((name) => `finding/${name}`), ...project])).toEqual([
    "",
    "finding",
    "optimized.onnx",
    "original/a.onnx",
  ]);
});

test("what is hidden or installed is left out", () => {
  const others = [".git/a.onnx", "._a.onnx", "node_modules/p/a.onnx", "env/pyvenv.cfg", "env/lib/a.onnx"];
  expect(tree(["a.onnx", ...others])).toEqual(["a.onnx"]);
});

test("links are followed, but never round a loop or up from the folder", () => {
  const links = { "a/loop": "..", "a/up": "../..", out: "../shared", "a/self": "self", "broken.onnx": "nowhere" };
  expect(tree(["a/m.onnx", "../shared/s.onnx", "../beside.onnx"], links)).toEqual([
    "a/m.onnx",
    "broken.onnx",
    "out/s.onnx",
  ]);
});

test("a lone model of any name gets the data sets beside it", () => {
  const subject = caseOf([node("Neg", ["x"], "y")], { x: vector("float32", 7, 8) });
  const folder = saved(subject);
  renameSync(join(folder, "model.onnx"), join(folder, "resnet50-v1-7.onnx"));
  expect(casePathsIn(dirname(folder))).toEqual([folder]);
  expect(loadCases(folder)[0].subject.inputs).toEqual(subject.inputs);
});

test("data sets that have lost their model are listed, so that the loss is told", () =>
  expect(tree(["a/test_data_set_0/input_0.pb"])).toEqual(["a"]));
