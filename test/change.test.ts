import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { createTwoFilesPatch } from "diff";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { type Change, changeBetween, changeFromDiff, namesOfChange } from "../src/campaign/change.js";
import { saveCodeMap } from "../src/campaign/code-map.js";
import { addReached, codeSchema, pointsOf, startCode } from "../src/campaign/code-reached.js";
import { lcovOf } from "../src/campaign/lcov.js";
import { type Placed, summed } from "../src/campaign/overview.js";
import { emptyTally } from "../src/campaign/tally.js";
import type { CodeMap } from "../src/executor/code.js";
import { changeLines } from "../src/findings/report/change.js";
import { htmlOf } from "../src/findings/report/html.js";
import { junitOf } from "../src/findings/report/junit.js";
import { markdownOf } from "../src/findings/report/pull-request.js";
import { DRAWN_OPS } from "../src/ops/table.js";
import { scratch } from "./support/cli.js";

const PATH = "tiny/rules/pad.py";
const SOURCE = `LIMIT = 4

def check(node):
    """Whether it
    fuses."""
    # Only small ones.
    if node.size > LIMIT:
        log("größer")
    total = add(node.before,
                # Both sides.
                node.after)
    return total
`;
/** By id. Loading reaches the first two. */
const POINTS = [[1], [3], [7], [8], [9, 10, 11], [12]];

function mapOf(sources: Record<string, string>): CodeMap {
  const root = scratch();
  const points = [
    ...POINTS.map((lines, id) => ({ id, lines, function: id < 2 ? "<module>" : "check" })),
    ...[0, 1].map((arm) => ({ id: 6 + arm, lines: [], function: "check", branch: { line: 7, arm } })),
  ];
  const files = Object.entries(sources).map(([path, text]) => {
    const source = join(root, path);
    mkdirSync(dirname(source), { recursive: true });
    writeFileSync(source, text);
    return { path, source, points: path === PATH ? points : [] };
  });
  return { unit: "branches", isCheap: true, size: 8, fingerprint: "f", files, atLoad: [0, 1] };
}

const MAP = mapOf({ [PATH]: SOURCE, "tiny/other/pad.py": "x = 1\n" });
const diffOf = (base: string, head = SOURCE, path = PATH, context = 3) =>
  createTwoFilesPatch(`a/${path}`, `b/${path}`, base, head, undefined, undefined, { context });
const read = (diff: string | Uint8Array, map: CodeMap | undefined = MAP) =>
  changeFromDiff(Buffer.from(diff as string), "pr.diff", map);
const DIFF = diffOf(SOURCE.replace("größer", "big"));
const HUNK = { file: PATH, head: [8, 9], base: [8, 9], indent: 8 };

