// Plants each fault in turn, and runs a default campaign on it. Usage: planted.mjs [--time 40s] [--workers N] [FAULT | none]...
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { MEMORY_FILLS } from "../dist/findings/confirmation.js";
import { equifuzz, here, median, scratch } from "./cli.mjs";
import { FAULTS } from "./planted/faults.mjs";

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { time: { type: "string", default: "40s" }, workers: { type: "string" } },
});
const [backend, folder] = [["--backend", here("planted/backend.mjs")], scratch()];
const names = positionals.length > 0 ? positionals.filter((name) => name !== "none") : Object.keys(FAULTS);

function campaign(name, PLANTED) {
  const out = join(folder, name);
  const workers = values.workers ? ["--workers", values.workers] : [];
  const { findings } = equifuzz(["fuzz", ...backend, "--time", values.time, ...workers, "--seed", name, "--out", out], {
    PLANTED,
  }).at(-1);
  const entries = JSON.parse(readFileSync(join(out, "campaign.json"), "utf8")).findings;
  // ONNX Runtime has faults of its own, some of which show only in filled memory.
  // A finding is a planted one's if it has that operator, and goes away with it.
  const faults = PLANTED ? [FAULTS[PLANTED]] : Object.values(FAULTS);
  const isPlanted = (ops) => faults.some(({ at }) => ops.includes(at.at(-1)));
  const sound =
    findings.length > 0
      ? equifuzz(["check", ...findings.map(({ path }) => path), ...backend], {
          PLANTED: "",
          MALLOC_PERTURB_: String(MEMORY_FILLS.confirming),
        })
      : [];
  return findings
    .map((finding, at) => ({ ...finding, at: entries[at].at }))
    .filter(({ ops }, at) => sound[at].faults.length === 0 && isPlanted(ops));
}

const rows = names.map((name) => {
  const found = campaign(name, name);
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
if (positionals.length === 0 || positionals.includes("none"))
  console.log(`With no fault planted: ${campaign("none", "").length} findings that aren't ONNX Runtime's own`);
