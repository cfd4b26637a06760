import { afterAll, beforeAll, expect, test } from "vitest";
import { Backend } from "../src/executor/backend.js";
import { supportOf } from "../src/executor/support.js";
import { generateCase } from "../src/generators/case.js";
import { Drawing, type FedGraph } from "../src/generators/graph.js";
import { PATTERNS } from "../src/generators/patterns/table.js";
import { Sketch } from "../src/generators/sketch.js";
import { EVERYTHING, type Support } from "../src/generators/space.js";
import { type Attrs, opsOf, readsOf } from "../src/graph/graph.js";
import { signatureOf } from "../src/graph/signature.js";
import { encodeModel } from "../src/onnx/encode.js";
import { drawWeights } from "../src/ops/grids.js";
import { analyze } from "../src/oracles/envelopes.js";
import { Rng } from "../src/tensor/rng.js";
import { range, type Shape } from "../src/tensor/shape.js";
import { filledTensor } from "../src/tensor/tensor.js";
import { tightShare } from "../src/tensor/tightness.js";
import { caseOf, node } from "./support/models.js";

let ort: Backend;
let support: Support;
beforeAll(async () => void (support = await supportOf((ort = await Backend.open({ backend: "ort" })))));
afterAll(() => ort.close());

function* drawn(name: string, seeds: number, opset?: number, twice = false): Generator<FedGraph> {
  for (const seed of range(seeds)) {
    const drawing = new Drawing(new Rng(`${name}:${seed}`), { nodes: 10, support }, opset);
    if (drawing.addPattern(name, false, twice)) yield drawing.finish()!;
  }
}

test.each([
  ["bertAttention", 12, "AttentionFusion"],
  ["fusedEncoder", 17, "EmbedLayerNormFusion"],
  ["fusedFeedForward", 17, "BiasSkipLayerNormFusion"],
  ["packedWeightsBias", 17, "MatMulNBitsFusion"],
  ["quantizedWhere", 17, "WhereDummyDq"],
  ["quantizedConv", 17, "WeightBiasQuantization"],
  ["clampThenQuantize", 17, "Level2_RuleBasedTransformer"],
  ["blockedWeights", 21, "QDQSelectorActionTransformer"],
  ["convResidual", 17, "ConvAddActivationFusion"],
])("%s at opset %d is what %s matches", async (name, opset, pass) => {
  const fired: string[] = [];
  for (const { graph, inputs } of drawn(name, 60, opset)) {
    const [outcome] = await ort.run([{ model: encodeModel(graph), inputs, config: "all", runs: 1, logPasses: true }]);
    if (outcome.kind === "ran") fired.push(...(outcome.passes ?? []));
    if (fired.includes(pass)) break;
  }
  expect(fired).toContain(pass);
});

test.each([...PATTERNS].filter(([, { isBlock }]) => isBlock).map(([name]) => name))("%s is mostly tight", (name) => {
  const tight = [...drawn(name, 8, PATTERNS.get(name)!.opsets?.[0])].filter(({ graph, inputs }) => {
    const { envelopes } = analyze(graph, inputs, { profile: support.profile });
    return graph.outputs.every((port) => tightShare(envelopes.get(port.name)!) > 0.8);
  });
  expect(tight.length).toBeGreaterThan(3);
});

test("a block that stands twice shares its constants, or has copies of them", () => {
  const sharing = [...drawn("resNetBlock", 24, 17, true)].map(({ graph: { nodes, constants } }) => {
    const [first, second] = [nodes.slice(0, nodes.length / 2), nodes.slice(nodes.length / 2)];
    expect(second.map(({ op }) => op)).toEqual(first.map(({ op }) => op));
    return second.flatMap(readsOf).some((name) => constants.has(name) && first.flatMap(readsOf).includes(name));
  });
  expect(new Set(sharing)).toEqual(new Set([true, false]));
});

test("only a backend that takes com.microsoft gets ONNX Runtime's operators", () => {
  const vendorOps = (taken: Support) =>
    range(50)
      .flatMap((index) => opsOf(generateCase("vendor", index, { nodes: 10, support: taken }).subject.equivalent!))
      .filter((op) => signatureOf(op, EVERYTHING.opsets[1])?.vendor);
  expect(vendorOps(support).length).toBeGreaterThan(5);
  expect(vendorOps({ ...support, domains: undefined })).toEqual([]);
});

test.each([true, false])("int8 weights cover their range (saturated pairs: %s)", (saturatedPairs) => {
  const setting = { opset: 17, dtypes: [], features: new Set<never>() };
  const sketch = new Sketch(new Rng("weights"), {
    ...setting,
    support: { ...EVERYTHING, profile: { saturatedPairs } },
  });
  const { lo } = drawWeights(sketch, "int8", [200, 6], 0).envelope;
  const rows = range(200).map((row) => lo.slice(6 * row, 6 * row + 6).sort());
  expect([Math.min(...lo), Math.max(...lo)]).toEqual([-128, 127]);
  expect(rows.every((row) => row[0] + row[1] >= -128 && row[4] + row[5] <= 128)).toBe(saturatedPairs);
});

const tokens = [1, 2, 8];

test.each<[string, Shape[], Attrs, Attrs]>([
  ["Attention", [tokens, [8, 24], [24]], { num_heads: 1 }, { do_rotary: 1 }],
  ["MultiHeadAttention", [tokens, tokens, tokens], { num_heads: 1 }, { num_heads: 3 }],
  [
    "FusedGemm",
    [
      [2, 2],
      [2, 2],
    ],
    { activation: "Relu" },
    { activation: "ScaledTanh" },
  ],
  [
    "FusedGemm",
    [
      [2, 2],
      [2, 2],
    ],
    { activation: "Relu" },
    { activation: "LeakyRelu" },
  ],
  ["QuickGelu", [tokens], {}, { beta: 1 }],
])("com.microsoft.%s has no envelope for what isn't modelled (%#)", (op, shapes, attrs, unmodelled) => {
  const operands = Object.fromEntries(shapes.map((shape, at) => [`x${at}`, filledTensor("float32", shape, 0.5)]));
  const gapsWith = (own: Attrs) => {
    const { model, inputs } = caseOf([node(`com.microsoft.${op}`, Object.keys(operands), "y", own)], operands);
    return analyze(model, inputs).gaps.map(({ kind }) => kind);
  };
  expect([gapsWith(attrs), gapsWith({ ...attrs, ...unmodelled })]).toEqual([[], ["no-envelope"]]);
});
