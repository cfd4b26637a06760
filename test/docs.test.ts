import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { flagOf, OPTIONS } from "../src/cli/options.js";

const read = (path: string) => readFileSync(path, "utf8");

test("the tables are those of the code", () =>
  expect(read("docs/tables.md")).toBe(execFileSync("node", ["scripts/write-tables.mjs"], { encoding: "utf8" })));

test("every flag is documented", () =>
  expect(
    Object.keys(OPTIONS)
      .map(flagOf)
      .filter((flag) => !read("docs/commands.md").includes(`\`${flag}`)),
  ).toEqual([]));

test.each([
  ["docs/plug-ins.md", "examples/backend.mjs"],
  ["docs/plug-ins.md", "examples/reference_backend.py"],
  ["docs/plug-ins.md", "examples/tract_backend.py"],
  ["docs/plug-ins.md", "examples/my_optimizer.py"],
  ["docs/library.md", "examples/equivalence.test.ts"],
])("%s shows %s as it is, in under 30 lines", (page, example) => {
  expect(read(page)).toContain(read(example));
  expect(read(example).split("\n").length).toBeLessThanOrEqual(30);
});

test("every link of the manual leads to a file and a heading", () => {
  const manual = readdirSync("docs").flatMap((name) => (name.endsWith(".md") ? `docs/${name}` : []));
  const pages = ["README.md", "CHANGELOG.md", ...manual];
  const anchorsOf = (page: string) =>
    [...read(page).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
      title
        .toLowerCase()
        .replace(/[^\w -]/g, "")
        .replaceAll(" ", "-"),
    );
  const broken = pages.flatMap((page) =>
    [...read(page).matchAll(/\]\((?!http)([^)#]*)(?:#([^)]*))?\)/g)].flatMap(([link, file, anchor]) => {
      const target = file ? join(dirname(page), file) : page;
      return existsSync(target) && (!anchor || anchorsOf(target).includes(anchor)) ? [] : `${page}: ${link}`;
    }),
  );
  expect(broken).toEqual([]);
});
