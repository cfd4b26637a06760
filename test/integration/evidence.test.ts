// Exit code 0 is a claim, and needs evidence.
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { equifuzz, launch, PYTHON, readJson, scratch, start, until } from "../support/cli.js";
import { caseOf, node, saved, vector } from "../support/models.js";
import { plugIn } from "../support/plug-in.js";
import { CONFIRMED, findingIn } from "../support/stored.js";

const SMALL = ["--ops", "Neg,Abs", "--nodes", 2, "--size", "small", "--seed", 1, "--workers", 1, "--fail-on-findings"];
const DECLINE = 'throw Object.assign(new Error("not today"), { code: "UNSUPPORTED" })';
const fuzz = (backend: string, more: unknown[], env = {}, out = scratch()) =>
  equifuzz(["fuzz", "--backend", backend, ...SMALL, "--out", out, "--json", ...more], env);
const tooLittle = (reason: string) => ({ code: 4, stderr: expect.stringMatching(`too little was judged.*${reason}`) });
const negated = saved(caseOf([node("Neg", ["x"], "y")], { x: vector("float32", 1, 2) }));

test("a sound backend is green", async () => {
  const { code, last } = await fuzz(plugIn({}), ["--cases", 40]);
  expect([code, last.ran, last.unjudged]).toEqual([0, 40, undefined]);
});

