// The layers of torch.nn.functional. Their windows are padded alike on both sides, so other pads are a step of their own.
import { transposedSweeps } from "../../ops/convolution.js";
import { isFloat } from "../../tensor/dtype.js";
import { expectPlainNorm, type Geometry, geometryOf } from "../phrases.js";
import { type Argument, call, list, truth } from "../python.js";
import { expect, type Row, type Rows, type Site, type Ways } from "../site.js";

const unless = (usual: number, name: string, values: readonly number[]): Argument =>
  values.some((value) => value !== usual) && `${name}=${list(values)}`;

const padded = (x: string, before: readonly number[], after: readonly number[], value?: string): string =>
  call(
    "F.pad",
    x,
    list(
      before
        .map((count, at) => [count, after[at]])
        .reverse()
        .flat(),
    ),
    value && `value=${value}`,
  );

const isEven = ({ before, after }: Geometry): boolean => before.join() === after.join();
const poolsItself = (window: Geometry): boolean =>
  isEven(window) && window.before.every((count, at) => 2 * count <= window.kernel[at]);
const overhangs = ({ overhang }: Geometry): Argument => overhang.some(Boolean) && "ceil_mode=True";

function spatialName(s: Site, name: string): string {
  expect(s.floats.rank <= 5, "of more than three spatial axes");
  return `F.${name}${s.x.rank - 2}d`;
}

const striding = (s: Site, { stride, dilation }: Geometry): Argument[] => [
  unless(1, "stride", stride),
  unless(1, "dilation", dilation),
  s.number("group") > 1 && `groups=${s.number("group")}`,
];

function conv(s: Site): Ways {
  const [[x, weights, bias], window] = [s.inputs, geometryOf(s)];
  const of = (text: string, padding?: Argument): string =>
    call(spatialName(s, "conv"), text, weights, bias, padding, ...striding(s, window));
  return [
    isEven(window) && of(x.text, unless(0, "padding", window.before)),
    of(padded(x.text, window.before, window.after)),
  ];
}

function convTranspose(s: Site): Ways {
  const [[x, weights, bias], window] = [s.inputs, geometryOf(s, transposedSweeps)];
  const extra = s.numbers("output_padding") ?? window.before.map(() => 0);
  const of = (...padding: Argument[]): string =>
    call(spatialName(s, "conv_transpose"), x, weights, bias, ...padding, ...striding(s, window));
  const longer = window.before.map((count, at) => count - window.after[at] + extra[at]);
  const negated = (counts: readonly number[]): number[] => counts.map((count) => 0 - count);
  return [
    longer.every((count, at) => count >= 0 && count < window.stride[at]) &&
      of(unless(0, "padding", window.before), unless(0, "output_padding", longer)),
    window.after.every((count) => count >= 0) &&
      extra.every((count, at) => count < window.stride[at]) &&
      padded(of(unless(0, "output_padding", extra)), negated(window.before), negated(window.after)),
  ];
}

function maxPool(s: Site): Ways {
  expect(s.isSingle, "with its indices");
  const window = geometryOf(s);
  const { kernel, stride, dilation, before, after, overhang } = window;
  const of = (text: string, ...more: Argument[]): string =>
    call(spatialName(s, "max_pool"), text, list(kernel), list(stride), ...more, unless(1, "dilation", dilation));
  const behind = after.map((count, at) => count + overhang[at]);
  return [
    poolsItself(window) && of(s.x.text, unless(0, "padding", before), overhangs(window)),
    of(padded(s.x.text, before, behind, 'float("-inf")')),
  ];
}

function averagePool(s: Site): Ways {
  const [window, countsPads] = [geometryOf(s), s.flag("count_include_pad")];
  const { kernel, stride, dilation, before, after } = window;
  expect(
    dilation.every((step) => step === 1) &&
      s.calls.every(({ x }) => kernel.every((side, at) => side <= x.shape[at + 2])),
    "with dilations, or with a window beyond the input",
  );
  const of = (text: string, ...more: Argument[]): string =>
    call(spatialName(s, "avg_pool"), text, list(kernel), list(stride), ...more);
  return [
    poolsItself(window) &&
      of(s.x.text, unless(0, "padding", before), overhangs(window), !countsPads && "count_include_pad=False"),
    countsPads && !overhangs(window) && of(padded(s.x.text, before, after)),
  ];
}

const epsilon = (s: Site): string => `eps=${s.float("epsilon")}`;

/** Its weights must have just the shape that is normalized, where ONNX's may broadcast. */
const trailingNorm =
  (name: string): Row =>
  (s) => {
    expectPlainNorm(s);
    const [[x, scale, bias], axis] = [s.inputs, s.axis()];
    const of = (...weights: Argument[]): string =>
      call(`F.${name}`, x, list(x.sizes.slice(axis)), ...weights, epsilon(s));
    const fits = s.calls.every(({ inputs: [own, ...weights] }) =>
      weights.every((weight) => !weight || weight.shape.join() === own.shape.slice(axis).join()),
    );
    return [fits && of(scale, bias), `${of()} * ${scale}${bias ? ` + ${bias}` : ""}`];
  };

