// Plants each fault in turn, and runs a default campaign on it. Usage: planted.mjs [--time 40s] [--workers N] [--python PATH] [FAULT | none]...
// With --together, all the named faults are planted at once, in one campaign.
// With --out, the campaigns are kept, and a longer --time goes on with them.
// `none` is the control, and exits with 1 on a false alarm. It needs a Python with onnx.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { MEMORY_FILLS } from "../dist/findings/confirmation.js";
import { readFinding } from "../dist/findings/finding.js";
import { Known } from "../dist/findings/known.js";
import { equifuzz, here, median, scratch } from "./cli.mjs";
import { FAULTS } from "./planted/faults.mjs";

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    time: { type: "string", default: "40s" },
    workers: { type: "string" },
    together: { type: "boolean" },
    out: { type: "string" },
    python: { type: "string", default: "python3" },
  },
});
const [backend, folder] = [["--backend", here("planted/backend.mjs")], values.out ?? scratch()];
const names = positionals.length > 0 ? positionals.filter((name) => name !== "none") : Object.keys(FAULTS);

function campaign(name, PLANTED) {
  const out = join(folder, name);
  const workers = values.workers ? ["--workers", values.workers] : [];
  const flags = [
    "--time",
    values.time,
    ...workers,
    "--seed",
    name,
    "--out",
    out,
    ...(existsSync(out) ? ["--resume"] : []),
  ];
  const { findings } = equifuzz(["fuzz", ...backend, ...flags], { PLANTED }).at(-1);
  const entries = JSON.parse(readFileSync(join(out, "campaign.json"), "utf8")).findings;
  return findings.map((finding, at) => ({ ...finding, at: entries[at].at }));
}

const checked = (findings, flags, env) =>
  findings.length > 0 ? equifuzz(["check", ...findings.map(({ path }) => path), ...flags], env) : [];

const shared = values.together ? campaign("together", names.join()) : undefined;

/** A finding is a planted fault's if it has that operator, fails with that fault alone, and passes with none. */
function findingsOf(name) {
  const findings = (shared ?? campaign(name, name)).filter(({ ops }) => ops.includes(FAULTS[name].at.at(-1)));
  const sound = checked(findings, backend, { PLANTED: "", MALLOC_PERTURB_: String(MEMORY_FILLS.confirming) });
  const alone = shared && checked(findings, backend, { PLANTED: name });
  return findings.filter((_, at) => sound[at].faults.length === 0 && (alone?.[at].faults.length ?? 1) > 0);
}

/**
 * ONNX Runtime has bugs of its own, so the control has findings. Each needs a witness other than our oracle: it is a
 * confirmed bug, or ONNX's reference implementation passes the very check that ONNX Runtime fails.
 */
function control() {
  const [findings, known] = [campaign("none", ""), new Known()];
  const fresh = findings.filter(
    ({ path }) => !known.linkOf({ ...readFinding(join(path, "finding.json")), backend: "ort" }),
  );
  const reference = ["--backend", "py:reference_backend", "--python", values.python];
  const answers = checked(fresh, reference, { PYTHONPATH: here("../examples") });
  const alarms = fresh.filter((_, at) => answers[at].verdict.startsWith("wrong"));
  const witnessed = fresh.filter((_, at) => ["ok", "precision"].includes(answers[at].verdict));
  const unwitnessed = fresh.filter((finding) => !alarms.includes(finding) && !witnessed.includes(finding));
  console.log(
    `With no fault planted: ${findings.length - fresh.length} confirmed bugs, ${witnessed.length} more that the reference gets right, ${unwitnessed.length} that it can't run, and ${alarms.length} false alarms`,
  );
  for (const { id } of unwitnessed) console.log(`  to be read: ${id}`);
  for (const { id } of alarms) console.log(`  the reference is blamed too: ${id}`);
  if (alarms.length > 0) process.exitCode = 1;
}

const rows = names.map((name) => {
  const found = findingsOf(name);
  console.log(
    `${name.padEnd(26)} ${FAULTS[name].kind.padEnd(15)} ${found.map(({ id, nodes, at }) => `${id} (${nodes} nodes, ${at.toFixed(0)} s)`).join(", ") || "MISSED"}`,
  );
  return found;
});
const found = rows.filter((row) => row.length > 0);
if (rows.length > 0)
  console.log(
    `${found.length} of ${rows.length} found, ${rows.filter((row) => row.length === 1).length} as one finding, at a median of ${median(found.map(([first]) => first.nodes))} nodes`,
  );
if ((positionals.length === 0 && !shared) || positionals.includes("none")) control();
