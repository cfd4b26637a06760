// The records that a campaign starts with: the known ones, and those of earlier campaigns in its folder.
import { basename, resolve } from "node:path";
import type { Known } from "../findings/known.js";
import { recordsOf, type SavedFinding, type SavedRecord, soundFindingsIn, soundRecordsIn } from "../findings/store.js";
import { withPackedCases } from "./packing.js";
import type { State } from "./state.js";
import type { Given } from "./thread-state.js";

/** A record whose antidotes have cured so many cases in another campaign is loosened no further. */
const SETTLED_HITS = 10;

export interface GivenRecord extends SavedRecord {
  /** Present if it is known. */
  readonly link?: string;
}

export interface StartingRecords {
  readonly records: readonly GivenRecord[];
  /** Against a baseline, the shipped records explain nothing, as the head may have brought one of them back. */
  readonly probes: readonly GivenRecord[];
}

const isBuiltIn = (backend: string): boolean => /^\w+@/.test(backend);

const foreign = (records: SavedRecord[], link?: string): GivenRecord[] =>
  records.map((own) => ({ ...own, link, isForeign: true, isSettled: own.finding.count >= SETTLED_HITS }));

/** A plug-in may go by any name, so whether a record of the user's is its bug is left to the replay. */
export function knownRecords({ settings, backend }: State, known: Known): GivenRecord[] {
  const applies = ({ finding }: SavedFinding): boolean =>
    finding.environment.backend === backend.name ||
    (settings.known !== undefined && !(isBuiltIn(finding.backend) && isBuiltIn(settings.request.backend)));
  return known.findings
    .filter((own) => applies(own) && !own.finding.unfinished)
    .flatMap((own) => foreign(recordsOf(own), own.link));
}

export function startingRecords(out: string, state: State, known: Known): StartingRecords {
  const [{ settings, plan, findings }, listed] = [state, knownRecords(state, known)];
  if (settings.baseline && !settings.known) return { records: [], probes: listed };
  const isEarlier = ({ finding, path }: SavedFinding): boolean =>
    finding.backend === settings.request.backend &&
    !finding.unfinished &&
    finding.seed !== plan.seed &&
    !settings.baseline &&
    !findings.some(({ folder }) => folder === basename(path)) &&
    !listed.some((own) => resolve(own.path) === resolve(path));
  const earlier = soundFindingsIn(out)
    .filter(isEarlier)
    .flatMap(({ path }) => foreign(soundRecordsIn(path)));
  const all = [...listed, ...earlier];
  return { records: all.filter((own, at) => all.findIndex(({ key }) => key === own.key) === at), probes: [] };
}

export function givenJson({ records, probes }: StartingRecords): string {
  const [packed, others] = [records, probes].map((all) =>
    all.map(({ key, bug, facts, subject, isSettled, isForeign }) =>
      withPackedCases({
        key,
        bug,
        facts: { ...facts, ir: undefined, stack: undefined },
        subject,
        isSettled,
        isForeign,
      }),
    ),
  );
  return JSON.stringify({ records: packed, probes: others } satisfies Given);
}
