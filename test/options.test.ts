import { writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { readConfig } from "../src/cli/config.js";
import { readOption } from "../src/cli/options.js";
import { equifuzz, scratch } from "./support/cli.js";

function config(content: string | Uint8Array) {
  const path = join(scratch(), "equifuzz.json");
  writeFileSync(path, content);
  return path;
}

test("names match in any case, and types have aliases", () => {
  expect([
    readOption("ops", "tan, MATMUL"),
    readOption("dtypes", "F16,fp16,half,i64,double"),
    readOption("time", "1h30m"),
  ]).toEqual([["MatMul", "Tan"], ["float16", "float64", "int64"], 5400]);
});

test("a file is read as people save it", () => {
  const text =
    '\ufeff{\r\n  // nightly\r\n  "ops": ["add"], "fail-on-findings": true,\r\n  /* here */\r\n  # as release 1 took it\r\n  "cases": 5, "out": "found",\r\n}\r\n';
  for (const path of [config(text), config(Buffer.from(text, "utf16le"))]) {
    expect(readConfig(path)).toEqual({
      ops: ["Add"],
      failOnFindings: true,
      cases: 5,
      out: join(dirname(path), "found"),
    });
  }
});

test("a file may exclude nothing", () =>
  expect(readConfig(config('{"exclude": [], "focus": "Gemm, Pad"}'))).toEqual({ focus: ["Gemm", "Pad"] }));

test("a file's mistakes get the flags' messages", () => {
  const message = '--ops: "Sofmax" is not an operator that equifuzz generates. Did you mean Softmax?';
  expect(() => readOption("ops", "Sofmax")).toThrow(message);
  expect(() => readConfig(config('{"ops": "Sofmax"}'))).toThrow(message);
  expect(() => readConfig(config('{"worker": 2}'))).toThrow("Did you mean workers?");
  expect(() => readConfig(config('{\n"cases" 2}'))).toThrow("line 2");
  expect(() => readConfig(config('{"no-shrink": true,\n"noShrink": false}'))).toThrow('line 2 gives "noShrink" again');
  expect(() => readConfig(config('{"set": {"a": 1, "a": 2}}'))).toThrow('gives "a" again');
  expect(() => readConfig(config("\n"))).toThrow("the file is empty");
});

test("flags win over the file", async () => {
  const { last } = await equifuzz([
    "generate",
    "--config",
    config('{"seed": "file", "cases": 1, "out": "cases"}'),
    "--seed",
    "flag",
    "--json",
  ]);
  expect(last).toMatchObject({ seed: "flag", cases: 1 });
});

test.each([
  ["fuzz --cases many", "--cases"],
  ["fuzz --worker 2", "--workers"],
  ["fuzz --shard 3/2", "--shard"],
  ["fuzz --configs O9", "disabled, all"],
  ["fuzz --backend tvm@9.9", "equifuzz backends install tvm@9.9"],
  ["fuzz --backend nothing.mjs", "nothing.mjs"],
  ["worker --queue redis://me:secret@127.0.0.1:1", "127.0.0.1:1"],
  ["replay nowhere", "nowhere"],
])("%s gets one line and exit code 2", async (line, part) => {
  const { code, stderr } = await equifuzz(line.split(" "), {}, scratch());
  expect([code, stderr.trim().split("\n").length, stderr.includes("secret")]).toEqual([2, 1, false]);
  expect(stderr).toContain(part);
});
