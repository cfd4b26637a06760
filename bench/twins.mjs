// Whether "known" hides a new bug, or cries wolf. Usage: twins.mjs [--cases 600] [--seed 1] [--workers N]
// A first campaign meets six planted faults. With its folder as --known, another seed must be green, and each fault's twin new.
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { equifuzz, here, scratch } from "./cli.mjs";
import { FIRSTS, TWIN_OPS } from "./planted/twins.mjs";

const text = (value) => ({ type: "string", default: value });
const { values } = parseArgs({ options: { cases: text("300"), seed: text("1"), workers: text("2") } });
const [backend, folder] = [["--backend", here("planted/flawless.mjs")], scratch()];
const twins = FIRSTS.map((name) => `${name}-twin`);

function newIn(name, known, planted) {
  const flags = ["--cases", values.cases, "--workers", values.workers, "--seed", `${String(values.seed)}-${name}`];
  const places = ["--known", join(folder, known), "--out", join(folder, name)];
  const args = ["fuzz", ...backend, ...flags, "--ops", TWIN_OPS, ...places];
  const { findings } = equifuzz(args, { PLANTED: planted.join() }).at(-1);
  const fresh = findings.filter((finding) => !finding.known);
  console.log(`${name}: ${fresh.length} new, ${findings.length - fresh.length} known`);
  return fresh.map(({ path }) => path);
}

/** The findings that fail with this fault alone, and not with `others`. */
function shownBy(paths, fault, others = []) {
  const failing = (planted) =>
    equifuzz(["check", ...paths, ...backend], { PLANTED: planted.join() }).map(({ faults }) => faults.length > 0);
  const [withIt, without] = paths.length > 0 ? [failing([fault]), failing(others)] : [];
  return paths.filter((_, at) => withIt[at] && !without[at]).length;
}

mkdirSync(join(folder, "nothing"));
const first = newIn("first", "nothing", FIRSTS);
const again = newIn("again", "first", FIRSTS);
const later = newIn("twins", "first", [...FIRSTS, ...twins]);
const rows = FIRSTS.map((name, at) => ({
  name,
  findings: shownBy(first, name),
  "of its twin": shownBy(later, twins[at], FIRSTS),
}));
console.table(rows);
for (const path of again) console.log(`taken for new: ${path}`);
process.exitCode = again.length === 0 && rows.every((row) => row.findings > 0 && row["of its twin"] > 0) ? 0 : 1;
