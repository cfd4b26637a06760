// Different bugs must get different findings, and a small case must have the bug that the large one had.
import { expect, test } from "vitest";
import { countsOf, Ledger } from "../src/campaign/ledger.js";
import { readState } from "../src/campaign/state.js";
import { type Backend, withBackend } from "../src/executor/backend.js";
import { lastWordsIn } from "../src/executor/host/last-words.js";
import { framesIn } from "../src/executor/host/stack.js";
import { bucketOf } from "../src/findings/bucket.js";
import { causeOf } from "../src/findings/cause.js";
import { idOf } from "../src/findings/id.js";
import { Investigation } from "../src/findings/investigation.js";
import { KnownList } from "../src/findings/known.js";
import { sameBugAs } from "../src/findings/same-bug.js";
import { diagnose } from "../src/findings/triage.js";
import type { Case, Node } from "../src/graph/graph.js";
import { judge } from "../src/oracles/judge.js";
import { candidatesOf, REDUCERS, shrink, specimenOf } from "../src/oracles/shrink/shrink.js";
import { type DType } from "../src/tensor/dtype.js";
import { elementsOf, filledTensor, tensorOf } from "../src/tensor/tensor.js";
import { scratch } from "./support/cli.js";
import { caseOf, node, vector } from "./support/models.js";
import { plugIn } from "./support/plug-in.js";

const x = vector("float32", 1, 2);
const chainOf = (...ops: string[]) =>
  caseOf(
    ops.map((op, at) => node(op, [at ? `t${at - 1}` : "x"], `t${at}`)),
    { x },
  );

/** As a campaign does it. */
async function triaged(subject: Case, backend: Backend, options = {}) {
  const judgement = await judge(subject, backend, { options });
  const recipe = { graph: subject.model, inputs: subject.inputs, steps: [] };
  return diagnose({ subject, recipe, judgement, options }, backend, { calls: 100, isReported: () => true });
}

const on = <T>(parts: Parameters<typeof plugIn>[0], use: (backend: Backend) => Promise<T>) =>
  withBackend({ backend: plugIn(parts) }, use);

test.each([
  [
    "Python's",
    '  File "/a/b/ops.py", line 7, in lower\n    raise X\n  File "x/function.pxi", line 1, in call\n  File "/p/op.cc", line 2, in tvm::Expr ns::pow<int>(tvm::Expr)\n  File "/a/equifuzz_host/plugin.py", line 9 in call',
    ["ops.py:lower", "ns::pow"],
  ],
  [
    "LLVM's",
    " #0 0x7f1 llvm::sys::PrintStackTrace(int) S.cpp:0:0\n #1 0x7f2 (/lib/libc.so.6+0x3)\n #2 0x7f3 abort ./abort.c:81:7\n #3 0x7f4 (anonymous namespace)::View::size(llvm::Vector<long, 6u>) D.cpp:0:0",
    ["View::size"],
  ],
  [
    "Node's",
    " 1: 0xd3a3c0  [node]\n 2: 0xf5 v8::internal::Call(int) [node]\n1: fuse (file:///b.mjs:1:25)\n2: run (node:internal/vm:2:1)",
    ["fuse"],
  ],
])("%s stack gives its own functions", (_, stack, frames) => expect(framesIn(stack)).toEqual(frames));

test("a process's last words are those before its stack, unless it was struck down", () => {
  const log = 'loading\npads overlap\nFatal Python error: Aborted\n\n  File "a.py", line 1 in f\n';
  expect([lastWordsIn(log, true), lastWordsIn(log, false), lastWordsIn("free(): invalid pointer\n", true)]).toEqual([
    "pads overlap",
    "",
    "corrupted heap",
  ]);
});

