// Operators that move elements. Under `jit`, a result's shape can't depend on a tensor's values.
import { range } from "../../tensor/shape.js";
import { along, fillerOf, indexOf, paddingOf, positionsOf, rangesOf, replacementOf, windowOf } from "../phrases.js";
import { call, indexAt, list, tuple } from "../python.js";
import { expect, type Rows, type Site, type Ways } from "../site.js";

const UPDATES: Readonly<Record<string, string>> = { none: "set", add: "add", mul: "multiply", max: "max", min: "min" };

/** A slice of fixed sizes whose starts are known only at run time. */
function dynamicSlice(s: Site): Ways {
  const starts = s.operand("starts")!;
  const [count, steps] = [starts.sides[0], s.numbers("steps") ?? []];
  if (starts.holding.isConstant || starts.holding.items || !count || steps.some((step) => step !== 1)) return false;
  const axes = s.axes() ?? range(count);
  // It would move a window that ONNX cuts short.
  const isInside = axes.every((axis, at) =>
    positionsOf(s, at, axis).every(([first], set) => {
      const [start, side] = [s.calls[set].list("starts")[at], s.calls[set].x.shape[axis]];
      return s.y.sides[axis] && first === (start < 0 ? start + side : start);
    }),
  );
  return (
    isInside &&
    axes.reduce(
      (text, axis, at) => call("lax.dynamic_slice_in_dim", text, `${starts}[${at}]`, s.y.sides[axis], axis),
      s.x.text,
    )
  );
}

function slice(s: Site): Ways {
  const dynamic = dynamicSlice(s);
  if (dynamic) return dynamic;
  const ranges = rangesOf(s);
  const window = windowOf(s, ranges);
  return [
    { text: `${s.x}${indexOf(ranges)}`, window },
    window && { text: call("lax.slice_in_dim", s.x, window.start, window.end, `axis=${window.axis}`), window },
  ];
}

function pad(s: Site): Ways {
  const [padding, mode] = [paddingOf(s), s.word("mode")];
  const filler = s.operand("constant_value")
    ? `${s.operand("constant_value")}.reshape([])`
    : s.language.tensor(fillerOf(s), s.x.dtype);
  if (s.x.rank === 0) return s.x.text;
  const isCropping = padding.flat().some((count) => count < 0);
  return [
    !isCropping &&
      call(
        "jnp.pad",
        s.x,
        list(padding.map(tuple)),
        mode === "constant" ? `constant_values=${filler}` : `mode="${mode}"`,
      ),
    mode === "constant" && call("lax.pad", s.x, filler, list(padding.map((counts) => tuple([...counts, 0])))),
  ];
}

function scattered(s: Site, index: readonly string[]): string {
  const update = UPDATES[s.word("reduction", "none")];
  expect(update && index.length > 0, "with this reduction");
  return `${s.x}.at${list(index)}.${update}(${s.inputs[2]})`;
}

/** Each element of the indices stands at its own place, but along the axis. */
function elementIndex(s: Site): string[] {
  const [indices, axis] = [s.inputs[1], s.axis()];
  return indices.sizes.map((size, at) => (at === axis ? indices.text : along(`jnp.arange(${size})`, at, indices.rank)));
}

export const MOVEMENT: Rows = {
  Squeeze: (s) => call("jnp.squeeze", s.x, s.axes() && tuple(s.axes()!)),
  Slice: slice,
  Concat(s) {
    const { base, part, axis, start, end } = replacementOf(s) ?? {};
    return (
      base && [
        `${base}.at${indexAt(axis!, `${start}:${end}`)}.set(${part})`,
        call("lax.dynamic_update_slice_in_dim", base, part, start, axis),
      ]
    );
  },
  Pad: pad,
  Gather: (s) => !s.x.isEverEmpty && call("jnp.take", s.x, s.inputs[1], s.axis()),
  GatherElements: (s) => [
    s.calls.every(
      ({ inputs: [x, indices] }) => x.shape.with(s.axis(), 0).join() === indices.shape.with(s.axis(), 0).join(),
    ) && call("jnp.take_along_axis", s.x, s.inputs[1], s.axis()),
    `${s.x}${list(elementIndex(s))}`,
  ],
  ScatterElements: (s) => scattered(s, elementIndex(s)),
  ScatterND: (s) =>
    scattered(
      s,
      range(s.fixed(({ inputs }) => inputs[1].shape.at(-1)!)).map((at) => `${s.inputs[1]}[..., ${at}]`),
    ),
};
