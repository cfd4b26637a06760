import { basename } from "node:path";
import { expect, test } from "vitest";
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
  // Some are legal because the spec leaves all of their result open.
  expect([lines.length, code]).toEqual([folders.length, 4]);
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