test("aborts are told apart by their stacks, their last words and the node that they die of", async () => {
  const preamble = "function tile() { process.abort(); } function pack() { process.abort(); }";
  const onCompile = `if (has("Sin")) tile(); if (has("Cos")) pack();
    if (has("Exp")) writeSync(2, "no room left\\n");
    if (has("Exp") || has("Abs") || has("Erf")) process.kill(process.pid, "SIGABRT")`;
  await on({ preamble, onCompile }, async (backend) => {
    const buckets = [];
    for (const subject of ["Sin", "Cos", "Exp", "Abs", "Erf"].map((op) => chainOf(op, "Neg")))
      buckets.push(await bucketOf(subject, await judge(subject, backend, { configs: ["O0"] }), backend));
    expect(buckets.map((bucket) => bucket.replace("crash O0 killed by SIGABRT", ""))).toEqual([
      " tile compile at Sin",
      " pack compile at Cos",
      ": no room left at Exp",
      " at Abs",
      " at Erf",
    ]);
  });
});

test("two errors behind one pass, or in the same words from two places, are two causes", async () => {
  const declares = 'switches: ["fuse"], narrowSwitches: ["fuse"]';
  const preamble = 'function a(words) { throw new Error(words); } function b() { throw new Error("bad layout"); }';
  const onCompile = `if (config === "O3" && !disable.includes("fuse")) {
    if (has("Sin")) a("bad layout"); if (has("Cos")) a("lost value"); if (has("Exp")) b(); }`;
  await on({ declares, preamble, onCompile }, async (backend) => {
    const found = [];
    for (const op of ["Sin", "Cos", "Exp"]) found.push((await triaged(chainOf(op), backend)).facts);
    expect([new Set(found.map(({ id }) => id)).size, new Set(found.map(({ formerId }) => formerId)).size]).toEqual([
      3, 1,
    ]);
    expect(found[2].cause).toMatchObject({ pass: "fuse", message: "bad layout", frames: ["b", "Object.compile"] });
  });
});

const SCALARS_ARE_WRONG = 'if (has("Tanh") && y.shape.length === 0) y.data[0] = 7';
const THROWS = 'if (has("Tanh", "Sin")) throw new Error("can\'t fuse")';

test.each([`switches: ["Sin", "Cos"]`, ""])(
  "errors of two passes in one wording get a bucket each (%s)",
  async (declares) => {
    const onCompile = `if (config === "O3" && ["Sin", "Cos"].some((op) => has(op) && !disable.includes(op))) throw new Error("a dangling input")`;
    await on({ declares, onCompile }, async (backend) => {
      const buckets = [];
      for (const subject of [chainOf("Sin", "Abs"), chainOf("Cos", "Abs"), chainOf("Neg", "Sin", "Exp")])
        buckets.push(await bucketOf(subject, await judge(subject, backend), backend));
      expect(buckets.map((bucket) => bucket === buckets[0])).toEqual([true, false, true]);
    });
  },
);

test("a failure isn't put down to a fault that only shrinking brought in, nor shrunk into it", async () => {
  const { facts, subject, isEarlierFault } = await on({ onCompile: THROWS, onRun: SCALARS_ARE_WRONG }, (backend) =>
    triaged(chainOf("Neg", "Tanh", "Sin"), backend),
  );
  expect([facts.verdict, facts.ops, isEarlierFault]).toEqual(["error", ["Sin", "Tanh"], false]);
  expect(subject.model.inputs[0].shape).toEqual([1]);
});

test("a failure is put down to an earlier fault that its own case has", async () => {
  const { facts, isEarlierFault } = await on(
    { onCompile: THROWS, onRun: 'if (has("Tanh")) y.data[0] = 7' },
    (backend) => triaged(chainOf("Neg", "Tanh", "Sin"), backend),
  );
  expect([facts.verdict, facts.ops, isEarlierFault]).toEqual(["wrong-result", ["Tanh"], true]);
});

test("an optimizer's fault is kept apart from a fault in the same operator's kernel", async () => {
  const factsOf = async (onRun: string) => (await on({ onRun }, (backend) => triaged(chainOf("Sin"), backend))).facts;
  const [kernel, optimizer] = [await factsOf("y.data[0] += 1"), await factsOf('if (config === "O3") y.data[0] += 1')];
  expect(optimizer.id).not.toBe(kernel.id);
  expect(optimizer.formerId).toBe(kernel.id);
});

