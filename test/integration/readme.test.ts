import { cpSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { expect, test } from "vitest";
import { launch, scratch } from "../support/cli.js";

test("the README's commands print what it shows", async () => {
  const folder = scratch();
  cpSync("corpus/ort-bugs", join(folder, "corpus/ort-bugs"), { recursive: true });
  const shown = [...readFileSync("README.md", "utf8").matchAll(/^\$ equifuzz (.*)\n([^`]*)```/gm)];
  expect(shown).toHaveLength(4);
  for (const [, command, output] of shown) {
    const { stdout } = await launch("node", [resolve("dist/cli/main.js"), ...command.split(" ")], {}, folder).done;
    // The time varies, and three dots stand for what is left out.
    for (const part of output.split(/\.\.\.\)?|\n| in \d+s/)) expect(stdout).toContain(part.trim());
  }
});
