// Pieces that rows of every language are made of.
import { sliceCoordinates } from "../ops/cropping.js";
import { type Sweep, sweepsOf } from "../ops/window.js";
import { range } from "../tensor/shape.js";
import { indexAt, list } from "./python.js";
import { expect, type Site } from "./site.js";
import type { Term, Window } from "./term.js";

/** The second operand of an arithmetic function: a Python number, or a tensor that may leave its cast to promotion. */
export const secondOperand = ({ inputs: [a, b] }: Site): string =>
  b.number ?? (a.rank > 0 ? b.holding.uncast : undefined) ?? b.text;

/** The operands of an infix operator. Only one of them may lack the type, as the other must decide it. */
export function twoOperands(s: Site): [string, string] {
  const [[a, b], second] = [s.inputs, secondOperand(s)];
  return [second === b.text ? (a.number ?? (b.rank > 0 ? a.holding.uncast : undefined) ?? a.text) : a.text, second];
}

export function product(sizes: readonly string[]): string {
  const known = sizes.filter((size) => /^\d+$/.test(size)).reduce((all, size) => all * Number(size), 1);
  const open = sizes.filter((size) => !/^\d+$/.test(size));
  return [...(known === 1 && open.length > 0 ? [] : [known]), ...open].join(" * ");
}

/** A vector, laid along one axis of so many. */
export const along = (vector: Term | string, axis: number, rank: number): string =>
  axis === rank - 1 ? String(vector) : `${vector}${list([":", ...Array<string>(rank - axis - 1).fill("None")])}`;

/** What a reduction reads, and along which axes. Where it is over none, the operand gains one of size 1. */
export function reduced(s: Site): { x: string; axes: number[]; keeps: boolean } {
  const given = s.axes() ?? [];
  const axes = given.length === 0 && !s.flag("noop_with_empty_axes") ? range(s.x.rank) : given;
  return axes.length > 0
    ? { x: s.x.text, axes, keeps: s.flag("keepdims") }
    : { x: `${s.x}[None]`, axes: [0], keeps: false };
}

/** Applies `function` along the node's axis. Before opset 13, that stands for all axes from there on. */
export function rowwise(s: Site, rule: (x: string, axis: number) => string): string {
  const [{ x }, axis] = [s, s.axis()];
  if (s.calls[0].signature.since >= 13 || axis === x.rank - 1) return rule(x.text, axis);
  const rows = s.named(`${x}.reshape(${product(x.sizes.slice(0, axis))}, ${product(x.sizes.slice(axis))})`);
  return `${rule(rows, 1)}.reshape(${x}.shape)`;
}

/** A running sum or product. `neutral` makes the tensor that an exclusive one starts with. */
export function cumulative(s: Site, scan: (x: string, axis: number) => string, neutral: "zeros" | "ones"): string {
  const [{ language, lib }, axis] = [s, s.axis()];
  const turned = (text: string): string => (s.flag("reverse") ? language.flipped(text, [axis]) : text);
  if (!s.flag("exclusive")) return turned(scan(turned(s.x.text), axis));
  const x = s.flag("reverse") ? s.named(turned(s.x.text)) : s.x.text;
  const shifted = language.concatenated(
    [`${lib}.${neutral}_like(${x}${indexAt(axis, ":1")})`, `${x}${indexAt(axis, ":-1")}`],
    axis,
  );
  return turned(scan(shifted, axis));
}

/** The position of the greatest or least. The languages give the first of several. */
export function extremePosition(s: Site, find: (x: string, axis: number, keeps: boolean) => string): string {
  const [{ x, language }, axis, keeps] = [s, s.axis(), s.flag("keepdims")];
  return s.flag("select_last_index")
    ? `${x.size(axis)} - 1 - ${find(language.flipped(x.text, [axis]), axis, keeps)}`
    : find(x.text, axis, keeps);
}

export interface Range {
  readonly axis: number;
  readonly start: string;
  readonly end: string;
  readonly step: number;
}

/** A bound beyond this is beyond any tensor. */
const FAR = 2 ** 31 - 1;

/** A Slice's ranges as Python has them. */
export function rangesOf(s: Site): Range[] {
  const count = s.fixed((own) => own.list("starts").length);
  const [axes, steps] = [s.axes() ?? range(count), s.numbers("steps") ?? Array<number>(count).fill(1)];
  const [starts, ends] = ["starts", "ends"].map((name) => s.items(name, true));
  const open = (bound: string, side: number): string => (Number(bound) * side >= FAR ? "" : bound);
  return axes.map((axis, at) => {
    const direction = Math.sign(steps[at]);
    return { axis, start: open(starts[at], -direction), end: open(ends[at], direction), step: steps[at] };
  });
}