test("shrinking brings in no edge that the case didn't have", async () => {
  const subject = caseOf([node("Softmax", ["x"], "y")], { x: tensorOf("float32", [2, 3], [0.25, 1.5, 2.75, 4, 5, 6]) });
  const { subject: small } = await on({ onRun: "y.data[0] += 1" }, (backend) => triaged(subject, backend));
  expect(elementsOf(small.inputs.get("x0")!)).toEqual([1, 2]);
});

test("a candidate that fails on a NaN isn't taken for the bug of a finite case", async () => {
  const sine = (value: number) => caseOf([node("Sin", ["x"], "y")], { x: vector("float32", value) });
  await on({ onRun: "y.data[0] = 7" }, async (backend) => {
    const subject = sine(2);
    const [fault] = (await judge(subject, backend)).faults;
    const { faultOf } = await sameBugAs(
      new Investigation(backend, { subject, fault, options: {}, byTolerance: false }),
    );
    expect([await faultOf(sine(NaN)), (await faultOf(sine(1)))?.verdict]).toEqual([undefined, "wrong-result"]);
  });
});

test("the options that don't matter are dropped, and the rest are part of the cause and the blame", async () => {
  const declares = "options: { tiled: { default: false }, unroll: { default: 1 } }";
  const { facts } = await on({ declares, onRun: "if (options.tiled) y.data[0] += 1" }, (backend) =>
    triaged(chainOf("Sin"), backend, { tiled: true, unroll: 4 }),
  );
  expect([facts.cause?.options, facts.blame.options]).toEqual([["tiled=true"], { tiled: true }]);
  expect(facts.blame.text).toContain("It needs tiled=true.");
});

test("what an option makes exact is lossy by design, and a real bug beside it isn't", async () => {
  const declares = 'options: { exact: { default: false } }, lossy: [{ cure: { exact: true }, text: "It guesses." }]';
  const onRun = 'if (config === "O3" && (has("Cos") || !options.exact)) y.data[0] += 1';
  await on({ declares, onRun }, async (backend) => {
    const [lossy, real] = [await triaged(chainOf("Sin"), backend), await triaged(chainOf("Cos", "Sin"), backend)];
    expect(lossy.facts.blame.text).toMatch(/^This is lossy by design. It guesses. --set exact=true cures it/);
    expect([real.facts.ops, real.facts.blame.byDesign]).toEqual([["Cos"], undefined]);
  });
});

test("what two options make inexact at once is lossy by design too", async () => {
  const declares = `options: { quick: { default: false }, rough: { default: false } },
    lossy: ["quick", "rough"].map((key) => ({ cure: { [key]: false }, text: "It guesses." }))`;
  const onRun = 'if (config === "O3" && (options.quick || options.rough)) y.data[0] += 1';
  await on({ declares, onRun }, async (backend) => {
    const { facts } = await triaged(chainOf("Sin", "Cos"), backend, { quick: true, rough: true });
    expect([facts.nodes, facts.blame.byDesign]).toEqual([1, { rough: false }]);
  });
});

test("a bucket goes on shrinking later hits, and an earlier fault takes only its own", () => {
  const state = { ...readState("corpus/formats/1"), buckets: [], pending: [], findings: [] };
  const ledger = new Ledger(scratch(), state, new KnownList());
  const hits = Array.from({ length: 70 }, (_, index) => ledger.admit({ index, bucket: "crash", judgedBy: "envelope" }));
  expect(hits.flatMap((pending) => pending?.ordinal ?? [])).toEqual([1, 4, 16, 64]);
  const owners = [
    { from: 1, id: "earlier", alone: true },
    { from: 4, id: "first" },
    { from: 16, id: "second" },
  ];
  const counts = countsOf({ ...state, buckets: [{ key: "crash", count: 20, owners }] });
  expect(Object.fromEntries(counts)).toEqual({ earlier: 1, first: 14, second: 5 });
});