describe("a diff", () => {
  test.each<[string, string | Uint8Array]>([
    ["plain", DIFF],
    ["with CRLF and a BOM", `\ufeff${DIFF.replaceAll("\n", "\r\n")}`],
    ["from PowerShell", Buffer.from(`\ufeff${DIFF.replace("öß", "├╢├ƒ").replaceAll("\n", "\r\n")}`, "utf16le")],
    ["in colour", DIFF.replace(/^[+-].*$/gm, "\x1b[32m$&\x1b[m")],
    ["as a mail", `Subject: [PATCH] Fix\n\n- a point\n---\n pad.py | 2 +-\n\n${DIFF}-- \n2.43.0\n`],
    ["with no prefix", DIFF.replace(/ [ab]\//g, " ")],
    ["of two folders", DIFF.replace("a/tiny", "old").replace("b/tiny", "new")],
    ["of two files", DIFF.replace(`a/${PATH}`, "pad.py.orig").replace(`b/${PATH}`, "pad.py\t2026-01-01 10:00:00")],
    ["with quoted paths", DIFF.replace(/ ([ab])\/(.*)/g, ' "$1/\\303\\244 b/$2"')],
    ["of a file that is renamed", DIFF.replace(`a/${PATH}`, "a/tiny/padding.py")],
    [
      "beside a binary file",
      `diff --git a/x.png b/x.png\nBinary files a/x.png and b/x.png differ\ndiff --git a/${PATH} b/${PATH}\n${DIFF.slice(DIFF.indexOf("--- "))}`,
    ],
  ])("is read %s", (_, diff) => expect(read(diff)).toEqual([HUNK]));

  test("finds its lines where later commits have moved them", () =>
    expect(read(DIFF, mapOf({ [PATH]: `\n\n${SOURCE}` }))).toEqual([{ ...HUNK, head: [10, 11] }]));

  test("of several commits is their sum, in either order", () => {
    const second = SOURCE.replace("LIMIT = 4\n", "");
    const commits = [diffOf(second.replace("größer", "big"), second), diffOf(second)];
    const sum = [
      { file: PATH, head: [1, 2], base: [1, 1] },
      { ...HUNK, base: [7, 8] },
    ];
    for (const order of [commits, commits.toReversed()]) expect(read(order.join(""))).toEqual(sum);
  });

  test("keeps the function of each hunk, and spells a deleted file as the map would", () => {
    const diff = "--- a/python/tiny/rules/old.py\n+++ /dev/null\n@@ -1,2 +0,0 @@ def f():\n-x\n-y\n";
    expect(read(diff)).toEqual([
      { file: "tiny/rules/old.py", head: [1, 1], base: [1, 3], context: "def f():", indent: 0 },
    ]);
  });

  test.each([
    ["\n", "it is empty"],
    ["pad.py | 2 +-\n", "it is not a unified diff"],
    [DIFF.split("\n").slice(0, -3).join("\n"), "it is malformed or cut short"],
    [DIFF.slice(DIFF.indexOf("@@")), "no --- and +++ lines"],
    [DIFF.replace(/@@ .* @@/, "@@ ... @@"), "gives no line numbers"],
    [DIFF.replace(/@@ .* @@/, "@@@ -1 -1 +1 @@@"), "the combined diff of a merge"],
    [diffOf("a\n", "b\n", "web/rules/pad.py"), "of another project: none of its files (web/rules/pad.py)"],
    [diffOf(SOURCE, SOURCE.replace("größer", "big")), `of another version of ${PATH}`],
    [diffOf(SOURCE, SOURCE.replace(/ +log.*\n/, "")), `of another version of ${PATH}`],
  ])("is refused with the cause: %#", (diff, cause) => {
    expect(() => read(diff)).toThrow(cause);
    expect(() => read(diff)).toThrow(/^pr\.diff: /);
  });

  test.each([
    ["README.md", "b\n"],
    ["tests/pad.py", "b\n"],
    ["tools/run.py", "import tiny\n"],
  ])("of %s alone is no mistake", (file, text) => expect(read(diffOf("a\n", text, file))).toMatchObject([{ file }]));

  test("says what two builds' sources say, whatever its context", () => {
    const text = fc.array(fc.constantFrom("a\n", "b\n", "  c\n", "\n", "-- d\n", "@@ e\n"), { minLength: 1 });
    const property = fc.property(text, text, fc.nat(4), (before, now, context) => {
      const [base, head] = [before, now].map((lines) => mapOf({ [PATH]: lines.join("") }));
      const change = changeBetween(head, base);
      const applied = change.reduceRight(
        (lines, hunk) =>
          lines.toSpliced(
            hunk.base[0] - 1,
            hunk.base[1] - hunk.base[0],
            ...now.slice(hunk.head[0] - 1, hunk.head[1] - 1),
          ),
        before,
      );
      expect(applied).toEqual(now);
      expect(changeBetween(head, head)).toEqual([]);
      if (change.length > 0) expect(read(diffOf(before.join(""), now.join(""), PATH, context), head)).toEqual(change);
    });
    fc.assert(property, { seed: 1, numRuns: 60 });
  });
});

test.each([
  ["core/optimizer/pad_fusion.cc", "", "Pad_Fusion"],
  ["core/optimizer/identity_elimination.cc", "", "EliminateIdentity"],
  ["core/optimizer/conv_add_act_fusion.cc", "", "ConvAddActivationFusion"],
  ["core/optimizer/gelu_fusion.cc", "", "GeluFusionL1"],
  ["cpu/tensor/onehot.cc", "", "OneHot"],
  ["cpu/nn/batch_norm.cc", "", "BatchNormalization"],
  ["cpu/math/element_wise_ops.cc", "Status Add<T>::Compute(OpKernelContext* context) const {", "Add"],
  ["passes/fuse_pad_into_conv.h", "", "fuse_pad_into_conv"],
  ["src/relax/transform/dataflow_inplace.cc", "", "DataflowUseInplaceCalls"],
  ["tvm/relax/transform/legalize_ops/nn.py", "", "LegalizeOps"],
  ["tvm/relax/frontend/onnx/onnx_frontend.py", "class Tile(OnnxOpConverter):", "Tile"],
  ["core/session/inference_session.cc", "Status InferenceSession::Run(const Shape& shape) {", ""],
  ["test/optimizer/pad_fusion.cc", "", ""],
])("%s %s is named after %s", (file, context, name) => {
  const passes =
    "Pad_Fusion EliminateIdentity ConvAddFusion ConvAddActivationFusion GeluFusionL1 fuse_pad_into_conv fuse_pad_into_pool DataflowUseInplaceCalls LegalizeOps";
  const change: Change = [{ file, head: [1, 2], base: [1, 2], context }];
  expect(namesOfChange(change, [...passes.split(" "), ...DRAWN_OPS]).join()).toBe(name);
});

function campaignOf(change: Change | undefined, reached: number[], more: object = {}, map = MAP): Placed {
  const code = startCode(map, change);
  addReached(code, reached);
  const state = {
    plan: { seed: "1", generator: 3, change, support: { opsets: [13, 13], dtypes: [], ops: {} }, ...more },
    settings: { request: { backend: "tiny" } },
    backend: { passes: ["Logged"] },
    tally: { ...emptyTally(), cases: 9, ran: 9, accepted: 9, ops: { Pad: 3 } },
    code: codeSchema.parse(JSON.parse(JSON.stringify(code))),
  };
  return { ...state, errands: [], pending: [], history: [], seconds: 1, path: scratch() } as unknown as Placed;
}

describe("what was tested", () => {
  const without = (pattern: RegExp) => read(diffOf(SOURCE.replace(pattern, "")));
  const after = (line: string, gone: string) => read(diffOf(SOURCE.replace(line, `$&${gone}`)));
  const at = (...lines: number[]) => lines.map((line) => `${PATH}:${line}`);

  test.each<[string, Change, string, number[], number[]]>([
    ["a whole file", read(diffOf("")), "partly-run", [7, 9, 11, 12], [8]],
    ["a line that no case reaches", read(DIFF), "never-run", [], [8]],
    ["a statement's last line", read(diffOf(SOURCE.replace("after", "behind"))), "run", [11], []],
    ["a comment", without(/ +# Both.*\n/), "no-code", [], []],
    ["a constant", without(/LIMIT = 4\n/), "at-load", [], []],
    ["a deleted guard", after('er")\n', "    if node.odd:\n        return 0\n"), "run", [9], []],
    ["the deleted end of a block", after('er")\n', "        return 0\n"), "never-run", [], [8]],
    [
      "a guard that is commented out",
      read(diffOf(SOURCE.replace("# Only small ones.", "assert node"))),
      "run",
      [7],
      [],
    ],
    ["a deleted comment", after('er")\n', "    # So.\n"), "no-code", [], []],
    ["a deleted line of a docstring", after("Whether it\n", "    really\n"), "no-code", [], []],
    ["a deleted file", read(diffOf("a\n", "", "tiny/rules/old.py")), "no-code", [], []],
    ["a document", read(diffOf("a\n", "b\n", "README.md")), "no-code", [], []],
  ])("of %s", (_, change, status, reached, missed) => {
    const overview = summed([campaignOf(change, [2, 4, 5, 7])], []);
    const changed = { reached: at(...reached), missed: at(...missed) };
    expect(overview.coverage.code).toEqual({ reached: 4, total: 8, unit: "branches", changed });
    expect(overview.change!.status).toBe(status);
  });

  test("adds up over the shards of one build, and no other", () => {
    const shards = [campaignOf(read(DIFF), [2, 7]), campaignOf(read(DIFF), [2, 3, 6])];
    const other = campaignOf(read(DIFF), [4, 5], {}, { ...MAP, fingerprint: "g" });
    expect(summed([other, ...shards], []).coverage.code).toMatchObject({ reached: 4, changed: { reached: at(8) } });
    expect(pointsOf(shards[0].code!)).toEqual([2, 7]);
  });

  test("is as plain as a finding in every report if it is nothing", async () => {
    const overview = summed([campaignOf(read(DIFF), [2])], []);
    expect(markdownOf(overview)).toMatch(/^## equifuzz: no new finding, but your change was never run\n/);
    expect(junitOf(overview)).toMatch(/<failure type="never-run"[^]*tiny\/rules\/pad\.py: 8/);
    expect(await htmlOf(overview)).toContain('<p class="alarm">Your change was never run');
    expect(junitOf(summed([campaignOf(read(DIFF), [3])], []))).toContain('failures="0"');
  });

  test("is told by names where lines can't be known", async () => {
    const change = read(diffOf("a\n", "b\n", "<b>/pad.cc"), { ...MAP, files: undefined });
    const overviewOf = (...names: string[]) =>
      summed([campaignOf(change, [], { aims: names.map((name) => ({ name })) })], []);
    expect(changeLines(overviewOf("Pad", "Logged", "Silent")).join("\n")).toMatch(
      /can't be known[^]*Pad: exercised in 3 cases[^]*Logged: never exercised[^]*Silent: aimed at/,
    );
    expect(changeLines(overviewOf("Logged"))[0]).toContain("Your change was never run");
    expect(changeLines(overviewOf())[0]).toContain("of another project, or out of reach");
    expect(await htmlOf(overviewOf())).not.toContain("<b>/pad.cc");
  });

  test("is written as LCOV", () => {
    const campaign = campaignOf(undefined, [2, 4, 7]);
    expect(() => lcovOf([campaign])).toThrow("no line numbers");
    saveCodeMap(campaign.path, MAP);
    expect(lcovOf([campaign]).split("\n").slice(2).join(" ")).toBe(
      "FN:1,<module> FN:7,check FNDA:1,<module> FNDA:1,check FNF:2 FNH:2 BRDA:7,0,0,0 BRDA:7,0,1,1 BRF:2 BRH:1 " +
        "DA:1,1 DA:3,1 DA:7,1 DA:8,0 DA:9,1 DA:10,1 DA:11,1 DA:12,0 LF:8 LH:6 end_of_record ",
    );
  });

  test("stays small for a large binary, and damage is noticed", () => {
    const code = startCode({ unit: "blocks", isCheap: false, size: 1_400_000, fingerprint: "f" });
    expect(addReached(code, [5, 1_399_999, 5])).toEqual([5, 1_399_999]);
    expect(code.bits.length).toBeLessThan(2000);
    expect(codeSchema.safeParse({ ...code, bits: code.bits.slice(0, 200) }).success).toBe(false);
  });
});
