// Which of the real models in findings/confirmed still show their bug?
// Usage: real-models.mjs --python PYTHON [--python PYTHON...] [PREFIX...]
// Each script runs in the environment that has most of the versions that its docstring pins.
import { execFileSync, spawnSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { here } from "./cli.mjs";

const HOME = here("../findings/confirmed");
const LIST = `
from importlib.metadata import distributions, version
for name in {each.name for each in distributions()}:
    print(f"{name.lower().replace('_', '-')}=={version(name).split('+')[0]}")`;

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { python: { type: "string", multiple: true } },
});
if (!values.python) throw new Error("name at least one environment with --python");
const env = { ...process.env, ORT_DISABLE_TELEMETRY: "1" };
const environments = values.python.map((python) => ({
  python,
  installed: execFileSync(python, ["-c", LIST], { encoding: "utf8" }).split("\n"),
}));

function environmentFor(script) {
  const pins = readFileSync(script, "utf8").match(/[\w-]+==\d\S*/g);
  return environments
    .map(({ python, installed }) => ({ python, lacking: pins.filter((pin) => !installed.includes(pin)) }))
    .toSorted((a, b) => a.lacking.length - b.lacking.length)[0];
}

/** A script names its own bug, so any other failure, such as a missing import, only breaks it. */
function outcomeOf({ status, signal, stdout, stderr, error }) {
  if (error) return ["breaks", error.message];
  if (status === 0) return ["passes", ""];
  if (/^SIG(SEGV|ABRT|FPE)$/.test(signal) && stdout.includes("BUG if this crashes")) return ["shows", signal];
  const named = status === 1 && /^BUG: .*/m.exec(stderr);
  return named ? ["shows", named[0]] : ["breaks", signal ?? stderr.trim().split("\n").at(-1)];
}

const outcomes = readdirSync(HOME)
  .filter((name) => positionals.length === 0 || positionals.some((prefix) => name.startsWith(prefix)))
  .flatMap((name) => {
    const script = join(HOME, name, "real_model.py");
    if (!existsSync(script)) return [];
    const { python, lacking } = environmentFor(script);
    const [outcome, text] = outcomeOf(spawnSync(python, [script], { env, encoding: "utf8", timeout: 600_000 }));
    console.log(`${name}: ${outcome}${lacking.length > 0 ? ` (not on ${lacking.join(" ")})` : ""} ${text}`);
    return outcome;
  });

const count = (outcome) => outcomes.filter((own) => own === outcome).length;
console.log(
  `Of ${outcomes.length}, ${count("shows")} show their bug, ${count("passes")} pass and ${count("breaks")} break.`,
);
process.exitCode = Number(count("breaks") > 0);
