import { requireOwnCode } from "../campaign/recorded-code.js";
import type { BackendRequest } from "../executor/backends/definition.js";
import { type Replayed, type Replayer, type Status, withReplayers } from "../findings/replay.js";
import { causeLine } from "../findings/report/listing.js";
import { InputError } from "../tensor/input-error.js";
import { about } from "./check.js";
import { Complaints, TOO_LITTLE_JUDGED } from "./complaints.js";
import {
  BACKEND_OPTIONS,
  BUDGET_OPTIONS,
  budgetOf,
  type Options,
  requestOf,
  SHAPING_OPTIONS,
  type Verb,
} from "./options.js";
import { complain, note, oneLine, print, printJson, wrapped } from "./output.js";
import { progressNotes } from "./progress.js";
import { type Cell, tableText } from "./replay-table.js";
import { findingsUnder, type Target, targetOf } from "./replay-targets.js";
import { standInFor } from "./stand-in.js";
import { resultText } from "./verdicts.js";

/** What `git bisect run` takes for "can't tell". */
export const CANT_TELL = 125;
const BISECT_CODES: Record<Status, number> = { fixed: 0, failing: 1, changed: CANT_TELL, unknown: CANT_TELL };

/** The backends on the command line, or else the recorded one. The command line's other flags win too. */
function requestsFor({ recorded }: Target, options: Options): BackendRequest[] {
  if (options.backend) return options.backend.map((name) => requestOf({ ...options, backend: [name] }));
  const given = requestOf(options);
  if (!recorded) return [given];
  const { folder, backend, python, configs } = recorded;
  requireOwnCode({ backend, python: given.python === undefined ? python : undefined }, folder);
  const own = { backend, python: given.python ?? python, configs: given.configs ?? configs };
  return [{ ...given, ...own }];
}

class Replaying {
  readonly complaints = new Complaints();
  readonly #replaced = new Set<string>();
  sawFinding = false;
  /** Why the first case that can't tell can't. */
  doubt?: string;

  constructor(
    readonly options: Options,
    readonly replayerFor: (request: BackendRequest) => Replayer,
    readonly isTable: boolean,
  ) {}

  /** A cell for each backend. What goes wrong with one case or one backend leaves the others their turn. */
  async cellsOf(operand: string): Promise<Cell[]> {
    const cells: Cell[] = [];
    await this.#guarded(operand, async () => {
      const found = await targetOf(operand, this.options);
      const target = { ...found, strict: this.options.strict ?? found.strict };
      const requests = requestsFor(target, this.options);
      for (const request of requests) {
        const replayed = await this.#guarded(operand, async () =>
          this.replayerFor(this.#available(request)).replay(target),
        );
        if (replayed) this.#show(operand, target, replayed, requests.length > 1);
        cells.push(replayed);
      }
    });
    return cells;
  }

  #available(request: BackendRequest): BackendRequest {
    const backend = this.options.backend ? request.backend : standInFor(request);
    if (
      request.python === undefined &&
      backend !== request.backend &&
      this.#replaced.size < this.#replaced.add(request.backend).size
    )
      note(`${request.backend} isn't installed, so ${backend} stands in for it`);
    return { ...request, backend };
  }

  async #guarded<T>(operand: string, work: () => Promise<T>): Promise<T | undefined> {
    try {
      return await work();
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      this.complaints.add(about(operand, error) as InputError);
      return undefined;
    }
  }

  #show(
    operand: string,
    { finding }: Target,
    { backend, report, status, doubt, remains }: Replayed,
    isOneOfSeveral: boolean,
  ): void {
    this.sawFinding ||= status === "failing" || status === "changed";
    this.doubt ??= doubt && `${operand}: ${doubt}`;
    if (this.options.json)
      return printJson({ case: operand, ...report, backend, id: finding?.id, status, remains, unjudged: doubt });
    if (this.isTable) return;
    print(resultText(isOneOfSeveral ? backend : `${operand} on ${backend}`, report));
    if (remains) print(wrapped(`  Its own case passes now, but it still fails so if ${oneLine(remains)}.`));
    else if (status === "changed")
      print(wrapped(`  That has changed. It was ${finding!.verdict}, in ${oneLine(causeLine(finding!))}`));
  }
}

export const replay: Verb = {
  usage: "replay <SEED:INDEX[@GENERATOR]|FINDING|DIR...>",
  help: "run saved findings, or cases of a campaign, on one backend or several",
  options: [
    ...BACKEND_OPTIONS,
    ...SHAPING_OPTIONS,
    "guided",
    "noGuided",
    "coverage",
    "noCoverage",
    ...BUDGET_OPTIONS,
    "out",
    "strict",
    "bisect",
    "json",
  ],
  run(given, options) {
    const onActivity = progressNotes(note);
    return withReplayers({ budget: budgetOf(options), onActivity, isAlone: options.bisect }, async (replayerFor) => {
      const operands = given.flatMap((operand) => findingsUnder(operand) ?? operand);
      if (options.bisect && (operands.length !== 1 || (options.backend?.length ?? 1) > 1))
        throw new InputError("--bisect: it takes one finding and one backend");
      const isTable = operands.length !== 1 || operands[0] !== given[0];
      const replaying = new Replaying(options, replayerFor, isTable);
      const rows: [string, Cell[]][] = [];
      for (const operand of operands) {
        if (isTable) onActivity(`replaying ${rows.length + 1} of ${operands.length}`);
        rows.push([operand, await replaying.cellsOf(operand)]);
      }
      if (isTable && !options.json) print(tableText(rows, options.backend));
      if (options.bisect) return BISECT_CODES[rows[0][1][0]?.status ?? "unknown"];
      const [code, doubt] = [
        replaying.complaints.code || Number(replaying.sawFinding),
        rows.length === 0 ? "there is no finding to replay" : replaying.doubt,
      ];
      if (code !== 0 || doubt === undefined) return code;
      complain(`too little was judged: ${doubt}`);
      return TOO_LITTLE_JUDGED;
    });
  },
};
