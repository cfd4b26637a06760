// Operators that move elements. PyTorch's slices go forward only, and most of its indices can't be negative.
import { isFloat } from "../../tensor/dtype.js";
import { range } from "../../tensor/shape.js";
import {
  fillerOf,
  indexOf,
  paddingOf,
  positionsOf,
  type Range,
  rangesOf,
  replacementOf,
  windowOf,
} from "../phrases.js";
import { call, indexAt, list, tuple } from "../python.js";
import { expect, type Rows, type Site, view, type Way, type Ways } from "../site.js";
import type { Term, Window } from "../term.js";
import { callable, inPlace, pointwise, updating, views, withOut } from "./calls.js";

const REDUCTIONS: Readonly<Record<string, string>> = { add: "sum", mul: "prod", max: "amax", min: "amin" };
const PAD_MODES: Readonly<Record<string, string>> = { reflect: "reflect", edge: "replicate", wrap: "circular" };

/** As int64, and counted from the start of the data's axis. */
function positions(s: Site, indices: Term, axis: number, text = s.cast(indices, "int64")): string {
  return indices.mayBeNegative ? `${text} % ${s.x.size(axis)}` : text;
}

/** The same elements in forward order. */
function forward(s: Site, own: Range, at: number): Range {
  if (own.step > 0) return own;
  const all = positionsOf(s, at, own.axis);
  if (all.every(({ length }, set) => length === s.calls[set].x.shape[own.axis]))
    return { ...own, start: "", end: "", step: 1 };
  const [first] = all;
  expect(
    all.every((other) => other.join() === first.join()),
    "backward, over positions that differ between the data sets",
  );
  return { ...own, start: String(first.at(-1) ?? 0), end: String((first[0] ?? -1) + 1), step: -own.step };
}

/** Views of a window that are made from strides. */
function byStrides({ base, axis, start, end }: Window): string[] {
  const rest = start === 0 ? base.text : `${base}${indexAt(axis, `${start}:`)}`;
  return [
    `${call(`${rest}.unfold`, axis, end - start, base.size(axis))}.select(${axis}, 0).movedim(-1, ${axis})`,
    call(`${rest}.as_strided`, list(base.sizes.with(axis, String(end - start))), `${base}.stride()`),
  ];
}

function slice(s: Site): Ways {
  const ranges = rangesOf(s);
  const ahead = ranges.map((own, at) => forward(s, own, at));
  const [flips, window] = [ranges.flatMap(({ axis, step }) => (step < 0 ? [axis] : [])), windowOf(s, ranges)];
  const isWhole = flips.length > 0 && ahead.every(({ start, end, step }) => !start && !end && step === 1);
  const text = isWhole ? s.x.text : `${s.x}${indexOf(ahead)}`;
  if (flips.length > 0) return [s.language.flipped(text, flips), call("torch.flip", text, list(flips))];
  const narrowed = window && [window.axis, window.start, window.end - window.start];
  return [
    view(text, { window }),
    narrowed && view(call(`${s.x}.narrow`, ...narrowed), { window }),
    `${text}.clone()`,
    narrowed && call("torch.narrow_copy", s.x, ...narrowed),
    window && byStrides(window).map((own) => view(own, { window })),
  ];
}

function concat(s: Site): Ways {
  const [parts, axis, replacement] = [list(s.inputs), s.number("axis"), replacementOf(s)];
  const ways = ["cat", "concatenate"].map((name) => ({
    text: call(`torch.${name}`, parts, axis),
    out: (target: string) => call(`torch.${name}`, parts, axis, `out=${target}`),
  }));
  if (!replacement) return ways;
  const { base, part, start, end } = replacement;
  const [place, value] = [
    `${base}${indexAt(replacement.axis, `${start}:${end}`)}`,
    part.mayAlias(base) ? `${part}.clone()` : part,
  ];
  const scattered = call("torch.slice_scatter", base, part, replacement.axis, start, end);
  const assigning = (text: string, statement: string): Way => ({
    text,
    inPlace: { target: base, text: statement, isAliasSafe: true },
  });
  return [
    ways,
    assigning(scattered, `${place} = ${value}`),
    [place, ...byStrides(replacement)].map((own) => assigning(scattered, `${own}.copy_(${value})`)),
    end === start + 1 &&
      assigning(
        call("torch.select_scatter", base, `${part}.squeeze(${replacement.axis})`, replacement.axis, start),
        `${base}${indexAt(replacement.axis, String(start))} = ${value}.squeeze(${replacement.axis})`,
      ),
  ];
}

function pad(s: Site): Ways {
  const [padding, mode, { x }] = [paddingOf(s), s.word("mode"), s];
  const first = padding.findIndex(([before, after]) => before !== 0 || after !== 0);
  if (first < 0) return `${x}.clone()`;
  const counts = (from: number): string => list(padding.slice(from).toReversed().flat());
  expect(!x.isEverEmpty && !s.y.isEverEmpty, "of an empty tensor");
  // `F.pad` takes its value as a float, which can't hold every int64.
  if (mode === "constant" && x.dtype === "int64") return call("torch.constant_pad_nd", x, counts(first), fillerOf(s));
  if (mode === "constant")
    return call("F.pad", x, counts(first), s.operand("constant_value") && `value=${fillerOf(s)}`);
  // These modes pad the last one to three axes, behind one or two others.
  const from = Math.min(first, 2);
  const isInside = s.calls.every((own) =>
    padding.every((sides, axis) =>
      sides.every((count) => count >= 0 && (mode === "edge" || count < own.x.shape[axis])),
    ),
  );
  expect(isInside && x.rank - from <= 3 && x.dtype !== "bool", `with these pads in the mode ${mode}`);
  const padded = (text: string): string => call("F.pad", text, counts(from), `mode="${PAD_MODES[mode]}"`);
  return from > 0 ? padded(x.text) : `${padded(`${x}[None]`)}[0]`;
}