/** PyTorch refuses to normalize a single element. */
function expectSeveral(s: Site, groups: (channels: number) => number): void {
  expectPlainNorm(s);
  expect(
    s.calls.every(({ x: { shape } }) => shape.slice(1).reduce((size, side) => size * side) > groups(shape[1])),
    "over a single element",
  );
}

function attention(s: Site): Ways {
  const [query, key, value, mask, ...cache] = s.inputs;
  const { is_causal: _, scale, q_num_heads: __, kv_num_heads: ___, ...others } = s.node.attrs;
  expect(s.isSingle && query.rank === 4 && !cache.some(Boolean) && Object.keys(others).length === 0, "in this form");
  expect(
    !mask ||
      (mask.rank > 1 &&
        !s.flag("is_causal") &&
        s.calls.every(({ inputs }) => inputs[3].shape.at(-1) === inputs[1].shape[2])),
    "with this mask",
  );
  return call(
    "F.scaled_dot_product_attention",
    query,
    key,
    value,
    mask,
    s.flag("is_causal") && "is_causal=True",
    scale !== undefined && `scale=${s.float("scale")}`,
    s.calls.some(({ inputs }) => inputs[0].shape[1] !== inputs[1].shape[1]) && "enable_gqa=True",
  );
}

const loss =
  (name: string): Row =>
  (s) => {
    const [x, targets, weights] = s.inputs;
    const ignored = s.node.attrs.ignore_index !== undefined && `ignore_index=${s.number("ignore_index")}`;
    return (
      s.isSingle &&
      !x.isEverEmpty &&
      call(`F.${name}`, x, s.cast(targets, "int64"), weights, ignored, `reduction="${s.word("reduction")}"`)
    );
  };

function resize(s: Site): Ways {
  const [{ x, y }, mode, transform] = [s, s.word("mode"), s.word("coordinate_transformation_mode")];
  // With scales, the coordinates follow those and not the sizes.
  const isBySizes = s.operand("sizes") && s.word("keep_aspect_ratio_policy", "stretch") === "stretch";
  const isSpatial =
    x.rank >= 3 &&
    x.rank <= 5 &&
    [0, 1].every((axis) => s.calls.every((own, at) => own.x.shape[axis] === y.types[at].shape[axis]));
  expect(
    isBySizes && isSpatial && y.isFixed && isFloat(x.dtype) && !x.isEverEmpty && !s.flag("antialias"),
    "in this form",
  );
  const of = (...how: Argument[]): string => call("F.interpolate", x, list(y.sizes.slice(2)), ...how);
  if (mode === "nearest") return transform === "asymmetric" && s.word("nearest_mode") === "floor" && of();
  const name = ["linear", "bilinear", "trilinear"][x.rank - 3];
  return (
    mode === "linear" &&
    (transform === "half_pixel" || (transform === "align_corners" && !y.sides.slice(2).includes(1))) &&
    of(`mode="${name}"`, transform === "align_corners" && "align_corners=True")
  );
}

export const LAYERS: Rows = {
  Conv: conv,
  ConvTranspose: convTranspose,
  MaxPool: maxPool,
  AveragePool: averagePool,
  LayerNormalization: trailingNorm("layer_norm"),
  RMSNormalization: trailingNorm("rms_norm"),
  GroupNormalization(s) {
    expectSeveral(s, () => s.number("num_groups"));
    return call("F.group_norm", s.x, s.number("num_groups"), s.inputs[1], s.inputs[2], epsilon(s));
  },
  InstanceNormalization(s) {
    expectSeveral(s, (channels) => channels);
    return call("F.instance_norm", s.x, `weight=${s.inputs[1]}`, `bias=${s.inputs[2]}`, epsilon(s));
  },
  BatchNormalization(s) {
    expectPlainNorm(s);
    const [x, scale, bias, mean, variance] = s.inputs;
    return x.rank > 1 && call("F.batch_norm", x, mean, variance, scale, bias, epsilon(s));
  },
  LRN: (s) =>
    s.number("size") % 2 === 1 &&
    !s.x.isEverEmpty &&
    call("F.local_response_norm", s.x, s.number("size"), s.float("alpha"), s.float("beta"), s.float("bias")),
  Attention: attention,
  NegativeLogLikelihoodLoss: loss("nll_loss"),
  SoftmaxCrossEntropyLoss: loss("cross_entropy"),
  Resize: resize,
  GridSample(s) {
    const [[x, grid], mode] = [s.inputs, s.word("mode")];
    expect(
      s.floats.dtype === grid.dtype && (x.rank === 4 || x.rank === 5) && !x.isEverEmpty && /linear|nearest/.test(mode),
      "in this form",
    );
    const corners = `align_corners=${truth(s.flag("align_corners"))}`;
    return call(
      "F.grid_sample",
      x,
      grid,
      mode === "nearest" && 'mode="nearest"',
      `padding_mode="${s.word("padding_mode")}"`,
      corners,
    );
  },
};
