// What has changed between two runs. A campaign can simply miss a bug, so what seems gone is replayed.
import { loadCases } from "../cases/feed.js";
import type { BackendRequest } from "../executor/backends/definition.js";
import type { Finding } from "../findings/finding.js";
import { familyOf } from "../findings/known.js";
import { areOneBug } from "../findings/record.js";
import { type Replayed, type Replayer, replayOf } from "../findings/replay.js";
import { mostUrgentFirst } from "../findings/report/listing.js";
import { type Compared, GROUPS, type Overview } from "../findings/report/overview.js";
import type { SavedFinding } from "../findings/store.js";
import { InputError } from "../tensor/input-error.js";
import { ForeignCode, recordedIn, requireOwnCode } from "./recorded-code.js";

export interface Comparing {
  /** The user's flags. With a `backend`, that is the one on which the earlier findings are replayed. */
  readonly given: Partial<BackendRequest>;
  readonly replayerFor: (request: BackendRequest) => Replayer;
  readonly complain: (error: InputError) => void;
  readonly warn: (line: string) => void;
}

/** A backend, and a folder that names it. */
interface Origin {
  readonly backend: string;
  readonly path: string;
}

const originsOf = ({ campaigns, findings }: Overview): Origin[] => [
  ...findings.map(({ finding, path }) => ({ backend: finding.backend, path })),
  ...campaigns,
];

/** The other run's latest backend of the same kind, or the only kind that it has. */
function counterpartOf({ backend }: Finding, origins: readonly Origin[]): Origin | undefined {
  const isAlone = new Set(origins.map((origin) => familyOf(origin.backend))).size === 1;
  return origins.findLast((origin) => isAlone || familyOf(origin.backend) === familyOf(backend));
}

async function replayedOn(
  { backend, path }: Origin,
  saved: SavedFinding,
  given: Comparing["given"],
  { replayerFor }: Comparing,
): Promise<Replayed> {
  const recorded = given.backend === undefined ? recordedIn(path, backend, given) : {};
  requireOwnCode(recorded, path);
  const replayer = replayerFor({ ...recorded, ...given, backend });
  return replayer.replay(replayOf(saved, loadCases(saved.path)));
}

/** What became of an earlier finding that this run didn't meet. */
async function fateOf(saved: SavedFinding, origin: Origin | undefined, how: Comparing): Promise<Compared> {
  const unchecked = (remark: string): Compared => ({ ...saved, group: "unchecked", remark });
  if (!origin) return unchecked("this run has no backend of its kind");
  try {
    const { status, backend, report, doubt } = await replayedOn(origin, saved, how.given, how);
    if (status === "fixed") return { ...saved, group: "gone", remark: `passes on ${backend}` };
    if (status === "unknown") return unchecked(`${backend} can't tell: ${doubt}`);
    const remark = status === "failing" ? "still fails" : `now fails in another way (${report.verdict})`;
    return { ...saved, group: "both", remark: `not met in this run, but ${remark}`, replayed: status };
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    how.complain(error);
    return unchecked("it could not be replayed");
  }
}

/** Whether the earlier run missed a new finding, or its backend didn't have it. Only another backend can tell. */
async function historyOf(saved: SavedFinding, origin: Origin | undefined, how: Comparing): Promise<Compared> {
  const fresh: Compared = { ...saved, group: "new" };
  if (!origin || origin.backend === saved.finding.backend) return fresh;
  try {
    const { timeoutSeconds, memoryMegabytes } = how.given;
    const { status, backend } = await replayedOn(origin, saved, { timeoutSeconds, memoryMegabytes }, how);
    const remarks = {
      fixed: `a regression: passes on ${backend}`,
      failing: `fails on ${backend} too`,
      changed: `fails in another way on ${backend}`,
      unknown: `${backend} can't tell`,
    };
    return { ...fresh, remark: remarks[status], replayed: status };
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    const reason = error instanceof ForeignCode ? "you haven't named that code before" : error.message;
    how.warn(`the new findings weren't tried on ${origin.backend}: ${reason}`);
    return fresh;
  }
}

/** Every finding of either run, once, by group and then by urgency. */
export async function compared(now: Overview, earlier: Overview, how: Comparing): Promise<Compared[]> {
  const [nowOrigins, earlierOrigins] = [now, earlier].map(originsOf);
  const isPair = (own: SavedFinding, { finding }: SavedFinding): boolean =>
    areOneBug(own.finding, finding) &&
    familyOf(counterpartOf(finding, nowOrigins)?.backend ?? "") === familyOf(own.finding.backend);
  const all: Compared[] = [];
  for (const saved of now.findings) {
    const isOld = earlier.findings.some((other) => isPair(saved, other));
    all.push(
      isOld ? { ...saved, group: "both" } : await historyOf(saved, counterpartOf(saved.finding, earlierOrigins), how),
    );
  }
  for (const saved of earlier.findings.filter((other) => !now.findings.some((own) => isPair(own, other)))) {
    const { backend } = how.given;
    const origin = backend === undefined ? counterpartOf(saved.finding, nowOrigins) : { backend, path: saved.path };
    all.push(await fateOf(saved, origin, how));
  }
  return GROUPS.flatMap((group) => mostUrgentFirst(all.filter((each) => each.group === group)));
}