function scatterElements(s: Site): Ways {
  const [[x, indices, updates], axis, reduction] = [s.inputs, s.axis(), s.word("reduction", "none")];
  const operands = [axis, positions(s, indices, axis), updates];
  return [
    reduction === "none" && updating("scatter", x, ...operands),
    reduction === "add" && updating("scatter_add", x, ...operands),
    reduction in REDUCTIONS && updating("scatter_reduce", x, ...operands, `"${REDUCTIONS[reduction]}"`),
  ];
}

function scatterND(s: Site): Ways {
  const [[x, indices, updates], reduction] = [s.inputs, s.word("reduction", "none")];
  const depth = s.fixed(({ inputs }) => inputs[1].shape.at(-1)!);
  expect(depth > 0 && indices.rank > 1, "with a single index");
  const columns = range(depth).map((at) => `${indices}[..., ${at}]`);
  const rows = depth === 1 && indices.rank === 2 && [0, positions(s, indices, 0, columns[0]), updates];
  const put = updating("index_put", x, tuple(columns), updates, reduction === "add" && "accumulate=True");
  if (reduction === "none")
    return [
      inPlace(put.slice(0, 1), x, `${x}${list(columns)} = ${updates}`),
      put,
      rows && updating("index_copy", x, ...rows),
    ];
  if (reduction === "add") return [put, rows && updating("index_add", x, ...rows)];
  return rows && reduction in REDUCTIONS && updating("index_reduce", x, ...rows, `"${REDUCTIONS[reduction]}"`);
}

export const MOVEMENT: Rows = {
  Flatten: (s) => s.number("axis") === 1 && s.x.rank > 1 && views(callable("flatten", s.x, 1)),
  Squeeze(s) {
    const axes = s.axes() ?? s.fixed(({ x }) => range(x.shape.length).filter((axis) => x.shape[axis] === 1));
    return axes.length > 0 ? views(callable("squeeze", s.x, list(axes))) : view(s.x.text);
  },
  Unsqueeze: (s) =>
    s.y.rank === s.x.rank + 1 &&
    s.operand("axes")?.rank !== 0 &&
    views(callable("unsqueeze", s.x, s.numbers("axes")![0])),
  Transpose(s) {
    const moved = (s.numbers("perm") ?? range(s.x.rank).reverse()).filter((from, axis) => from !== axis);
    return moved.length === 2 && views(callable("transpose", s.x, ...moved));
  },
  Expand: ({ x, y }) => y.isFixed && view(`${x}.expand(${list(y.sizes)})`, { overlaps: true }),
  Tile: (s) => `${s.x}.repeat(${list(s.items("repeats"))})`,
  Concat: concat,
  Split(s) {
    const [axis, count] = [s.axis(), s.results.length];
    const sizes = s.results.map(({ sides }) => sides[axis]);
    const isEven = s.results.every((part) => part.isLike(s.y) && !part.isEverEmpty);
    return (
      count > 1 &&
      count === s.node.outputs.length && [
        !sizes.includes(undefined) && views(callable("split", s.x, list(sizes), axis)),
        isEven &&
          views([
            ...callable("chunk", s.x, count, axis).slice(1),
            ...callable("tensor_split", s.x, count, axis).slice(1),
          ]),
      ]
    );
  },
  Slice: slice,
  Pad: pad,
  Trilu: (s) => pointwise(s.flag("upper") ? "triu" : "tril", s.x, s.inputs[1] && s.number("k")),
  DepthToSpace: (s) =>
    s.word("mode") === "CRD" && !s.x.isEverEmpty && call("F.pixel_shuffle", s.x, s.number("blocksize")),

  Gather(s) {
    const [[x, indices], axis] = [s.inputs, s.axis()];
    return [
      indices.number && view(call(`${x}.select`, axis, indices.number)),
      indices.rank === 1 && withOut("index_select", x, axis, positions(s, indices, axis)),
      x.rank === 2 && axis === 0 && isFloat(x.dtype) && call("F.embedding", positions(s, indices, axis), x),
    ];
  },
  GatherElements: (s) => withOut("gather", s.x, s.axis(), positions(s, s.inputs[1], s.axis())),
  ScatterElements: scatterElements,
  ScatterND: scatterND,
  NonZero: ({ x }) => [`torch.nonzero(${x}).T`, `torch.stack(torch.where(${x}))`],
  Compress(s) {
    const [[x, condition], isFlat] = [s.inputs, s.node.attrs.axis === undefined];
    const [data, axis] = isFlat ? [`${x}.flatten()`, 0] : [x.text, s.axis()];
    return [
      `${data}${indexAt(axis, `:${condition.size(0)}`)}${indexAt(axis, condition)}`,
      call(`${data}.index_select`, axis, `${condition}.nonzero()[:, 0]`),
    ];
  },
  Unique: (s) => s.isSingle && s.flag("sorted") && s.node.attrs.axis === undefined && `torch.unique(${s.x})`,
};
