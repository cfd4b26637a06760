/**
 * What a thread has told the campaign of, so that it needn't say it with every case. A queue may hand a range out
 * again, or after later ones, so it keeps the earliest case of each.
 */
export class Reported {
  readonly #earliest = new Map<string | number, number>();

  /** Those that it has told of with no earlier case than this one. */
  fresh<T extends string | number>(all: readonly T[], index: number): T[] {
    const fresh = all.filter((own) => index <= (this.#earliest.get(own) ?? Infinity));
    for (const own of fresh) this.#earliest.set(own, index);
    return fresh;
  }
}
