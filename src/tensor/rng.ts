import seedrandom from "seedrandom";
import { range } from "./shape.js";

/** A seeded stream of choices. */
export class Rng {
  /** Uniform from 0 up to 1. */
  unit: () => number;

  constructor(seed: string) {
    this.unit = seedrandom.alea(seed);
  }

  /** Goes on with another stream, for all who hold this one. */
  reseed(seed: string): void {
    this.unit = seedrandom.alea(seed);
  }

  below(count: number): number {
    return Math.floor(this.unit() * count);
  }

  /** An integer, both ends included. */
  between(least: number, most: number): number {
    return least + this.below(most - least + 1);
  }

  chance(probability: number): boolean {
    return this.unit() < probability;
  }

  pick<T>(choices: readonly T[]): T {
    return choices[this.below(choices.length)];
  }

  /** One of `choices`, or nothing half of the time: an attribute left at its default. */
  maybe<T>(...choices: T[]): T | undefined {
    return this.chance(0.5) ? this.pick(choices) : undefined;
  }

  shuffled<T>(items: readonly T[]): T[] {
    const result = items.slice();
    for (let i = result.length - 1; i > 0; i--) {
      const j = this.below(i + 1);
      const item = result[i];
      result[i] = result[j];
      result[j] = item;
    }
    return result;
  }

  permutation(length: number): number[] {
    return this.shuffled(range(length));
  }

  /** At least one of `items`, in their order. */
  subset<T>(items: readonly T[]): T[] {
    const kept = this.below(items.length);
    return items.filter((_, index) => index === kept || this.chance(0.3));
  }
}