test("a finding is owed to the rewrites until a base graph shows it", () => {
  const stored = readState("corpus/formats/1");
  const [entry] = stored.findings;
  const ledger = new Ledger(scratch(), { ...stored, buckets: [], pending: [], findings: [entry] }, new KnownList());
  const hitIn = (side: "model" | "equivalent") =>
    ledger.admit({
      index: 0,
      bucket: "crash",
      judgedBy: "envelope",
      fault: { side, config: "all", verdict: "crash", message: "" },
    });
  ledger.record(hitIn("equivalent")!, entry);
  hitIn("equivalent");
  expect(ledger.listed()).toMatchObject([{ count: 2, onlyRewritten: true }]);
  hitIn("model");
  expect(ledger.listed()).toMatchObject([{ count: 3, onlyRewritten: undefined }]);
});

test("a candidate that hangs gets a few seconds, and not the backend's whole deadline", async () => {
  const onCompile = `if (has("Abs")) throw new Error("no Abs")`;
  await withBackend({ backend: plugIn({ declares: "timeoutSeconds: 600", onCompile }) }, async (backend) => {
    const subject = chainOf("Neg", "Abs");
    const [fault] = (await judge(subject, backend)).faults;
    const investigation = new Investigation(backend, { subject, fault, options: {}, byTolerance: false });
    expect(investigation.brief).toBeUndefined();
    await investigation.flakiness(subject);
    expect(investigation.about(investigation.suspect).brief).toBeLessThan(60);
  });
});

const onOrt = async (subject: Case, options = {}) =>
  (await withBackend({ backend: "ort" }, (backend) => triaged(subject, backend, options))).facts;
const ones = (dtype: DType, ...shape: number[]) => filledTensor(dtype, shape, 1);

test("whichever node trips over a wrongly inferred shape, the finding is that of the shape", async () => {
  const attention = { ...node("Attention", ["q", "k", "k"], "a"), outputs: ["a", "", "", "scores"] };
  const findingBefore = (last: Node) =>
    onOrt(
      caseOf(
        [node("Unsqueeze", ["x", "axes"], "q"), attention, last],
        { x: ones("float32", 1, 1, 1), axes: vector("int64", 0), k: ones("float32", 1, 1, 1, 1) },
        {},
        24,
      ),
    );
  const softmax = await findingBefore(node("Softmax", ["scores"], "y"));
  const flatten = await findingBefore(node("Flatten", ["scores"], "y", { axis: 2 }));
  expect([softmax.verdict, softmax.ops]).toEqual(["wrong-type", ["Attention", "Shape", "Unsqueeze"]]);
  expect(flatten.id).toBe(softmax.id);
});

test("the pass that an option adds is blamed, whichever product then lacks a kernel", async () => {
  const [scale, zero] = [ones("float32"), filledTensor("int8", [], 0)];
  const findingOf = (own: Node, shape: number[]) =>
    onOrt(caseOf([own], { x: ones("int8", ...shape) }, { w: filledTensor("int8", shape, 111), scale, zero }), {
      "session.x64quantprecision": 1,
    });
  const operands = ["x", "scale", "zero", "w", "scale", "zero", "scale", "zero"];
  const product = await findingOf(node("QLinearMatMul", operands, "y"), [1, 1]);
  const convolution = await findingOf(node("QLinearConv", operands, "y"), [1, 1, 1]);
  expect(product.blame.passes).toEqual(["Avx2WeightS8ToU8Transformer"]);
  expect(convolution.id).toBe(product.id);
});

test("a telling message is one cause, whichever pass led to it", () =>
  withBackend({ backend: "ort" }, async ({ greeting }) => {
    const causeBy = (gist: string, pass?: string) =>
      causeOf({ subject: chainOf("Neg"), symptom: { verdict: "error", config: "saved", gist }, pass }, greeting);
    const told = "Cannot parse data from external tensors";
    expect(causeBy(`Load model failed: ${told}.`, "MatMulAddFusion")).toEqual(causeBy(told));
    expect(causeBy("Load model failed.", "MatMulAddFusion")).not.toEqual(causeBy("Load model failed."));
  }));

