// Coverage of native code: SanitizerCoverage's counters, and breakpoints in stock binaries.
import { execFileSync } from "node:child_process";
import { cpSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { createPatch } from "diff";
import { describe, expect, test } from "vitest";
import { Backend, withBackend } from "../../src/executor/backend.js";
import { supportOf } from "../../src/executor/support.js";
import { generateCase } from "../../src/generators/case.js";
import { encodeModel } from "../../src/onnx/encode.js";
import { judge } from "../../src/oracles/judge.js";
import type { Job } from "../../src/oracles/runner.js";
import { equifuzz, PYTHON, scratch } from "../support/cli.js";
import { caseOf, node, vector } from "../support/models.js";
import { plugIn } from "../support/plug-in.js";

const SOURCES = resolve("test/support/native");
const CALLBACKS = resolve("native/callbacks.c");
const NODE_HEADERS = `-I${resolve(process.execPath, "../../include/node")}`;

function built(compiler: string, name: string, ...args: string[]) {
  const path = join(scratch(), name);
  execFileSync(compiler, ["-shared", "-fPIC", "-pthread", NODE_HEADERS, "-o", path, ...args]);
  return path;
}

function jobOf(op: string, covers: Job["covers"], config: string): Job {
  const { model, inputs } = caseOf([node(op, ["x"], "y")], { x: vector("float32", 1, -2) });
  return { model: encodeModel(model), inputs, config, runs: 1, covers };
}

/** Each configuration calls the addon's function of that name, and fails with what that gave. */
const hazardsIn = (library: string, named = "hazards") =>
  plugIn({
    declares: `libraries: [${JSON.stringify(named)}]`,
    preamble: `const addon = { exports: {} }; process.dlopen(addon, ${JSON.stringify(library)})`,
    onCompile: "if (addon.exports[config]) throw new Error(String(addon.exports[config]()))",
  });

const calling = async (backend: Backend, name: string, covers: Job["covers"] = true) =>
  (await backend.run([jobOf("Neg", covers, name)]))[0];

describe("a build with SanitizerCoverage", () => {
  const text = readFileSync(join(SOURCES, "tiny.c"), "utf8");
  const placeOf = (code: string) => `src/tiny.c:${text.split("\n").findIndex((line) => line.includes(code)) + 1}`;

  test("tells which lines of a change were reached", async () => {
    const [project, out] = [scratch(), scratch()];
    for (const folder of [".git", "src"]) mkdirSync(join(project, folder));
    cpSync(join(SOURCES, "tiny.c"), join(project, "src/tiny.c"));
    const before = text.replace("x[at] - y[at]", "y[at] - x[at]").replace("return -1", "return 0");
    writeFileSync(join(out, "change.diff"), createPatch("src/tiny.c", before, text));
    const flag = "-fsanitize-coverage=inline-8bit-counters,pc-table,no-prune";
    const library = built("clang", "libtiny.so", "-g", flag, join(project, "src/tiny.c"), CALLBACKS);
    const command = "fuzz --backend py:tiny_backend --ops Neg,Abs,Sub --nodes 3 --cases 60 --seed 1 --workers 1 --json";
    const paths = ["--python", PYTHON, "--changed", join(out, "change.diff"), "--out", join(out, "run")];
    const { last, code } = await equifuzz([...command.split(" "), ...paths], { TINY_LIBRARY: library }, SOURCES);
    expect([code, last.findings]).toEqual([0, []]);
    expect(last.coverage.code).toMatchObject({
      unit: "edges",
      changed: { reached: [placeOf("x[at] - y[at]")], missed: [placeOf("return -1")] },
    });
  });

  test.each([
    ["inline-8bit-counters,pc-table,no-prune", "-O2", ["step->x >= first + at"]],
    // No counter tells of a block that is pruned.
    ["inline-8bit-counters,pc-table", "-O0", []],
    ["inline-bool-flag,pc-table", "-O0", ["step->x >= first + at"]],
    ["trace-pc-guard,pc-table", "-O0", ["step->x >= first + at"]],
  ])("with %s at %s, gives each job its own lines", async (kind, level, guard) => {
    const flags = ["-g", level, `-fsanitize-coverage=${kind}`];
    process.env.TINY_LIBRARY = built("clang", "libtiny.so", ...flags, join(SOURCES, "tiny.c"), CALLBACKS);
    process.env.PYTHONPATH = SOURCES;
    await withBackend({ backend: "py:tiny_backend", python: PYTHON, coverage: true }, async (backend) => {
      const { points } = (await backend.code())!.files!.find(({ path }) => path.endsWith("tiny.c"))!;
      const outcomes = await backend.run(["Neg", "Abs", "Neg"].map((op) => jobOf(op, true, "default")));
      const ran = outcomes.map(({ reached }) => {
        const lines = points.flatMap(({ id, lines }) => (reached!.includes(id) ? lines : []));
        const own = lines.map((line) => text.split("\n")[line - 1]).join();
        return ["= -x[at]", "fabsf", "step->x >= first + at", "return -"].filter((code) => own.includes(code));
      });
      expect(ran).toEqual(["= -x[at]", "fabsf", "= -x[at]"].map((code) => [code, ...guard]));
    });
  });

  const flags = ["-g", "-fsanitize-coverage=inline-8bit-counters,pc-table", join(SOURCES, "hazards.c")];

  test("in Node, knows what loading ran, whatever has run since", async () => {
    const backend = hazardsIn(built("clang", "hazards.node", ...flags, CALLBACKS));
    await withBackend({ backend, coverage: true }, async (own) => {
      expect(own.codeOffer).toEqual({ unit: "edges", isCheap: true });
      await calling(own, "reads_table", false);
      const { files, atLoad } = (await own.code())!;
      const functionsAt = (ids: readonly number[] = []) =>
        new Set(files!.flatMap(({ points }) => points.filter(({ id }) => ids.includes(id)).map((at) => at.function)));
      expect(functionsAt(atLoad)).toContain("napi_register_module_v1");
      expect(functionsAt(atLoad)).not.toContain("call");
      const { reached } = await calling(own, "harmless");
      expect(functionsAt(reached)).toEqual(new Set(["call", "harmless"]));
      own.settle(reached!);
      expect((await calling(own, "harmless")).reached).toEqual([]);
      expect((await calling(own, "harmless", [reached![0]])).reached).toEqual([reached![0]]);
    });
  });

  test("says what to link when its callbacks are missing", async () => {
    process.env.TINY_LIBRARY = built("clang", "libtiny.so", flags[1], join(SOURCES, "tiny.c"));
    process.env.PYTHONPATH = SOURCES;
    await expect(Backend.open({ backend: "py:tiny_backend", python: PYTHON })).rejects.toThrow(CALLBACKS);
  });
});

describe("breakpoints", () => {
  const library = built("cc", "hazards.node", "-s", join(SOURCES, "hazards.c"));
  const request = { backend: hazardsIn(library), coverage: true };

  test("change no result and no file, and hide no crash", async () => {
    const bytes = readFileSync(library);
    const expected = {
      forks: "7",
      races: "8000",
      reads_table: String(0x5050c350),
      raises_trap: "killed by SIGTRAP",
      has_breakpoint: "killed by SIGTRAP",
      writes_null: "killed by SIGSEGV",
      writes_code: "killed by SIGSEGV",
    };
    for (const coverage of [false, true])
      await withBackend({ ...request, coverage }, async (backend) => {
        for (const [name, message] of Object.entries(expected))
          expect([name, await calling(backend, name, coverage)]).toMatchObject([name, { message }]);
      });
    expect(readFileSync(library).equals(bytes)).toBe(true);
  });

  test("leave other traps to the compiler's own handler", () =>
    withBackend(request, async (backend) => {
      await calling(backend, "sets_handler", false);
      expect(await calling(backend, "handles_trap")).toMatchObject({ message: "5" });
    }));

  test("report each block once, though threads meet it together", () =>
    withBackend(request, async (backend) => {
      for (let round = 0; round < 10; round++) {
        const { reached = [], ...outcome } = await calling(backend, "races");
        expect([outcome, new Set(reached).size]).toMatchObject([{ message: "8000" }, reached.length]);
        expect(reached.length).toBeGreaterThan(2000);
      }
    }));

  test("stay settled after a crash, and spring again for a job that names them", () =>
    withBackend(request, async (backend) => {
      const { reached = [] } = await calling(backend, "harmless");
      expect(reached.length).toBeGreaterThan(1);
      expect((await calling(backend, "harmless")).reached).toEqual(reached);
      backend.settle(reached);
      expect((await calling(backend, "writes_null")).kind).toBe("crash");
      for (const covers of [true, [reached[0]], [reached[0]], [reached[1]], true] as const)
        expect((await calling(backend, "harmless", covers)).reached).toEqual(covers === true ? [] : covers);
    }));

  test("need a library that is loaded", () =>
    withBackend({ ...request, backend: hazardsIn(library, "hazard") }, (backend) =>
      expect(backend.code()).rejects.toThrow("`libraries` names hazard, but importing the backend loads no such"),
    ));

  test.each([
    [["readelf", "objdump"], /needs a C compiler.*Install gcc/],
    [["readelf", "cc", "as", "ld"], /needs a disassembler.*Install binutils/],
  ])("with only %s, name the missing tool", async (tools, message) => {
    const PATH = scratch();
    for (const tool of tools) symlinkSync(join("/usr/bin", tool), join(PATH, tool));
    const args = ["fuzz", "--backend", request.backend, "--coverage", "--cases", 1, "--out", scratch()];
    const { code, stderr } = await equifuzz(args, { PATH, EQUIFUZZ_CACHE: scratch() });
    expect([code, stderr]).toEqual([2, expect.stringMatching(message)]);
  });

  test.each([
    ["binding", undefined],
    ["wheel", PYTHON],
  ])("change no verdict on ONNX Runtime's %s", (_, python) =>
    withBackend({ backend: "ort", python }, (plain) =>
      withBackend({ backend: "ort", python, coverage: true }, async (covered) => {
        expect(await covered.code()).toMatchObject({ unit: "blocks", isCheap: false, files: undefined });
        const [space, seen] = [{ nodes: 10, support: await supportOf(plain) }, new Set<number>()];
        for (let index = 0; index < 40; index++) {
          const { graph: model, inputs } = generateCase("coverage", index, space).recipe;
          const { verdict, reached = [] } = await judge({ model, inputs }, covered, { covers: true });
          expect([index, verdict]).toEqual([index, (await judge({ model, inputs }, plain)).verdict]);
          expect(reached.filter((point) => seen.has(point))).toEqual([]);
          covered.settle(reached);
          for (const point of reached) seen.add(point);
        }
        expect(seen.size).toBeGreaterThan(30_000);
      }),
    ),
  );
});