test("a backend that declines everything has no figures, and a JUnit test in error", async () => {
  const junit = join(scratch(), "junit.xml");
  const run = await fuzz(plugIn({ onCompile: DECLINE }), ["--cases", 40, "--junit", junit]);
  expect(run).toMatchObject(tooLittle("none of the 40 cases ran"));
  expect([run.last.tight, run.last.coverage.ops.exercised, run.last.coverage.rewrites.exercised]).toEqual([0, {}, {}]);
  expect(readFileSync(junit, "utf8")).toMatch(/errors="1".*<error message="too little was judged/s);
});

test.each([11, 90])("one that declines everything from its %ith model on isn't green", async (first) => {
  const backend = plugIn({ preamble: "let models = 0", onCompile: `if (++models >= ${first}) ${DECLINE}` });
  expect(await fuzz(backend, ["--cases", 60])).toMatchObject(tooLittle("declined a model that it had run"));
});

test("an empty shard isn't green", async () =>
  expect(await fuzz(plugIn({}), ["--cases", 2, "--shard", "3/4"])).toMatchObject(tooLittle("no case")));

test("nor is a campaign that is stopped before its first case", async () => {
  const out = scratch();
  const backend = plugIn({
    preamble: 'import { existsSync } from "node:fs"',
    onCompile: `if (existsSync(${JSON.stringify(join(out, "campaign.json"))})) await new Promise((end) => setTimeout(end, 1e6))`,
  });
  const child = start(["fuzz", "--backend", backend, ...SMALL, "--timeout", "10m", "--out", out]);
  await until(() => existsSync(join(out, "campaign.json")));
  child.kill("SIGTERM");
  expect(await child.done).toMatchObject(tooLittle("no case"));
});

test("replay can't tell where the backend declines, or the failing configuration doesn't run", async () => {
  const declined = await equifuzz(["replay", CONFIRMED, "--backend", plugIn({ onCompile: DECLINE }), "--json"]);
  const unasked = await equifuzz(["replay", CONFIRMED, "--configs", "disabled", "--json"]);
  for (const run of [declined, unasked]) expect([run.code, run.last.status]).toEqual([4, "unknown"]);
  expect((await equifuzz(["replay", CONFIRMED, "--configs", "disabled", "--bisect"])).code).toBe(125);
});

test("a finding of a release that isn't installed is replayed on one that is", async () => {
  const path = findingIn(
    scratch(),
    { backend: "onnxslim@0.1.1" },
    "findings/confirmed/onnxslim-error-fusionconvtransposemul-14f606",
  );
  const { last } = await equifuzz(["replay", path, "--json"]);
  expect([last.status, last.backend]).toEqual(["failing", expect.stringMatching(/^onnxslim@0\.1\.9\d$/)]);
});

test("a process that dies of every 12th compilation is a finding, with the sequence that kills it", async () => {
  const backend = plugIn({
    preamble: "let models = 0",
    onCompile: 'if (++models === 12) process.kill(process.pid, "SIGSEGV")',
  });
  const { code, last } = await fuzz(backend, ["--cases", 15]);
  expect([code, last.findings]).toMatchObject([1, [{ verdict: "crash", flaky: false }]]);
  const [{ path }] = last.findings;
  expect(readJson(path, "finding.json").before).toHaveLength(11);
  expect((await equifuzz(["replay", path, "--json"])).last.status).toBe("failing");
});

test("the repro of such a death compiles the same models first", async () => {
  const home = scratch();
  const dying = `${readFileSync("examples/reference_backend.py", "utf8")}
import itertools, os
models = itertools.count(1)
def build(model):
    if next(models) == 6:
        os.abort()
    prepared = prepare(model)
    return lambda inputs: prepared.run(list(inputs.values()))
EQUIFUZZ = {"build": build, "probe": lambda model: None, "opsets": (18, 18), "dtypes": ["float32"]}
`;
  writeFileSync(join(home, "dying.py"), dying);
  const args = [
    "fuzz",
    "--backend",
    "py:dying",
    "--python",
    PYTHON,
    ...SMALL,
    "--cases",
    4,
    "--out",
    scratch(),
    "--json",
  ];
  const { path } = (await equifuzz(args, {}, home)).last.findings.find(({ id }: any) => id.includes("sequence"));
  expect((await launch(PYTHON, [join(path, "repro.py")], {}, home).done).code).toBe(1);
  writeFileSync(join(home, "dying.py"), dying.replace("== 6", "== 600"));
  expect((await launch(PYTHON, [join(path, "repro.py")], {}, home).done).code).toBe(0);
});

test("a hang keeps its deadline", async () => {
  const backend = plugIn({ onCompile: 'if (has("Neg")) await new Promise((end) => setTimeout(end, 2500))' });
  const out = scratch();
  const { path } = (
    await equifuzz(["minimize", negated, "--backend", backend, "--timeout", "1s", "--out", out, "--json"])
  ).last;
  expect((await equifuzz(["replay", path, "--json"])).last).toMatchObject({ verdict: "hang", status: "failing" });
  const later = scratch();
  await fuzz(backend, ["--cases", 1], {}, later);
  expect((await equifuzz(["report", later, "--since", out, "--json"])).last.gone).toEqual([]);
});

test("a wrong result that has become a crash fails in JUnit", async () => {
  const onRun = 'if (has("Sin")) process.env.WORSE ? process.kill(process.pid, "SIGSEGV") : (y.data[0] = 7)';
  const [backend, earlier, later] = [plugIn({ onRun }), scratch(), scratch()];
  const sine = saved(caseOf([node("Sin", ["x"], "y")], { x: vector("float32", 1) }));
  await equifuzz(["minimize", sine, "--backend", backend, "--out", earlier]);
  await fuzz(backend, ["--cases", 1], {}, later);
  await equifuzz(["report", later, "--since", earlier, "--junit", join(later, "junit.xml")], { WORSE: 1 });
  expect(readFileSync(join(later, "junit.xml"), "utf8")).toMatch(
    /<testsuites [^>]*failures="1".*another way \(crash\)/s,
  );
});

const MISBEHAVIOURS = {
  decline: DECLINE,
  die: 'process.kill(process.pid, "SIGSEGV")',
  hang: "await new Promise((end) => setTimeout(end, 1e6))",
  throw: 'throw new Error("broken")',
  // To the end of the type, so that no envelope holds it.
  lie: "lies = true",
};

/** It misbehaves from a compilation on, counted over the whole campaign or in each process, and notes that it has. */
const misbehaving = plugIn({
  declares: "shrinkCalls: 4",
  preamble: `import { appendFileSync, statSync } from "node:fs";
    const { HOW, FROM, EACH_PROCESS, LOG } = process.env; let own = 0`,
  onCompile: `let lies = false; appendFileSync(LOG, ".");
    if ((EACH_PROCESS === "true" ? ++own : statSync(LOG).size) >= Number(FROM)) {
      writeFileSync(LOG + ".met", "");
      ${Object.entries(MISBEHAVIOURS)
        .map(([how, code]) => `if (HOW === "${how}") ${code};`)
        .join("\n")} }`,
  onRun: "if (lies) for (const each of Object.values(outputs)) each.data.fill(12345)",
});

test("a misbehaviour that a campaign has met never ends in all is well", () =>
  fc.assert(
    fc.asyncProperty(
      fc.constantFrom(...Object.keys(MISBEHAVIOURS)),
      fc.integer({ min: 1, max: 24 }),
      fc.boolean(),
      async (HOW, FROM, EACH_PROCESS) => {
        const LOG = join(scratch(), "log");
        writeFileSync(LOG, "");
        const limits = ["--cases", 8, "--time", "3s", "--timeout", "1s"];
        const { code } = await fuzz(misbehaving, limits, { HOW, FROM, EACH_PROCESS, LOG });
        expect(existsSync(`${LOG}.met`) ? [1, 4] : [0]).toContain(code);
      },
    ),
    { seed: 1, numRuns: 10, endOnFailure: true },
  ));