test("a report shows the values of the run that was wrong, also if that is the second", async () => {
  const { facts } = await on({ onCompile: "let runs = 0", onRun: "if (runs++ > 0) y.data[0] += 1" }, (backend) =>
    triaged(chainOf("Neg"), backend),
  );
  expect(facts.values?.map(({ inside }) => inside)).toEqual([false]);
});

test("an option that only hides that an operand is constant is no part of the cause", async () => {
  const nodes = [node("Reshape", ["sides", "flat"], "shape"), node("Reshape", ["x", "shape"], "y")];
  const [data, sides, flat] = [ones("float32", 2, 2), vector("int64", 2, 2), vector("int64", -1)];
  const fed = await onOrt(caseOf(nodes, { x: data, sides }, { flat }));
  const hidden = await onOrt(caseOf(nodes, { x: data }, { sides, flat }), { overridable_initializers: true });
  expect([hidden.id, hidden.blame.options]).toEqual([fed.id, undefined]);
});

test("a crash in an earlier data set is the finding of that set alone", async () => {
  const softmax = node("com.microsoft.QLinearSoftmax", ["x", "scale", "", "scale", "zero"], "y", { opset: 13 });
  const { model, inputs } = caseOf([softmax], { x: ones("uint8", 1) }, { scale: ones("float32"), zero: ones("uint8") });
  const [port, result] = [model.inputs[0], model.outputs[0]].map((own) => ({ ...own, shape: ["n"] }));
  const earlier = [new Map([["x", ones("uint8", 0)]])];
  const { verdict, cause } = await onOrt({ model: { ...model, inputs: [port], outputs: [result] }, inputs, earlier });
  expect([verdict, cause?.history, cause?.traits]).toEqual(["crash", undefined, ["empty"]]);
});

test("a fusion that mistreats an empty tensor is one error, whatever it then says", () =>
  withBackend({ backend: "ort" }, async ({ greeting }) => {
    const idBy = (gist: string, size: number) => {
      const subject = caseOf([node("Neg", ["x"], "y")], { x: ones("float32", size) });
      const symptom = { verdict: "error", config: "all", gist } as const;
      return idOf("error", causeOf({ subject, symptom, pass: "MatMulAddFusion" }, greeting));
    };
    expect(idBy("Invalid position", 0)).toBe(idBy("It cannot be reshaped", 0));
    expect(idBy("Invalid position", 1)).not.toBe(idBy("It cannot be reshaped", 1));
  }));

test("a lossy option is named, though another option that should make things exact brings a bug", async () => {
  const declares = `options: { rough: { default: false }, fine: { default: false } },
    lossy: [{ cure: { fine: true }, text: "Fine." }, { cure: { rough: false }, text: "Rough." }]`;
  const { cause } = await on(
    { declares, onRun: "if (options.rough || options.fine) y.data[0] += 1" },
    async (backend) => {
      return (await triaged(chainOf("Neg"), backend, { rough: true })).facts;
    },
  );
  expect(cause?.label).toEqual(["lossy", "rough"]);
});

test("a flaky failure that filled memory hides is shrunk all the same", async () => {
  const onRun = `if (has("Abs") && !process.env.MALLOC_PERTURB_ && builds % 4 > 0) y.data[0] += 1`;
  const { facts } = await on({ preamble: "let builds = 0", onCompile: "builds++", onRun }, (backend) =>
    triaged(chainOf("Neg", "Abs", "Neg"), backend),
  );
  expect([facts.shrunk, facts.ops]).toEqual([true, ["Abs"]]);
});

