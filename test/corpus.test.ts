import { readFileSync } from "node:fs";
import { basename } from "node:path";
import { expect, test } from "vitest";
import { KnownList } from "../src/findings/known.js";
import { equifuzz, foldersIn, readJson } from "./support/cli.js";

const FINDING = /^(wrong-|error|crash|hang|nondeterministic)/;
const TAN = "corpus/founding/float16-tan-barrier";

test("the Tan case is rounding, and equifuzz says whose", async () => {
  const { code, stdout } = await equifuzz(["check", TAN]);
  expect(stdout).toMatch(/^precision .*\n.*differs by 1699.*round Add .* Tan .* magnifies/);
  expect([code, (await equifuzz(["check", TAN, "--strict"])).code]).toEqual([0, 1]);
});

test("the other founding cases are ok", async () => {
  const { lines } = await equifuzz([
    "check",
    ...foldersIn("corpus/founding").filter((folder) => folder !== TAN),
    "--json",
  ]);
  expect(lines.map(({ verdict }) => verdict)).toEqual(["ok", "ok", "ok", "ok"]);
});

test("legal results raise no alarm", async () => {
  const folders = [...foldersIn("corpus/legal"), ...foldersIn("corpus/no-alarm")];
  const { lines, code } = await equifuzz(["check", ...folders, "--json"]);
  expect(lines.filter(({ verdict, expected }) => FINDING.test(verdict) || expected === "outside")).toEqual([]);
  expect([lines.length, code]).toEqual([folders.length, 0]);
});

test("a known bug is a finding exactly where the bundled release has it", async () => {
  const folders = foldersIn("corpus/ort-bugs");
  const { lines } = await equifuzz(["check", ...folders, "--json"]);
  const isBuggy = (folder: string) =>
    Object.values(readJson(folder, "case.json").observed["1.31.1"]).some((outcome) => outcome !== "ok");
  expect(lines.map((line) => [basename(line.case), FINDING.test(line.verdict)])).toEqual(
    folders.map((folder) => [basename(folder), isBuggy(folder)]),
  );
});

test("each confirmed finding is in the index and on the default known list", () => {
  const [index, known] = [readFileSync("findings/confirmed/README.md", "utf8"), new KnownList()];
  const folders = foldersIn("findings/confirmed");
  const isListed = (folder: string) =>
    index.includes(`(${basename(folder)}/report.md)`) && known.linkOf(readJson(folder, "finding.json"));
  expect(folders.filter((folder) => !isListed(folder))).toEqual([]);
  expect(index.match(/report\.md\)/g)).toHaveLength(folders.length);
});

test("no confirmed finding names a folder of the machine that found it", () => {
  const texts = foldersIn("findings/confirmed").map((folder) => `${folder}/report.md`);
  expect(texts.filter((path) => /\/dist\/executor\/|\/site-packages\//.test(readFileSync(path, "utf8")))).toEqual([]);
});
