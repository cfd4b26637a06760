// What `check` makes of a case when there is a baseline.
import type { Backend } from "../executor/backend.js";
import type { Baseline, Standing } from "../findings/baseline.js";
import { type Report, whyUnjudged } from "../findings/check.js";
import type { Fault } from "../oracles/verdict.js";
import type { Checked, CheckSequence } from "./check-sequence.js";

/** A real model may have an old faulty node and a new one. */
const faultsOf = (report?: Report): Fault[] => [...(report?.faults ?? []), ...(report?.faultyNodes ?? [])];

export async function compared(
  checked: Checked,
  baseline: Baseline,
  sequenceOn: (backend: Backend) => CheckSequence,
): Promise<Checked> {
  const { path, report } = checked;
  if (!report) return checked;
  async function reportOn(backend: Backend): Promise<Report | undefined> {
    const results: Checked[] = [];
    for await (const result of sequenceOn(backend).of([path, ...(report!.corrupts ?? [])])) results.push(result);
    return results[0].report;
  }
  const theirs = await reportOn(baseline.backend);
  const own = faultsOf(report).find((fault) => baseline.standingAmong(faultsOf(theirs), fault).kind !== "old");
  const standingOn = async (fresh: Baseline): Promise<Standing> =>
    fresh.standingAmong(faultsOf(await reportOn(fresh.backend)), own!);
  const failsOn = async (fresh: Backend): Promise<boolean> =>
    faultsOf(await reportOn(fresh)).some(({ verdict, output }) => verdict === own!.verdict && output === own!.output);
  const regression = own !== undefined && (await baseline.repeated(standingOn, failsOn)) !== undefined;
  const there = {
    backend: baseline.backend.pinned,
    verdict: theirs?.verdict ?? "unsupported",
    unjudged: theirs && whyUnjudged(theirs),
  };
  return { ...checked, report: { ...report, regression, baseline: there } };
}