export function indexOf(ranges: readonly Range[]): string {
  const texts = range(Math.max(0, ...ranges.map(({ axis }) => axis)) + 1).map((axis) => {
    const { start = "", end = "", step = 1 } = ranges.find((own) => own.axis === axis) ?? {};
    return `${start}:${end}${step === 1 ? "" : `:${step}`}`;
  });
  return list(texts);
}

/** The positions that a Slice's range at `at` picks, on every data set. */
export const positionsOf = (s: Site, at: number, axis: number): number[][] =>
  s.calls.map((own) =>
    sliceCoordinates(own.x.shape[axis], own.list("starts")[at], own.list("ends")[at], own.numbers("steps")?.[at] ?? 1),
  );

/** The one run of positions that a Slice keeps, if it is the same on every data set. */
export function windowOf(s: Site, ranges: readonly Range[]): Window | undefined {
  if (ranges.length !== 1 || ranges[0].step !== 1) return undefined;
  const [{ axis }] = ranges;
  const [first, ...others] = positionsOf(s, 0, axis);
  const isSame = first.length > 0 && others.every((own) => own.join() === first.join());
  return isSame ? { base: s.x, axis, start: first[0], end: first[0] + first.length } : undefined;
}

/** For a Concat that puts a tensor together again with one part replaced: that part, and where it goes. */
export function replacementOf(s: Site): (Window & { readonly part: Term }) | undefined {
  const axis = s.axis();
  if (s.inputs.some(({ sides }) => sides[axis] === undefined)) return undefined;
  let end = 0;
  const places = s.inputs.map((part) => ({ part, axis, start: end, end: (end += part.sides[axis]!) }));
  const isKept = ({ part, start }: (typeof places)[number], base: Term): boolean => {
    const { window } = part.holding;
    return window?.base === base && window.axis === axis && window.start === start;
  };
  for (const base of s.inputs.flatMap(({ holding }) => holding.window?.base ?? [])) {
    const others = places.filter((place) => !isKept(place, base));
    if (base.isLike(s.y) && others.length === 1 && others[0].end > others[0].start && places.length > 1)
      return { ...others[0], base };
  }
  return undefined;
}

export type Geometry = Record<Exclude<keyof Sweep, "size" | "steps">, number[]> & {
  /** How far the last window reaches beyond the padding, as `ceil_mode` lets it. */
  readonly overhang: number[];
};

/** A window's way over the first operand. */
export function geometryOf(s: Site, sweeps = sweepsOf): Geometry {
  expect(!s.x.isEverEmpty, "of an empty tensor");
  return s.fixed((own) => {
    const all = sweeps(own, own.x.shape.slice(2), own.inputs[1]?.shape.slice(2) ?? own.list("kernel_shape"));
    const each = (key: keyof Sweep): number[] => all.map((sweep) => sweep[key]);
    const overhang = all.map(({ steps, stride, kernel, dilation, size, before, after }) =>
      own.inputs[1] ? 0 : Math.max(0, (steps - 1) * stride + (kernel - 1) * dilation + 1 - size - before - after),
    );
    return {
      kernel: each("kernel"),
      stride: each("stride"),
      dilation: each("dilation"),
      before: each("before"),
      after: each("after"),
      overhang,
    };
  });
}

/** By axis: what a Pad adds before and after. */
export function paddingOf(s: Site): [before: number, after: number][] {
  const [pads, axes] = [s.numbers("pads")!, s.axes() ?? range(s.x.rank)];
  return range(s.x.rank).map((axis) =>
    axes.includes(axis) ? [pads[axes.indexOf(axis)], pads[axes.indexOf(axis) + axes.length]] : [0, 0],
  );
}

export const fillerOf = (s: Site): string => (s.operand("constant_value") ? s.scalar("constant_value") : "0");

/** The normalizations take their moments in float32 or wider, which is all that a language offers. */
export function expectPlainNorm(s: Site): void {
  expect(s.isSingle && s.number("stash_type", 1) === 1, "with its statistics, or with another stash_type");
  expect(
    !s.x.isEverEmpty && s.inputs.every((operand) => !operand || operand.dtype === s.x.dtype),
    "of an empty tensor, or of mixed types",
  );
}
