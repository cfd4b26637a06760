// The points of a JavaScript backend's host: the plug-in's own, and then those of native libraries.
import type { Attachment } from "../native/libraries.js";
import type { OwnCoverage } from "./module.js";

/** native/coverage.h describes them. */
interface Runtime {
  watch(path: string, plan: string): void;
  settle(ids: Uint32Array): void;
  begin(ids: Uint32Array, repeats: boolean): void;
  take(ids: Uint32Array): number;
}

export class Collector {
  readonly #size: number;
  readonly #settled = new Set<number>();
  #atLoad: number[];
  #native?: { readonly runtime: Runtime; readonly ids: Uint32Array };
  /** A trap is dear, so of the jobs that come together, only the first to reach a breakpoint reports it. */
  #isFirst = true;

  constructor(readonly own?: OwnCoverage) {
    if (own && (typeof own.take !== "function" || !Number.isInteger(own.size)))
      throw new Error("`ownCoverage` needs `size`, the number of its points, and a function `take`");
    this.#size = own?.size ?? 0;
    this.#atLoad = this.#takeOwn();
  }

  attach({ runtime: path, libraries, size }: Attachment): void {
    const addon = { exports: {} as Runtime };
    process.dlopen(addon, path);
    for (const [library, plan] of libraries) addon.exports.watch(library, plan);
    this.#native = { runtime: addon.exports, ids: new Uint32Array(size) };
    this.#atLoad = this.#atLoad.concat(this.#takeNative());
  }

  described(): object {
    return { size: this.#size, atLoad: this.#atLoad, fingerprint: this.own?.fingerprint, files: this.own?.files };
  }

  /** Comes before each group of jobs. */
  settle(points: readonly number[]): void {
    this.#isFirst = true;
    for (const point of points) if (point < this.#size) this.#settled.add(point);
    this.#native?.runtime.settle(this.#nativeOf(points));
  }

  begin(watched: readonly number[]): void {
    this.#takeOwn();
    this.#native?.runtime.begin(this.#nativeOf(watched), this.#isFirst);
    this.#isFirst = false;
  }

  end(watched: readonly number[]): number[] {
    const own = this.#takeOwn().filter((point) => !this.#settled.has(point) || watched.includes(point));
    return own.concat(this.#takeNative());
  }

  #nativeOf(points: readonly number[]): Uint32Array {
    return new Uint32Array(points.filter((point) => point >= this.#size).map((point) => point - this.#size));
  }

  #takeNative(): number[] {
    if (!this.#native) return [];
    const { runtime, ids } = this.#native;
    return Array.from(ids.subarray(0, runtime.take(ids)), (id) => id + this.#size);
  }

  #takeOwn(): number[] {
    const points = [...new Set(this.own?.take())];
    const wrong = points.findIndex((point) => !(Number.isInteger(point) && point >= 0 && point < this.#size));
    if (wrong >= 0) throw new Error(`\`take\` gave the point ${points[wrong]}, but \`size\` is ${this.#size}`);
    return points;
  }
}
