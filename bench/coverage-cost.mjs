// What collecting coverage costs in CPU time, and whether it changes an outcome or depends on earlier jobs.
// Usage: coverage-cost.mjs BACKEND [--cases 300] [--python PATH] [--history]
import { readdirSync, readFileSync } from "node:fs";
import { isDeepStrictEqual, parseArgs } from "node:util";
import { Backend } from "../dist/executor/backend.js";
import { supportOf } from "../dist/executor/support.js";
import { generateCase } from "../dist/generators/case.js";
import { judge } from "../dist/oracles/judge.js";

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { cases: { type: "string", default: "300" }, python: { type: "string" }, history: { type: "boolean" } },
});
const request = { backend: positionals[0] ?? "ort", python: values.python };
const TURN = 10;

/** Of a process and all below it, alive or not. */
function secondsOf(pid) {
  const fields = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ")[1].split(" ");
  const children = readdirSync(`/proc/${pid}/task`).flatMap((task) =>
    readFileSync(`/proc/${pid}/task/${task}/children`, "utf8").split(" ").filter(Boolean),
  );
  const own = fields.slice(11, 15).reduce((sum, ticks) => sum + ticks / 100, 0);
  return children.reduce((sum, child) => sum + secondsOf(child), own);
}

async function timed(work) {
  const start = secondsOf(process.pid);
  const result = await work();
  return [result, secondsOf(process.pid) - start];
}

async function opened(coverage) {
  const backend = await Backend.open({ ...request, coverage });
  const code = await backend.code();
  if (coverage && !code) throw new Error(`${request.backend} gives no coverage`);
  return { backend, code, seconds: [], judgements: [] };
}

const [plain, plainStart] = await timed(() => opened(false));
const [covered, coveredStart] = await timed(() => opened(true));
const space = { nodes: 10, support: await supportOf(plain.backend) };
const seen = new Set(covered.code.atLoad);
const caseAt = (index) => {
  const { recipe } = generateCase("coverage", index, space);
  return { model: recipe.graph, inputs: recipe.inputs };
};
const count = Number(values.cases);
for (let first = 0; first < count; first += TURN)
  for (const side of (first / TURN) % 2 ? [plain, covered] : [covered, plain]) {
    const cases = Array.from({ length: Math.min(TURN, count - first) }, (_, at) => caseAt(first + at));
    const [, seconds] = await timed(async () => {
      for (const each of cases) {
        const { reached = [], ...judgement } = await judge(each, side.backend, { covers: side === covered });
        side.judgements.push(judgement);
        for (const point of reached) seen.add(point);
        side.backend.settle(reached);
      }
    });
    side.seconds.push(seconds);
  }

const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);
const cost = (from) => {
  const [without, within] = [plain, covered].map(({ seconds }) => sum(seconds.slice(from)));
  return `${without.toFixed(2)} s without, ${within.toFixed(2)} s with: ${(within / without).toFixed(3)} times`;
};
const differing = plain.judgements.flatMap((each, at) => (isDeepStrictEqual(each, covered.judgements[at]) ? [] : [at]));
const failing = plain.judgements.filter(({ faults }) => faults.length > 0).length;
console.log(`${request.backend}: ${seen.size} of ${covered.code.size} ${covered.code.unit}`);
console.log(`start: ${plainStart.toFixed(2)} s without, ${coveredStart.toFixed(2)} s with`);
console.log(`${count} cases: ${cost(0)}\ntheir second half: ${cost(plain.seconds.length >> 1)}`);
const verdicts = differing.filter((at) => plain.judgements[at].verdict !== covered.judgements[at].verdict);
console.log(`${failing} cases have a fault, and the host died ${plain.backend.host.deaths} times`);
console.log(`verdicts that differ: [${verdicts.join()}], judgements that differ in any value: [${differing.join()}]`);
await Promise.all([plain.backend.close(), covered.backend.close()]);

if (values.history) {
  // The same cases in two orders, with nothing settled.
  const indices = Array.from({ length: Math.min(count, 100) }, (_, index) => index);
  const orders = [];
  for (const order of [indices, indices.toReversed()]) {
    const [{ backend }, reached] = [await opened(true), []];
    for (const at of order) reached[at] = new Set((await judge(caseAt(at), backend, { covers: true })).reached);
    orders.push(reached);
    await backend.close();
  }
  const atLoad = new Set(covered.code.atLoad);
  const unsteady = indices.map((at) =>
    [0, 1].flatMap((one) => [...orders[one][at]].filter((id) => !orders[1 - one][at].has(id) && !atLoad.has(id))),
  );
  const [points, all] = [new Set(unsteady.flat()), new Set(orders[0].flatMap((reached) => [...reached]))];
  const cases = unsteady.filter(({ length }) => length > 0).length;
  console.log(
    `in the other order, ${cases} of ${indices.length} cases differ, in ${points.size} of ${all.size} points`,
  );
  const places = (covered.code.files ?? []).flatMap((file) =>
    file.points.filter(({ id }) => points.has(id)).map((point) => `  ${file.path}: ${point.function}`),
  );
  for (const place of [...new Set(places)].slice(0, 20)) console.log(place);
}
