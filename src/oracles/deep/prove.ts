// Proves a fault of an optimizing configuration. Exposing every value would prevent the fusion that is at fault, so
// only those at a few cuts are exposed, and the stretches between the cuts are judged by envelopes.
import { type Node, portOf, readsOf } from "../../graph/graph.js";
import { sameShape } from "../../tensor/shape.js";
import type { Tensors } from "../../tensor/tensor.js";
import { costOfWhole, nodesPast } from "../budget.js";
import { sameBytes } from "../compare.js";
import { distanceOf } from "./distance.js";
import { excerptFrom, valuesBefore } from "./isolate.js";
import type { Span } from "./levels.js";
import { isFarBeyond, type Noise } from "./noise.js";
import type { Probe } from "./probe.js";
import { type Proof, proofOf, type Site, siteOf } from "./proof.js";
import { boundFrom, excuses, FUSION_DEPTH, tried, wrongAlone } from "./trial.js";
import type { Vouched } from "./vouch.js";
import { type Bound, isBound, isTight, walk } from "./walk.js";

/** A cut at every `width` levels, the first at `offset`. */
type Cuts = readonly [width: number, offset: number];

/** Any run of up to `width - width / count + 1` levels lies whole between two cuts of one of these sets. */
const staggered = (width: number, count: number): Cuts[] =>
  Array.from({ length: count }, (_, at) => [width, (width / 2) * (at % 2) + (width / count) * (at >> 1)]);

/** Short stretches are tight, and long ones hold long fusions. */
const SWEEPS = {
  plain: [...staggered(4, 2), ...staggered(16, 2)],
  thorough: [...staggered(4, 2), ...staggered(8, 4), ...staggered(12, 6), ...staggered(16, 4), ...staggered(32, 4)],
  locating: [...staggered(16, 2), ...staggered(32, 4)],
};

/** By how many levels a cut is moved up, to see whether the nodes behind it read what it showed. */
const APPEALS = [3, FUSION_DEPTH];

/** Narrowing a fault down takes several runs of the whole model, so one configuration gets this many tries and proofs. */
const MOST = { tries: 32, proofs: 10 };

/** Inside a stretch the operands are intervals, which cost this many times what exact ones do. */
const INTERVAL_COST = 3;
/** A model whose envelopes take less than this is swept thoroughly. */
const CHEAP_SECONDS = 0.15;

type Test<T> = (shown: Tensors, span: Span) => T | undefined;

/** Where a difference first leaves the noise. */
export interface Departure extends Site {
  /** The envelope holds the value, and not just because it is blind. */
  readonly isAllowed: boolean;
}

/** The search for faults in one configuration. */
export class Prover {
  readonly proofs: Proof[] = [];
  /** The nodes of stretches that were judged tightly. */
  readonly tight = new Set<Node>();
  readonly isCheap: boolean;
  /** No stretch can span these nodes, so their operands and results are always shown. */
  readonly #barriers: ReadonlySet<Node>;
  /** The values that don't lie between two nodes that are past the budget. Showing the rest would serve nothing. */
  readonly #useful: ReadonlySet<string>;
  readonly #swept = new Set<string>();
  #tries = 0;

  constructor(
    readonly probe: Probe,
    readonly vouched: Vouched,
    readonly config: string,
    /** What the user's own model gave. */
    readonly outputs: Tensors,
  ) {
    const { graph, shapes, options } = probe;
    this.isCheap = costOfWhole(graph, shapes).seconds < CHEAP_SECONDS;
    const share = { ...options.budget, seconds: options.budget.seconds / (SWEEPS.plain.length * INTERVAL_COST) };
    this.#barriers = new Set([...vouched.gaps.map(({ node }) => node), ...nodesPast(share, graph.nodes, shapes)]);
    const spanned = graph.nodes.filter((node) => !this.#barriers.has(node));
    this.#useful = new Set(
      [...spanned, ...vouched.gaps.map(({ node }) => node)].flatMap((node) => [...readsOf(node), ...node.outputs]),
    );
  }

