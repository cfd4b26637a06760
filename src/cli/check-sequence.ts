// Cases share a backend's process, as a start is slow. So a case may fail of damage that an earlier one has done.
import type { Backend } from "../executor/backend.js";
import type { Report } from "../findings/check.js";
import { MEMORY_FILLS } from "../findings/confirmation.js";
import { isFinding } from "../oracles/verdict.js";

/** A result is held back while its case may yet be blamed, so a process is given up after this long. */
const SHARING_MILLISECONDS = 10_000;
/** Damaged memory doesn't show every time. */
const ATTEMPTS = 3;

/** What became of a case: a report, or the complaint that says why it can't be used. */
export type Checked = { readonly path: string; readonly notes: readonly string[] } & (
  | { readonly report: Report; readonly complaint?: undefined }
  | { readonly report?: undefined; readonly complaint: string }
);

export class CheckSequence {
  constructor(
    readonly backend: Backend,
    readonly check: (path: string, backend: Backend) => Promise<Checked>,
    readonly strict = false,
  ) {}

  /** One result a case, in order. */
  async *of(paths: readonly string[]): AsyncGenerator<Checked> {
    let held: Checked[] = [];
    let start = performance.now();
    for (const path of paths) {
      const result = await this.check(path, this.backend);
      const fails = this.#fails(result);
      held = fails && held.length > 0 ? await this.#settled(held, result) : [...held, result];
      if (!fails && (held.length < 2 || performance.now() - start < SHARING_MILLISECONDS)) continue;
      yield* held.splice(0);
      await this.#renew();
      start = performance.now();
    }
    yield* held;
  }

  #fails({ report }: Checked): boolean {
    return report !== undefined && isFinding(report.verdict, this.strict);
  }

  #renew(): Promise<void> {
    const { greeting, host } = this.backend;
    return greeting.forks ? host.renew(0) : host.stop();
  }

  /** What a fresh process makes of a case after these others. */
  async #after(earlier: readonly Checked[], path: string): Promise<Checked> {
    await this.#renew();
    for (const each of earlier) await this.check(each.path, this.backend);
    return this.check(path, this.backend);
  }

  async #repeated(attempt: () => Promise<Checked>): Promise<Checked | undefined> {
    for (let count = 0; count < ATTEMPTS; count++) {
      const result = await attempt();
      if (this.#fails(result)) return result;
    }
    return undefined;
  }

  /** The results of the earlier cases and of the one that failed, with the failure on the case that causes it. */
  async #settled(earlier: readonly Checked[], failed: Checked): Promise<Checked[]> {
    const { path } = failed;
    const alone = await this.#after([], path);
    if (!alone.report || this.#fails(alone)) return [...earlier, alone];
    // A case that reads memory which nobody wrote finds only zeros in a fresh process.
    const own = await this.backend.afresh(MEMORY_FILLS.confirming, (filled) =>
      this.#repeated(() => this.check(path, filled)),
    );
    if (own) return [...earlier, own];

    const { verdict, faults, message } = failed.report!;
    const culprit = await this.#culpritIn(earlier, path);
    const blamed = culprit === undefined ? undefined : earlier[culprit];
    if (!blamed?.report) {
      const doubt = `it failed once, after other cases, and never again (${verdict}: ${message})`;
      return [...earlier, { ...alone, report: { ...alone.report, verdict: "inconclusive", doubt, message: doubt } }];
    }
    const corrupts = [...earlier.slice(culprit! + 1), failed].map((each) => each.path);
    const report = { ...blamed.report, verdict, faults, message, corrupts, dataSet: undefined };
    return [...earlier.with(culprit!, { ...blamed, report }), alone];
  }

  /** The place of the last of the earlier cases from which on they make this one fail. */
  async #culpritIn(earlier: readonly Checked[], path: string): Promise<number | undefined> {
    const failsFrom = (first: number): Promise<unknown> =>
      this.#repeated(() => this.#after(earlier.slice(first), path));
    if (!(await failsFrom(0))) return undefined;
    let [failing, passing] = [0, earlier.length];
    while (passing - failing > 1) {
      const middle = (failing + passing) >> 1;
      if (await failsFrom(middle)) failing = middle;
      else passing = middle;
    }
    return failing;
  }
}
