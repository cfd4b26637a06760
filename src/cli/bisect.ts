import type { BackendDefinition } from "../executor/backends/definition.js";
import { releaseOf } from "../executor/backends/release.js";
import { definitionOf } from "../executor/backends/table.js";
import { AdapterFault } from "../executor/host/host.js";
import { install } from "../executor/install/install.js";
import { inOrder, type Release } from "../executor/install/releases.js";
import { installedNames } from "../executor/install/store.js";
import { type Answer, type Edge, edgeIn } from "../findings/release-search.js";
import { withReplayers } from "../findings/replay.js";
import { InputError } from "../tensor/input-error.js";
import { BUDGET_OPTIONS, budgetOf, type Options, requestOf, type Verb } from "./options.js";
import { note, oneLine, print, printJson } from "./output.js";
import { cellText } from "./replay-table.js";
import { type Target, targetOf } from "./replay-targets.js";

interface Trial {
  readonly release: string;
  readonly status: Answer;
  readonly verdict?: string;
}

/** The releases of one backend, each installed and tried when it is first asked about. */
class Releases {
  readonly trials: Trial[] = [];
  /** By obstacle: the releases that are listed, but can't be had. */
  readonly leftOut: Record<string, string[]> = {};
  readonly #definition: BackendDefinition;
  readonly #installed: readonly string[];

  constructor(
    readonly family: string,
    readonly target: Target,
    readonly options: Options,
  ) {
    this.#definition = definitionOf(family);
    this.#installed = installedNames().flatMap((name) => (name.startsWith(`${family}@`) ? releaseOf(name)! : []));
  }

  readonly isAtHand = (release: string): boolean => this.#installed.includes(release);

  async all(): Promise<string[]> {
    if (this.options.releases) return this.options.releases.map((release) => releaseOf(`${this.family}@${release}`)!);
    const listed = await this.#definition.releases!().catch((error: unknown): Release[] => {
      if (!(error instanceof InputError)) throw error;
      note(`warning: only the installed releases are tried, as ${error.message}`);
      return [];
    });
    const had = [...listed.flatMap(({ version, obstacle }) => (obstacle ? [] : version)), ...this.#installed];
    for (const version of inOrder(listed.map((release) => release.version)))
      if (!had.includes(version))
        (this.leftOut[listed.find((release) => release.version === version)!.obstacle!] ??= []).push(version);
    for (const [obstacle, versions] of Object.entries(this.leftOut))
      note(`Left out: ${versions.join(", ")}: ${obstacle}`);
    return had;
  }

  readonly ask = async (release: string): Promise<Answer> => {
    const known = this.trials.find((trial) => trial.release === release);
    if (known) return known.status;
    const backend = `${this.family}@${release}`;
    let trial: Trial = { release, status: "unknown" };
    try {
      let isQuiet = false;
      await install(backend, () => (isQuiet ||= (note(`Installing ${backend}`), true)));
      const request = requestOf({ ...this.options, backend: [backend] });
      const replayed = await withReplayers({ budget: budgetOf(this.options), isAlone: true }, (on) =>
        on(request).replay(this.target),
      );
      const { verdict } = replayed.report;
      trial = { release, status: verdict === "unsupported" ? verdict : replayed.status, verdict };
      note(`${backend}: ${{ failing: "fails", fixed: "passes" }[replayed.status as string] ?? cellText(replayed)}`);
    } catch (error) {
      if (!(error instanceof InputError || error instanceof AdapterFault)) throw error;
      note(`${backend}: can't tell: ${oneLine(error.message)}`);
    }
    this.trials.push(trial);
    return trial.status;
  };
}

function edgesText(family: string, back: Edge, forth: Edge): string {
  const untold = ({ untold: all }: Edge): string =>
    all.length === 0 ? "" : ` ${inOrder([all[0], all.at(-1)!]).join(" to ")} can't tell.`;
  return [
    back.lacks === undefined
      ? `Already in ${family}@${back.has}, and no earlier release is seen to pass.${untold(back)}`
      : `First in ${family}@${back.has}, after ${back.lacks} passed.${untold(back)}`,
    forth.lacks === undefined
      ? `Not seen fixed: ${family}@${forth.has} still has it.${untold(forth)}`
      : `Fixed in ${family}@${forth.lacks}, after ${forth.has} failed.${untold(forth)}`,
  ].join("\n");
}

export const bisect: Verb = {
  usage: "bisect <FINDING>",
  help: "find the first release of a backend that has a finding, and the first that fixed it",
  options: ["backend", "releases", "configs", "set", "timeout", "memory", ...BUDGET_OPTIONS, "out", "strict", "json"],
  async run([operand], options) {
    const found = await targetOf(operand, options);
    const target = { ...found, strict: options.strict ?? found.strict };
    const named = options.backend ? requestOf(options).backend : (target.recorded?.backend ?? "ort");
    if (!definitionOf(named).releases)
      throw new InputError(
        `${named} has no releases to install. For its commits, give git bisect run the command replay --bisect`,
      );
    const family = named.split("@")[0];
    const releases = new Releases(family, target, options);
    const recorded = target.recorded?.backend.startsWith(`${family}@`) ? target.recorded.backend : family;
    const likely = [releaseOf(named), releaseOf(recorded)].filter((release) => release !== undefined);
    const listed = await releases.all();
    const all = inOrder(options.releases ? listed : [...listed, ...likely]);
    // A case that records no release may fail only in the newest, or in one that is at hand.
    const guesses = [
      ...likely.filter((release) => all.includes(release)),
      ...all.slice(-1),
      ...all.filter((release) => options.releases ?? releases.isAtHand(release)).toReversed(),
    ];
    let start = -1;
    for (const release of guesses)
      if (start < 0 && (await releases.ask(release)) === "failing") start = all.indexOf(release);
    if (start < 0) {
      note(
        `${operand} fails as recorded on none of the releases that were tried. Name one that has it: --backend ${family}@VERSION`,
      );
      return 1;
    }
    const back = await edgeIn(all.slice(0, start + 1).toReversed(), releases.ask, releases.isAtHand);
    const forth = await edgeIn(all.slice(start), releases.ask, releases.isAtHand);
    if (!options.json) print(edgesText(family, back, forth));
    else
      printJson({
        case: operand,
        backend: family,
        lastWithout: back.lacks ?? null,
        first: back.has,
        last: forth.has,
        fixed: forth.lacks ?? null,
        untold: inOrder([...back.untold, ...forth.untold]),
        leftOut: Object.entries(releases.leftOut).map(([reason, versions]) => ({ releases: versions, reason })),
        trials: releases.trials,
      });
    return 0;
  },
};
