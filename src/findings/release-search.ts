// Finds the releases between which a finding came and went, from one that is known to have it.
import { inOrder } from "../executor/install/releases.js";
import type { Status } from "./replay.js";

/** `unsupported`: the release declines the model. Releases only gain operators, so all earlier ones would too. */
export type Answer = Status | "unsupported";

export interface Edge {
  /** The farthest release that was seen to have the finding. */
  readonly has: string;
  /** The nearest one beyond it that passes. Absent if none does. */
  readonly lacks?: string;
  /** Those beyond `has`, and before `lacks`, that could not tell. */
  readonly untold: readonly string[];
}

/**
 * Bisects `releases`, which lead away from the first, the one that has the finding. A release that `isAtHand` is asked
 * before one that would have to be installed.
 */
export async function edgeIn(
  releases: readonly string[],
  ask: (release: string) => Promise<Answer>,
  isAtHand: (release: string) => boolean,
): Promise<Edge> {
  const leadsBack = inOrder(releases)[0] !== releases[0];
  const skipped = new Set<number>();
  let [has, lacks] = [0, releases.length];
  for (;;) {
    const open = [...releases.keys()].filter((at) => at > has && at < lacks && !skipped.has(at));
    if (open.length === 0)
      return { has: releases[has], lacks: releases[lacks], untold: releases.slice(has + 1, lacks) };
    const atHand = open.filter((at) => isAtHand(releases[at]));
    const choices = atHand.length > 0 ? atHand : open;
    const at = choices[choices.length >> 1];
    const answer = await ask(releases[at]);
    if (answer === "failing") has = at;
    else if (answer === "fixed") lacks = at;
    else for (const other of answer === "unsupported" && leadsBack ? open : [at]) if (other >= at) skipped.add(other);
  }
}
