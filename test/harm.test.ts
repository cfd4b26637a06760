// What grows from a finding's small case: the one with usual sizes, and the neighbours that a fix must cure too.
import { expect, test } from "vitest";
import { remainsOf } from "../src/findings/remains.js";
import { judge } from "../src/oracles/judge.js";
import { filledTensor, tensorOf } from "../src/tensor/tensor.js";
import { caseOf, node } from "./support/models.js";
import { chainOf, on, triaged } from "./support/triage.js";

const wrongIf = (condition: string) => ({ onRun: `if (${condition}) y.data[0] += 100` });

test("the case beside the smallest has usual sizes, and no node that does nothing", () =>
  on(wrongIf('has("DepthToSpace")'), async (backend) => {
    const blocks = node("DepthToSpace", ["x"], "y", { blocksize: 1 });
    const { subject, harmful, facts } = await triaged(
      caseOf([blocks], { x: filledTensor("float32", [1, 1, 1, 1], 1) }),
      backend,
    );
    expect([subject, harmful!].map(({ model }) => [model.inputs[0].shape, model.nodes[0].attrs.blocksize])).toEqual([
      [[1, 1, 1, 1], 1],
      [[1, 12, 12, 12], 2],
    ]);
    expect(facts.harm).toBe((await judge(harmful!, backend)).faults[0].message);
  }));

test("a tiny error is shown behind a node that makes it large", () => {
  const onCompile = `const model = decodeModel(bytes);
    const tiny = [...model.constants].filter(([, { data }]) => Math.abs(data[0]) < 1e-8);
    for (const [, { data }] of tiny) data.fill(0);
    bytes = (await import(${JSON.stringify(`${process.cwd()}/dist/onnx/encode.js`)})).encodeModel({ ...model })`;
  return on({ onCompile }, async (backend) => {
    const [x, c] = [0, 1e-9].map((value) => tensorOf("float32", [], [value]));
    const { facts, harmful } = await triaged(caseOf([node("Add", ["x", "c"], "y")], { x }, { c }), backend);
    expect([harmful!.model.nodes.at(-1)!.op, facts.harm]).toEqual(["Log", expect.stringContaining("is -Infinity")]);
  });
});

test("a bug is fixed only if its neighbours pass too", async () => {
  const reducing = (op: string) => `has(${JSON.stringify(op)})`;
  const either = wrongIf(`${reducing("ReduceMax")} || ${reducing("ReduceMin")}`);
  const record = await on(either, (backend) => triaged(chainOf("ReduceMax"), backend));
  const [half, whole] = await Promise.all(
    [wrongIf(reducing("ReduceMin")), {}].map((parts) => on(parts, (backend) => remainsOf(record, [], backend))),
  );
  expect([half?.edit, whole]).toEqual(["ReduceMax is ReduceMin", undefined]);
});

test("a failure of a compilation that came after a run is not sought in the first one", () =>
  on(
    {
      onCompile: 'trace.enter("optimize"); trace.enter("codegen")',
      onRun: 'if (has("Abs")) { trace.enter("optimize"); throw new Error("the second graph fails") }',
    },
    async (backend) =>
      expect((await triaged(chainOf("Neg", "Abs"), backend)).facts).toMatchObject({ shrunk: true, flaky: undefined }),
  ));
