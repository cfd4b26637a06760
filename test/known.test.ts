import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { Known } from "../src/findings/known.js";
import { scratch } from "./support/cli.js";
import { findingIn } from "./support/stored.js";

const ID = "error-mine-123456";
const LINK = "https://example.com/1";

function listOf(text: string | Buffer, folder = scratch()) {
  writeFileSync(join(folder, "known.txt"), text);
  return new Known([join(folder, "known.txt")]);
}

const linksIn = (known: Known) =>
  [ID, "crash-other-654321"].map((id) => known.linkByName({ id, backend: "ort@1.31.1" }));

test.each([
  `${ID} ${LINK}`,
  `* ${ID} ${LINK}`,
  `- [ ] \`${ID}\`: ${LINK}`,
  `1. **${ID}** <${LINK}>`,
  `- [${ID}](${LINK})`,
  `| ${ID} | ${LINK} |`,
  `*** Known bugs ***\n\n* * *\n${ID},${LINK} # a note\r\n`,
  `ort:error-* ${LINK}`,
  Buffer.from(`\ufeff${ID.toUpperCase()}\t${LINK}\r\n`, "utf16le"),
])("%j marks that id, and no other", (text) => expect(linksIn(listOf(text))).toEqual([LINK, undefined]));

test("a line that matches nothing is named", () => {
  const known = listOf(`*** Known bugs ***\n${ID}\ntvm:${ID}\n`);
  linksIn(known);
  expect(known.warnings).toEqual([
    expect.stringMatching(/known.txt:1: "\*\*\* Known bugs \*\*\*" matches no finding$/),
    expect.stringContaining("known.txt:3:"),
  ]);
});

test("an id means the finding that is stored under it, and then matches no other by name", () => {
  const folder = scratch();
  const path = findingIn(folder, { id: ID });
  const known = listOf(`${ID} ${LINK}`, folder);
  expect(known.findings).toMatchObject([{ path, link: LINK }]);
  expect([linksIn(known), known.warnings]).toEqual([[undefined, undefined], []]);
});

test.each(["error-fusereluclip-ee03f8", "error-fusereluclip-35094e"])(
  "%s, an id of an earlier release, means the shipped record",
  (id) =>
    expect(listOf(id).findings.map(({ path }) => path)).toEqual([
      expect.stringMatching(/ort-error-fusereluclip-ee03f8$/),
    ]),
);