test("a long side is cut together with the size of its blocks", async () => {
  const nodes = [
    node("Transpose", ["x"], "t", { perm: [1, 0] }),
    node("QuantizeLinear", ["t", "scale"], "q", { axis: 0, block_size: 795 }),
    node("Transpose", ["q"], "y"),
  ];
  const subject = caseOf(nodes, { x: ones("float32", 1, 1591), scale: ones("float32", 3, 1) }, {}, 22);
  const small = await withBackend({ backend: "ort" }, (backend) => triaged(subject, backend));
  expect(Math.max(...[...small.subject.inputs.values()].map(({ data }) => data.length))).toBeLessThanOrEqual(4);
});

test("a shape that is inferred wrongly is one finding, whatever hid the operand's shape and whatever follows", async () => {
  const findingOf = (hiding: Node, fed: Case["inputs"], ...after: Node[]) => {
    const attention = node("Attention", ["q", "q", "v"], "a", { q_num_heads: 1, kv_num_heads: 1 });
    const nodes = [hiding, attention, ...after, node("Shape", [after.at(-1)?.outputs[0] ?? "a"], "y")];
    return caseOf(nodes, { q: ones("float32", 1, 1, 1), ...Object.fromEntries(fed) }, {}, 25);
  };
  const sides = vector("int64", 1, 1, 4);
  const cases = [
    findingOf(
      node("Reshape", ["x", "sides"], "v"),
      new Map([
        ["x", ones("float32", 4)],
        ["sides", sides],
      ]),
    ),
    findingOf(
      node("Expand", ["x", "sides"], "v"),
      new Map([
        ["x", ones("float32")],
        ["sides", sides],
      ]),
      node("Neg", ["a"], "n"),
    ),
  ];
  const causes = await withBackend({ backend: "ort" }, async ({ greeting }) =>
    cases.map((subject) =>
      causeOf(
        { subject, symptom: { verdict: "wrong-result", config: "all", gist: "" }, optimizedOnly: true },
        greeting,
      ),
    ),
  );
  expect(causes[0].ops).toEqual(["Attention"]);
  expect(causes[1]).toEqual(causes[0]);
});

test("a branch that is inlined stays in its local function", () => {
  const branch = (op: string) => ({ ...caseOf([node(op, ["x"], op)], { x }).model, inputs: [] });
  const within = [{ name: "F" }];
  const choice = { ...node("If", ["flag"], "y", { then_branch: branch("Neg"), else_branch: branch("Abs") }), within };
  const { model, inputs } = caseOf([choice], { flag: vector("bool", 1), x });
  const inlined = [...candidatesOf(specimenOf({ graph: model, inputs, steps: [] })!, REDUCERS.inlineBranches)];
  expect(inlined.map(({ graph }) => graph.nodes.map((own) => [own.op, own.within]))).toEqual([
    [["Neg", within]],
    [["Abs", within]],
  ]);
});

test("what trips over the wrong shape of a long fused pattern is put down to that fusion", async () => {
  const nodes = [
    node("Pow", ["x", "two"], "squares"),
    node("ReduceMean", ["squares"], "mean", { axes: [1] }),
    node("Add", ["mean", "epsilon"], "sum"),
    node("Sqrt", ["sum"], "root"),
    node("Div", ["x", "root"], "normal"),
    node("Mul", ["normal", "scale"], "scaled"),
    node("ReduceMax", ["scaled"], "y", { axes: [2] }),
  ];
  const constants = {
    two: tensorOf("float32", [], [2]),
    epsilon: ones("float32", 1, 1, 1),
    scale: vector("float32", 3),
  };
  const { verdict, nodes: count } = await onOrt(caseOf(nodes, { x: ones("float32", 1, 1) }, constants, 17));
  expect([verdict, count]).toEqual(["wrong-type", 6]);
});

test("a wrong item of a sequence is blamed on the node that made the sequence too", async () => {
  const nodes = [
    node("SplitToSequence", ["x", "one"], "parts", { keepdims: 0 }),
    node("SequenceAt", ["parts", "zero"], "y"),
  ];
  const constants = { one: tensorOf("int64", [], [1]), zero: tensorOf("int64", [], [0]) };
  const { cause, blame } = await onOrt(caseOf(nodes, { x: ones("float32", 1) }, constants));
  expect(cause?.ops).toEqual(["SplitToSequence"]);
  expect(blame.text).toContain("or SplitToSequence");
});

