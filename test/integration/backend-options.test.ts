import { expect, test } from "vitest";
import { withBackend } from "../../src/executor/backend.js";
import { drawnOptions, drawsOf, profileOf } from "../../src/executor/options.js";
import { judge } from "../../src/oracles/judge.js";
import { equifuzz, readJson, scratch } from "../support/cli.js";
import { caseOf, node, vector } from "../support/models.js";
import { plugIn } from "../support/plug-in.js";

const declares = `configOptions: { O0: { level: 0 } },
  options: { level: { default: 3, drawn: 1, values: [0, 1, 3] }, tiled: { default: false, drawn: 0.3 }, cpu: { default: "host" } }`;
const backend = plugIn({ declares, onRun: 'if (options.tiled && config === "O3" && has("Sin")) y.data.fill(9)' });

test("--set goes over a configuration's options, except those of the least optimized", () =>
  withBackend({ backend, set: { level: "1", tiled: "ON" } }, async (opened) =>
    expect(["O0", "O3"].map((config) => opened.optionsOf(config))).toEqual([
      { level: 0, tiled: true, cpu: "host" },
      { level: 1, tiled: true, cpu: "host" },
    ]),
  ));

test.each([
  [{ tield: "1" }, "Did you mean tiled?"],
  [{ level: "2" }, 'it takes 0, 1, 3, not "2"'],
  [{ "arithmetic.accumulator": "int8" }, "must be a float type"],
])("--set %o is refused", (set, complaint) =>
  expect(withBackend({ backend, set }, async () => {})).rejects.toThrow(complaint),
);

test("--set changes the profile of the arithmetic", () =>
  expect(
    profileOf(
      { "arithmetic.accumulator": "none", "arithmetic.narrowed.float64": "float32" },
      { accumulator: "float32" },
    ),
  ).toEqual({
    narrowed: { float64: "float32" },
  }));

test("an option is drawn at its rate, unless the user or an optimizing configuration has set it", () =>
  withBackend({ backend }, async ({ greeting: own }) => {
    // The least optimized configuration keeps its own level, so the others may draw theirs.
    expect(drawsOf(own, {}).map(({ key }) => key)).toContain("level");
    const greeting = { ...own, configOptions: { ...own.configOptions, [own.configs[1]]: { level: 3 } } };
    const drawn = Array.from({ length: 500 }, (_, index) => drawnOptions(drawsOf(greeting, {}), "s", index));
    expect(new Set(drawn.map((options) => JSON.stringify(options)))).toEqual(new Set(["{}", '{"tiled":true}']));
    expect(drawn.filter(({ tiled }) => tiled).length / 500).toBeCloseTo(0.3, 1);
    expect(drawsOf(greeting, { tiled: false })).toEqual([]);
  }));

test("a fault that needs a drawn option is found, and replays with it", async () => {
  const shape = ["--ops", "Sin", "--dtypes", "float32", "--nodes", 1, "--cases", 8, "--seed", 1, "--workers", 1];
  const out = scratch();
  const [{ path }] = (await equifuzz(["fuzz", "--backend", backend, ...shape, "--out", out, "--json"])).last.findings;
  const { set, index } = readJson(path, "finding.json");
  const replays = [[path], [`1:${index}`, "--out", out], [path, "--set", "tiled=false"]];
  const codes = await Promise.all(replays.map(async (args) => (await equifuzz(["replay", ...args])).code));
  expect([set, codes]).toEqual([{ tiled: true }, [1, 1, 4]]);
});

test("a backend is never handed, or asked for, a type that it hasn't declared", () =>
  withBackend({ backend: plugIn({ onCompile: "process.exit(1)" }) }, async (opened) => {
    const fed = caseOf([node("Cast", ["x"], "y", { to: 1 })], { x: vector("bfloat16", 1) });
    const asked = caseOf([node("Cast", ["x"], "y", { to: 16 })], { x: vector("float32", 1) });
    expect([(await judge(fed, opened)).verdict, (await judge(asked, opened)).verdict]).toEqual([
      "unsupported",
      "unsupported",
    ]);
  }));

test("a module that declares nonsense gets a clear refusal", () =>
  expect(
    withBackend({ backend: plugIn({ declares: "configOptions: { O0: { level: 0 } }" }) }, async () => {}),
  ).rejects.toThrow("can't be loaded: it uses the option level"));
