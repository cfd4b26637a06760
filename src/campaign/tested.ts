// What campaigns have run of the compiler's code, and of a change to it.
import type { ChangeAccount, CodeCoverage } from "../findings/report/overview.js";
import { DRAWN_OPS } from "../ops/table.js";
import { type Code, hasReached, merged } from "./code-reached.js";
import { isAside } from "./sources.js";
import type { State } from "./state.js";

/** The points of two builds don't add up, so only the campaigns on the last one's build count. */
function onLastBuild(states: readonly State[]): State[] {
  const last = states.findLast(({ code }) => code);
  return states.filter(({ code }) => code?.fingerprint === last?.code!.fingerprint);
}

export function codeOf(states: readonly State[]): Code | undefined {
  const codes = onLastBuild(states).flatMap(({ code }) => code ?? []);
  return codes.length > 0 ? merged(codes) : undefined;
}

function changedLines(code?: Code): Record<"reached" | "missed" | "atLoad", string[]> {
  const sorted = { reached: new Set<string>(), missed: new Set<string>(), atLoad: new Set<string>() };
  for (const { file, lines } of code?.changed ?? [])
    for (const { line, points, atLoad } of lines) {
      const isReached = points.some((point) => hasReached(code!, point));
      sorted[isReached ? "reached" : atLoad ? "atLoad" : "missed"].add(`${file}:${line}`);
    }
  return { reached: [...sorted.reached], missed: [...sorted.missed], atLoad: [...sorted.atLoad] };
}

/** In how many cases an operator stood or a pass fired. Nothing for a pass that the backend doesn't log. */
function casesWith(name: string, states: readonly State[]): number | undefined {
  const passes = [...new Set(states.flatMap(({ backend }) => backend.passes))].filter(
    (pass) => pass === name || pass.replace(/L\d$/, "") === name,
  );
  const sum = (table: "ops" | "passes", key: string): number =>
    states.reduce((total, { tally }) => total + (tally[table][key] ?? 0), 0);
  if (passes.length > 0) return Math.max(...passes.map((pass) => sum("passes", pass)));
  return DRAWN_OPS.includes(name) ? sum("ops", name) : undefined;
}

export function testedBy(all: readonly State[]): { code?: CodeCoverage; change?: ChangeAccount } {
  const [states, code] = [onLastBuild(all), codeOf(all)];
  const aimed = states.filter(({ plan }) => plan.change);
  const counts = code && { reached: code.reached, total: code.total, unit: code.unit };
  if (aimed.length === 0) return { code: counts };
  const { reached, missed, atLoad } = changedLines(code);
  const files = new Set(aimed.flatMap(({ plan }) => plan.change!.map(({ file }) => file)));
  const unknown = [...files].filter((path) => !isAside(path) && !code?.changed.some(({ file }) => file === path));
  const names = new Set(
    aimed.flatMap(({ plan }) =>
      (plan.aims ?? []).map(({ name }) => name).filter((name) => !plan.focus?.includes(name)),
    ),
  );
  const aims = unknown.length > 0 ? [...names].map((name) => ({ name, cases: casesWith(name, states) })) : [];
  return {
    code: counts && { ...counts, changed: { reached, missed } },
    change: { status: statusOf({ reached, missed, atLoad, unknown }), atLoad, unknown, aims },
  };
}

function statusOf(
  lists: Record<"reached" | "missed" | "atLoad" | "unknown", readonly string[]>,
): ChangeAccount["status"] {
  const [reached, missed, atLoad, unknown] = [lists.reached, lists.missed, lists.atLoad, lists.unknown].map(
    ({ length }) => length > 0,
  );
  if (reached) return missed || unknown ? "partly-run" : "run";
  if (unknown) return "unknown";
  return missed ? "never-run" : atLoad ? "at-load" : "no-code";
}