test("behind a narrow pass, the words of one kind of damage are one cause", async () => {
  const declares =
    'switches: ["fuse", "fold"], narrowSwitches: ["fuse"], damages: { mistyped: "mixed types|no kernel" }';
  const onCompile = `if (config === "O3" && !disable.includes("fuse")) {
    const words = has("Sin") ? "mixed types" : has("Cos") ? "no kernel here" : has("Exp") && "lost value";
    if (words) throw new Error(words); }`;
  await on({ declares, onCompile }, async (backend) => {
    const found = [];
    for (const ops of [["Sin"], ["Cos"], ["Exp"]]) found.push((await triaged(chainOf(...ops), backend)).facts);
    expect(found.map(({ id }) => id === found[0].id)).toEqual([true, true, false]);
    expect(found[1].cause).toMatchObject({ pass: "fuse", damage: "mistyped", message: "no kernel here" });
    const symptom = { verdict: "error", config: "O3", gist: "mixed types" } as const;
    expect(causeOf({ subject: chainOf("Sin"), symptom, pass: "fold" }, backend.greeting).damage).toBeUndefined();
  });
});

test("a node that only has to compute an operand, or to read a result, is no part of a cause", async () => {
  const onCompile = `const ops = decodeModel(bytes).nodes.map(({ op }) => op);
    if (config === "O3" && ops.some((op) => has(op, "Softmax")) && ops.some((op) => has("Softmax", op))) throw new Error("lost")`;
  await on({ onCompile }, async (backend) => {
    for (const [first, last] of [
      ["ReduceMax", "Shape"],
      ["Transpose", "ArgMax"],
    ]) {
      const { facts } = await triaged(chainOf(first, "Softmax", last), backend);
      expect(facts.ops).toEqual(["Neg", "Softmax"]);
    }
  });
});

test("a fault in the making of a sequence is one cause, whatever reads the sequence", () => {
  const [length, position] = [tensorOf("int64", [], [1n]), tensorOf("int64", [], [0n])];
  const idWith = (reader: Node, attrs: Node["attrs"]) => {
    const subject = caseOf([node("SplitToSequence", ["x", "length"], "s", attrs), reader], { x, length, position });
    const symptom = { verdict: "wrong-type", config: "O0", gist: "" } as const;
    const declared = { name: "", narrowSwitches: [], aliases: {}, tellingMessages: [], damages: {} };
    return idOf("wrong-type", causeOf({ subject, symptom }, declared));
  };
  const readers = [node("SequenceAt", ["s", "position"], "y"), node("ConcatFromSequence", ["s"], "y", { axis: 0 })];
  expect(new Set(readers.map((reader) => idWith(reader, { keepdims: 0 }))).size).toBe(1);
  expect(new Set(readers.map((reader) => idWith(reader, {}))).size).toBe(2);
});

test.each([
  [0, 3],
  [20, 21],
])("a side that only thirds divide is cut to the least that fails from %i on", async (threshold, least) => {
  const attention = node("com.microsoft.Attention", ["x", "w"], "y", { num_heads: 1 });
  for (const width of [18, 33].filter((size) => size >= least)) {
    const { model: graph, inputs } = caseOf([attention], { x: ones("float32", 1, 1, 1), w: ones("float32", 1, width) });
    const widthOf = (recipe: { inputs: Case["inputs"] }) => recipe.inputs.get("w")?.shape[1] ?? -1;
    const fails = async (recipe: { inputs: Case["inputs"] }) => widthOf(recipe) >= threshold;
    expect(widthOf(await shrink({ graph, inputs, steps: [] }, { fails, goesOn: () => true }))).toBe(least);
  }
});

