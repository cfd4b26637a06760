// PyTorch has most operators as a function, as a method, as a method that writes in place, and with `out=`.
import { type Argument, call, list } from "../python.js";
import type { Way } from "../site.js";
import type { Term } from "../term.js";

/** As a function and as a method. */
export const callable = (name: string, x: Term | string, ...rest: Argument[]): Way[] => [
  { text: call(`torch.${name}`, x, ...rest) },
  { text: call(`${x}.${name}`, ...rest) },
];

export const withOut = (name: string, x: Term | string, ...rest: Argument[]): Way[] =>
  callable(name, x, ...rest).map((way) => ({
    ...way,
    out: (target) => call(`torch.${name}`, x, ...rest, `out=${target}`),
  }));

export const inPlace = (ways: readonly Way[], target: Term, text: string): Way[] =>
  ways.map((way) => ({ ...way, inPlace: { target, text } }));

/** With a method that writes to its first operand. */
export const updating = (name: string, x: Term, ...rest: Argument[]): Way[] =>
  inPlace(callable(name, x, ...rest), x, call(`${x}.${name}_`, ...rest));

export const pointwise = (name: string, x: Term, ...rest: Argument[]): Way[] =>
  inPlace(withOut(name, x, ...rest), x, call(`${x}.${name}_`, ...rest)).map((way) => ({ ...way, isPointwise: true }));

/** The form for lists of tensors, which optimizers use. `other` is a number, or a list. */
export const foreach = (name: string, x: Term, other?: string): Way => ({
  text: `${call(`torch._foreach_${name}`, list([x]), other)}[0]`,
  inPlace: { target: x, text: call(`torch._foreach_${name}_`, list([x]), other) },
  isPointwise: true,
});

/** A function of `torch.nn.functional` that takes `inplace`. */
export const activation = (name: string, x: Term, ...rest: Argument[]): Way => ({
  text: call(`F.${name}`, x, ...rest),
  inPlace: { target: x, text: call(`F.${name}`, x, ...rest, "inplace=True") },
  isPointwise: true,
});

export const views = (ways: readonly Way[]): Way[] => ways.map((way) => ({ ...way, isView: true }));
