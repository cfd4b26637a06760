import type { State } from "./state.js";

/** Why a campaign's silence says nothing, if it doesn't. */
export function whyTooLittle({ tally, errands, given, pending, stuckAt }: State): string | undefined {
  const { cases, ran, accepted, withdrawn } = tally;
  const givenJudged = given ? given.models - given.unusable.length - errands.length : 0;
  if (given && errands.length > 0) return `${errands.length} of the ${given.models} models of --corpus weren't run`;
  if (given && givenJudged === 0) return "none of the models of --corpus could be judged";
  if (cases === 0) return "no case was made";
  if (ran === 0) return `none of the ${cases} cases ran`;
  if (stuckAt !== undefined) return `it waited for case ${stuckAt} or one just after it through most of its time`;
  if (withdrawn > 0) return "the backend declined a model that it had run before";
  if (2 * accepted < cases) return `the backend compiled only ${accepted} of the ${cases} cases`;
  return pending.length > 0 ? `the triage of ${pending.length} failing cases hasn't ended` : undefined;
}
