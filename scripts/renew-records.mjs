// Keeps findings/confirmed in step with the code. It needs each record's backend installed.
//   renew-records.mjs [PREFIX...]    finds the blame and the antidotes of these records again
//   renew-records.mjs --from DIR [ID=RECORD...]
//                                    takes over what a campaign has learned of them: looser antidotes and further faces.
//                                    Each ID is a new finding there that you know to be a face of that record.
import { cpSync, existsSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { parseArgs } from "node:util";
import { Backend } from "../dist/executor/backend.js";
import { curesOf } from "../dist/findings/antidotes.js";
import { blameOf } from "../dist/findings/blame.js";
import { MEMORY_FILLS } from "../dist/findings/confirmation.js";
import { attemptsFor, Investigation } from "../dist/findings/investigation.js";
import { SHIPPED } from "../dist/findings/known.js";
import { recordedFailure } from "../dist/findings/live-records.js";
import { lossinessOf } from "../dist/findings/lossy.js";
import { FINDING_FILE, OTHER_FACES, recordsOf, soundFindingsIn } from "../dist/findings/store.js";

const { values, positionals } = parseArgs({ allowPositionals: true, options: { from: { type: "string" } } });

/** `equifuzz show` makes all else again. */
function write(path, finding) {
  const withoutFolders = (_, value) => (typeof value === "string" ? value.replace(/\S*\/equifuzz-\w+\//g, "") : value);
  const data = { ...finding, ir: undefined, stack: undefined, samples: [] };
  writeFileSync(join(path, FINDING_FILE), `${JSON.stringify(data, withoutFolders)}\n`);
  for (const name of readdirSync(path))
    if (!/^(model\.onnx|real_model\.py|finding\.json|test_data_set_\d+|also)$/.test(name))
      rmSync(join(path, name), { recursive: true });
}

async function renewed(record, backend) {
  const { finding } = record;
  const failure = await recordedFailure(record, backend);
  if (!failure) return undefined;
  const investigation = new Investigation(backend, failure);
  investigation.attempts = backend.request.memoryFill ? 1 : attemptsFor(finding.flaky);
  const lossiness = await lossinessOf(failure, backend);
  const { stage, readsUninitialized, disabled } = finding.blame;
  const blame = { ...(await blameOf(investigation, true, lossiness)), stage, readsUninitialized, disabled };
  if (readsUninitialized) blame.text += " The result comes from uninitialized memory.";
  const cures = lossiness
    ? { antidotes: [], relatives: [] }
    : await curesOf(investigation, blame.passes, backend.shrinkCalls);
  return { ...finding, ...cures, blame, count: 1 };
}

async function renew(records) {
  const backends = new Map();
  for (const record of records) {
    const { backend: name, blame } = record.finding;
    if (!backends.has(name)) backends.set(name, await Backend.open({ backend: name }));
    const backend = backends.get(name);
    const finding = await (blame.readsUninitialized
      ? backend.afresh(MEMORY_FILLS.confirming, (filled) => renewed(record, filled))
      : renewed(record, backend).then((own) => own ?? backend.afresh(undefined, (fresh) => renewed(record, fresh))));
    if (finding) write(record.path, finding);
    const told = finding?.antidotes.map(({ edit, to, telling }) => `${edit}${telling ? "!" : ""}=${to.join("|")}`);
    console.log(`${basename(record.path)}: ${told?.join(" ") ?? "DOESN'T FAIL AS RECORDED"}`);
  }
  for (const backend of backends.values()) await backend.close();
}

function learn(records, folder, faces) {
  for (const saved of soundFindingsIn(folder)) {
    const named = faces.get(saved.finding.id);
    for (const learned of recordsOf(saved)) {
      const own = records.find(({ key }) => key === learned.key);
      const first = records.find(({ key, path }) => (named ? basename(path) === named : key === learned.bug));
      const { antidotes, relatives } = learned.finding;
      if (named && !first) throw new Error(`there is no record ${named}`);
      if (own) write(own.path, { ...own.finding, antidotes, relatives });
      if (own || !first) continue;
      let number = 1;
      while (existsSync(join(first.path, OTHER_FACES, String(number)))) number++;
      const path = join(first.path, OTHER_FACES, String(number));
      cpSync(learned.path, path, { recursive: true, filter: (from) => basename(from) !== OTHER_FACES });
      write(path, { ...learned.finding, id: first.finding.id, count: 1, known: undefined });
    }
  }
}

const shipped = soundFindingsIn(SHIPPED);
const isWanted = ({ path }) =>
  positionals.length === 0 || positionals.some((prefix) => basename(path).startsWith(prefix));
if (values.from) learn(shipped.flatMap(recordsOf), values.from, new Map(positionals.map((pair) => pair.split("="))));
else await renew(shipped.filter(isWanted).flatMap(recordsOf));