test("a kernel that mistreats an empty tensor is one cause, whether it was drawn or a pass made it", () => {
  const [a, b, scale] = [ones("uint8", 1, 0), ones("uint8", 0, 1), ones("float32")];
  const quantized = [
    node("DequantizeLinear", ["a", "scale"], "p"),
    node("DequantizeLinear", ["b", "scale"], "q"),
    node("MatMul", ["p", "q"], "y"),
  ];
  const symptom = { verdict: "wrong-result", config: "all", gist: "" } as const;
  const declared = { name: "", narrowSwitches: [], aliases: {}, tellingMessages: [], damages: {} };
  const idFor = (nodes: Node[], evidence = {}) =>
    idOf("wrong-result", causeOf({ subject: caseOf(nodes, { a, b, scale }), symptom, ...evidence }, declared));
  const drawn = idFor([node("MatMulInteger", ["a", "b"], "y")]);
  expect(idFor(quantized, { pass: "fuse", optimizedOnly: true, fusedInto: ["MatMulIntegerToFloat"] })).toBe(drawn);
  expect(idFor(quantized, { pass: "fuse", optimizedOnly: true })).not.toBe(drawn);
});

test("heads that must stay equal in number are lowered together", async () => {
  const attention = node("Attention", ["q", "q", "v"], "y", { q_num_heads: 32, kv_num_heads: 32 });
  const { model: graph, inputs } = caseOf(
    [attention],
    { q: ones("float32", 1, 1, 32), v: ones("float32", 1, 1, 96) },
    {},
    24,
  );
  const small = await shrink({ graph, inputs, steps: [] }, { fails: async () => true, goesOn: () => true });
  expect([...small.inputs.values()].map(({ data }) => data.length)).toEqual([1, 1]);
});

test("a faulty node is taken out of a SequenceMap", async () => {
  const port = (name: string) => ({ name, dtype: "float64", shape: [2] }) as const;
  const body = {
    opset: 18,
    inputs: [port("a")],
    constants: new Map(),
    nodes: [node("Shrink", ["a"], "b")],
    outputs: [port("b")],
  };
  const nodes = [
    node("SequenceConstruct", ["x", "x"], "s"),
    node("SequenceMap", ["s"], "t", { body }),
    node("ConcatFromSequence", ["t"], "y", { axis: 0 }),
  ];
  expect((await onOrt(caseOf(nodes, { x: vector("float64", 1.1, 2.1) }))).ops).toEqual(["Shrink"]);
});

test("a failure is put down to an earlier fault inside a branch", async () => {
  const branch = (...nodes: Node[]) => {
    const outputs = [{ name: nodes.at(-1)!.outputs[0], dtype: "float32", shape: [] }] as const;
    return { opset: 22, inputs: [], constants: new Map(), nodes, outputs };
  };
  const pool = node("MaxPool", ["x"], "p", { kernel_shape: [2], dilations: [2], auto_pad: "SAME_LOWER" });
  const then_branch = branch(pool, node("ReduceSum", ["p"], "a", { keepdims: 0 }));
  const else_branch = branch(node("ReduceSum", ["x"], "b", { keepdims: 0 }));
  const nodes = [node("If", ["taken"], "y", { then_branch, else_branch })];
  const { cause } = await onOrt(caseOf(nodes, { x: ones("float32", 1, 1, 3), taken: ones("bool") }, {}, 22));
  expect(cause?.ops).toEqual(["MaxPool"]);
});

test("a batch is cut together with the lengths of its sequences", async () => {
  const attention = node("Attention", ["q", "q", "q", "", "", "", "lengths"], "y");
  const subject = caseOf([attention], { q: ones("float32", 27, 1, 1, 1) }, { lengths: ones("int64", 27) }, 24);
  const start = { graph: subject.model, inputs: subject.inputs, steps: [] };
  const fails = async ({ graph }: { graph: Case["model"] }) => graph.constants.has("lengths");
  expect((await shrink(start, { fails, goesOn: () => true })).inputs.get("q")!.data.length).toBe(1);
});