  /** Follows a difference that is beyond the noise back to the shortest stretch that makes it, and judges that. */
  async locate(noise: Noise): Promise<Departure | undefined> {
    const { levels } = this.probe;
    const departed = (shown: Tensors): string | undefined =>
      [...shown.keys()]
        .sort((a, b) => levels.of(a) - levels.of(b))
        .find((name) => {
          const vouched = this.vouched.values.get(name);
          return vouched && isFarBeyond(distanceOf(vouched, shown.get(name)!), noise.get(name));
        });
    let span: Span = [0, levels.count];
    for (const [width, offset] of SWEEPS.locating.filter(([each]) => each < levels.count)) {
      const cut = levels.crossing((level) => level % width === offset);
      const shown = await this.probe.show(
        cut.filter((name) => noise.has(name)),
        this.config,
      );
      const name = shown && departed(shown);
      if (name === undefined) continue;
      const start = levels.of(name) - ((levels.of(name) + width - offset) % width);
      span = [Math.max(0, start), Math.min(levels.count, start + width)];
      break;
    }
    const found = await this.#narrowed(span, (shown, [start, end]) => {
      const name = departed(shown);
      if (name === undefined || levels.of(name) < start || levels.of(name) >= end) return undefined;
      return { name, shown };
    });
    if (!found) return undefined;
    const { name, shown } = found;
    const given = this.#withFixed(shown);
    const site = siteOf(this.probe, given, name);
    const seen = this.#barriers.has(levels.producerOf(name)!) ? undefined : boundFrom(this.probe, given, name);
    if (seen?.bound.kind !== "outside") return { ...site, isAllowed: seen?.isSighted === true };
    const proof = proofOf(this.probe, this.config, given, seen.bound);
    const stands = await this.#stands(proof);
    if (stands) this.proofs.push(proof);
    return { ...site, isAllowed: !stands };
  }

  /** Whether the value is wrong too when its stretch is cut out, or else when the cut before it is further up. */
  async #stands({ name, stretch, shown }: Proof): Promise<boolean> {
    const { probe, config } = this;
    const { bound } = boundFrom(probe, shown, name)!;
    if ((await wrongAlone(probe, config, shown, [bound])).size > 0) return true;
    const [start, end] = probe.levels.spanOf(stretch);
    for (const earlier of new Set(APPEALS.map((margin) => Math.max(0, start - margin)))) {
      const again = earlier < start ? await this.#shown([earlier, end]) : undefined;
      const appeal = again && boundFrom(probe, this.#withFixed(again), name);
      if (appeal?.bound.kind === "inside") return !excuses(probe, appeal, bound);
    }
    return true;
  }

  /** Judges the whole model stretch by stretch, which needs no difference to go by. */
  async sweep(thorough: boolean): Promise<void> {
    for (const [at, [width, offset]] of (thorough ? SWEEPS.thorough : SWEEPS.plain).entries()) {
      const isCut = (level: number): boolean => level % width === offset;
      const key = this.probe.levels.crossing(isCut).join("\n");
      if (this.#swept.size === this.#swept.add(key).size) continue;
      this.probe.options.onActivity?.(`judging ${this.config} between cuts, pass ${at + 1}`);
      for (const span of this.#partsFor(isCut)) {
        const shown = await this.#shown(span, isCut);
        if (shown) await this.#prosecute(shown, span);
      }
      if (this.proofs.length > 0 && (!this.isCheap || this.#isSpent)) return;
    }
  }

  get #isSpent(): boolean {
    return this.#tries >= MOST.tries || this.proofs.length >= MOST.proofs;
  }

  async #prosecute(shown: Tensors, span: Span): Promise<void> {
    const { probe, config } = this;
    const isNew = (proof: Proof): boolean => !this.proofs.some((known) => this.#overlap(known, proof));
    const { given, accused } = this.#judged(shown, span);
    const fresh = accused.filter((bound) => isNew(proofOf(probe, config, given, bound)));
    const standing = await tried(probe, config, given, fresh);
    this.#credit(
      given,
      standing.filter(isTight).map(({ name }) => name),
    );
    for (const bound of standing.filter(({ kind }) => kind === "outside")) {
      const proof = proofOf(probe, config, given, bound);
      if (!isNew(proof) || this.#isSpent) continue;
      this.#tries++;
      const confirmed = await this.#confirmed(proof, shown);
      if (confirmed && (await this.#stands(confirmed))) this.proofs.push(confirmed);
    }
  }

  #credit(given: Tensors, names: readonly string[]): void {
    for (const node of this.probe.levels.stretchOf(names, (name) => given.has(name))) this.tight.add(node);
  }

  #overlap(a: Proof, b: Proof): boolean {
    return (
      a.name === b.name || a.stretch.some((node) => this.probe.levels.ofNode(node) >= 0 && b.stretch.includes(node))
    );
  }

  /** Spans that end at cuts, and whose cut values fit in memory together. */
  #partsFor(isCut: (level: number) => boolean): Span[] {
    const { levels, capacity } = this.probe;
    const sizes = new Float64Array(levels.count);
    for (const name of this.#namesAt([0, levels.count], isCut)) sizes[levels.of(name)] += this.probe.sizeOf(name);
    const parts: Span[] = [];
    for (let [start, end, elements] = [0, 1, 0]; end <= levels.count; end++) {
      elements += sizes[end - 1];
      if (end < levels.count && !(isCut(end) && elements > capacity)) continue;
      parts.push([start, end]);
      [start, elements] = [end, 0];
    }
    return parts;
  }

  #namesAt([start, end]: Span, isCut: (level: number) => boolean): Set<string> {
    const { levels } = this.probe;
    const barriers = [...this.#barriers].filter((node) => {
      const level = this.probe.levels.ofNode(node);
      return level < 0 || (level >= start && level < end);
    });
    const names = [
      ...levels.crossing((level) => level === start || level === end || (level > start && level < end && isCut(level))),
      ...barriers.flatMap((node) => [...readsOf(node).filter((name) => !levels.fixed.has(name)), ...node.outputs]),
    ];
    return new Set(names.filter((name) => this.#useful.has(name) || this.vouched.values.has(name)));
  }

  #shown(span: Span, isCut: (level: number) => boolean = () => false): Promise<Tensors | undefined> {
    return this.probe.show([...this.#namesAt(span, isCut)], this.config);
  }

  /** Sizes that follow from shapes are those of the vouched run, unless the shapes differ between the runs. */
  #withFixed(shown: Tensors): Tensors {
    const { values, unrounded, arbitrary } = this.vouched;
    const isAlike = [...shown].every(([name, { shape }]) => sameShape(shape, values.get(name)?.shape ?? shape));
    const fixed = [...values].filter(
      ([name]) => this.probe.levels.fixed.has(name) && unrounded.has(name) && isAlike && !arbitrary.has(name),
    );
    return new Map([...fixed, ...shown]);
  }

  #judged(shown: Tensors, [start, end]: Span): { given: Tensors; accused: Bound[] } {
    const { probe, vouched } = this;
    const names = [...shown.keys()].filter(
      (name) => Math.max(0, probe.levels.of(name)) >= start && probe.levels.of(name) < end,
    );
    const given = this.#withFixed(shown);
    const isVouched = (name: string): boolean =>
      vouched.values.has(name) && sameBytes(vouched.values.get(name)!, shown.get(name)!);
    for (const node of probe.levels.stretchOf(names.filter(isVouched), (name) => given.has(name)))
      if (vouched.tight.has(node)) this.tight.add(node);
    const targets = names.filter((name) => !isVouched(name) && !this.#barriers.has(probe.levels.producerOf(name)!));
    const [accused, tight]: [Bound[], string[]] = [[], []];
    for (const step of walk(probe, given, targets, vouched.unrounded)) {
      if (!isBound(step)) continue;
      if (step.kind === "outside") accused.push(step);
      else if (isTight(step)) tight.push(step.name);
    }
    this.#credit(given, tight);
    return { given, accused };
  }

  /**
   * The proof on the fewest levels. An output that we added may have caused the fault, so unless that run ended as
   * the user's did, the fault must show with its cuts moved apart too.
   */
  async #confirmed(proof: Proof, shown: Tensors): Promise<Proof | undefined> {
    const again = (each: Tensors, span: Span): Proof | undefined => {
      const { given, accused } = this.#judged(each, span);
      const others = accused.map((bound) => proofOf(this.probe, this.config, given, bound));
      return others.find((other) => this.#overlap(proof, other));
    };
    if (proof.stretch.every((node) => this.probe.levels.ofNode(node) < 0)) return proof;
    const narrowest = (await this.#narrowed(this.probe.levels.spanOf(proof.stretch), again)) ?? proof;
    const endsAlike = [...this.outputs].every(
      ([name, tensor]) => shown.has(name) && sameBytes(tensor, shown.get(name)!),
    );
    return endsAlike || (await this.#tried(this.probe.levels.spanOf(narrowest.stretch, 1), again))
      ? narrowest
      : undefined;
  }

  async #tried<T>(span: Span, test: Test<T>, shownIn = (each: Span) => this.#shown(each)): Promise<T | undefined> {
    this.probe.options.onActivity?.(`narrowing a fault of ${this.config} down to ${span[1] - span[0]} levels`);
    const shown = await shownIn(span);
    return shown && test(shown, span);
  }

  /** Runs only the nodes of `whole`, fed from the vouched run. */
  #rehearsal(whole: Span): (span: Span) => Promise<Tensors | undefined> {
    const { probe, vouched } = this;
    const given = valuesBefore(probe, vouched, whole[0]);
    const isOwn = (name: string): boolean => !given.has(name) && probe.levels.of(name) >= whole[0];
    const ends = probe.levels
      .crossing((level) => level === whole[1])
      .filter((name) => isOwn(name) && vouched.values.has(name));
    const part = excerptFrom(
      probe,
      given,
      ends.map((name) => portOf(name, vouched.values.get(name)!)),
    );
    const computed = new Set(part.model.nodes.flatMap(({ outputs }) => outputs));
    return async (span) => {
      const names = [...this.#namesAt(span, () => false)].filter((name) => computed.has(name));
      const shown = await probe.show(names, this.config, part);
      return shown && new Map([...given, ...shown]);
    };
  }

  /** Bisects for the earliest end, then for the latest start, at which `test` still finds something. */
  async #bisected<T>([start, end]: Span, test: (span: Span) => Promise<T | undefined>): Promise<[Span, T | undefined]> {
    let best: T | undefined;
    for (let least = start + 1; least < end;) {
      const middle = (least + end) >> 1;
      const found = await test([start, middle]);
      if (found) [best, end] = [found, middle];
      else least = middle + 1;
    }
    for (let most = end - 1; start < most;) {
      const middle = (start + most + 1) >> 1;
      const found = await test([middle, end]);
      if (found) [best, start] = [found, middle];
      else most = middle - 1;
    }
    return [[start, end], best ?? (await test([start, end]))];
  }

  /** A large model takes long to compile, so an excerpt guesses the span. What counts is the run of the whole. */
  async #narrowed<T>(whole: Span, test: Test<T>): Promise<T | undefined> {
    if (!this.isCheap) {
      const rehearsal = this.#rehearsal(whole);
      const [guess, seen] = await this.#bisected(whole, (span) => this.#tried(span, test, rehearsal));
      const found = seen && (await this.#tried(guess, test));
      if (found) return found;
      // What only other outputs of ours brought about is gone here, and isn't worth a search.
      if (!(await this.#tried(whole, test))) return undefined;
    }
    return (await this.#bisected(whole, (span) => this.#tried(span, test)))[1];
  }
}
