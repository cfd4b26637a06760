import { expect, test } from "vitest";
import { type AtlasState, unsurveyed } from "../src/campaign/atlas.js";
import { approachOf, distancesFrom, SAME_FILE } from "../src/campaign/nearness.js";
import type { Plan } from "../src/campaign/plan.js";
import { Reported } from "../src/campaign/reported.js";
import { type Order, Schedule } from "../src/campaign/schedule.js";
import { EVERYTHING, GENERATOR_VERSION } from "../src/generators/space.js";
import { range } from "../src/tensor/shape.js";

const PLAN: Plan = {
  generator: GENERATOR_VERSION,
  seed: "schedule",
  nodes: 10,
  size: "mixed",
  support: EVERYTHING,
  draws: [],
  strict: false,
  shard: { number: 1, of: 1 },
};

type Entries = AtlasState["entries"];
const entry = (group: string, position = -1, near = {}) => ({ ...unsurveyed(group), position, near, nodes: 2 });

function ordersOf(
  entries: Entries,
  count: number,
  plan = PLAN,
  leads: AtlasState["leads"] = [],
  suspects: number[] = [],
) {
  const [schedule, orders] = [new Schedule(plan, { entries, leads, suspects }), [] as Order[]];
  while (orders.length < count) orders.push(...schedule.from(orders.length, Infinity));
  return orders.slice(0, count);
}

const turnsOf = (orders: Order[], wanted: number) =>
  orders.flatMap(({ choice }) => (typeof choice === "object" && choice.entry === wanted ? (choice.turn ?? []) : []));

test("a campaign that plans as far ahead as it may has the cases of one that knows its whole atlas", () => {
  const all = range(60).map((at) => entry(`g${at % 7}`, 13 * at));
  const growing: Entries = [];
  const [schedule, orders] = [new Schedule(PLAN, { entries: growing, leads: [], suspects: [] }), [] as Order[]];
  let waits = 0;
  for (let counted = 0; orders.length < 1000;) {
    const next = schedule.from(orders.length, counted);
    orders.push(...next);
    if (next.length > 0) continue;
    waits++;
    growing.push(...all.filter(({ position }) => position === counted));
    counted++;
  }
  expect(waits).toBeGreaterThan(0);
  expect(orders.slice(0, 1000)).toEqual(ordersOf(all, 1000));
});

test("a thread tells again of what it reaches in a range that a queue repeats, or hands out late", () => {
  const reported = new Reported();
  const told = [50, 60, 50, 20, 50].map((position) => reported.fresh(["pass", 7], position).length);
  expect(told).toEqual([2, 0, 2, 2, 0]);
});

test("each turn of an entry comes once, and a late entry and a small group catch up", () => {
  const orders = ordersOf([...range(9).map(() => entry("many")), entry("one"), entry("late", 3000)], 5000);
  expect(turnsOf(orders, 0)).toEqual(range(turnsOf(orders, 0).length));
  expect(turnsOf(orders, 9).length).toBeGreaterThan(1.5 * turnsOf(orders, 0).length);
  expect(turnsOf(orders.slice(0, 3000), 10)).toEqual([]);
  expect(turnsOf(orders, 10).length).toBeGreaterThan(turnsOf(orders.slice(3500), 9).length);
});

test("the one entry of a rare pass gets as many neighbours as the many of a common one, and is drawn anew too", () => {
  const firing = (pass: string, group: string) => ({ ...entry(group), passes: [pass] });
  const orders = ordersOf([firing("rare", "r"), ...range(40).map((at) => firing("common", `g${at}`))], 2000);
  const common = range(40).flatMap((at) => turnsOf(orders, at + 1));
  expect(turnsOf(orders, 0).length).toBeGreaterThan(0.4 * common.length);
  expect(orders).toContainEqual({ choice: { entry: 0 } });
});

const plan = { ...PLAN, aims: [{ name: "a.py:3", lures: [], repeats: 0 }] };
const near = (group: string, distance: number, way = "") => entry(group, -1, { "a.py:3": { distance, way } });

test("a rare way through a change gets more neighbours than each graph of a common one", () => {
  const orders = ordersOf([...range(9).map((at) => near(`g${at}`, 0, "common")), near("other", 0, "rare")], 1000, plan);
  expect(turnsOf(orders, 9).length).toBeGreaterThan(1.5 * turnsOf(orders, 0).length);
});

test("a change gets most neighbours, the nearest first, and a share stays unaimed", () => {
  const entries = [near("hit", 0), near("close", 4), entry("elsewhere")];
  const [hit, close, elsewhere] = range(3).map((at) => turnsOf(ordersOf(entries, 2000, plan), at).length);
  expect([hit > 2 * close, close > elsewhere, elsewhere > 40]).toEqual([true, true, true]);
});

test("an aim that has shown a regression leaves most of its share to the others", () => {
  const two = { ...PLAN, aims: ["a", "b"].map((name) => ({ name, lures: [], repeats: 0 })) };
  const entries = ["a", "b"].map((name) => entry(name, -1, { [name]: { distance: 0 } }));
  const failing = range(48).filter((at) => turnsOf(ordersOf(entries, 48, two).slice(at, at + 1), 0).length > 0);
  const [a, b] = range(2).map((at) => turnsOf(ordersOf(entries, 1000, two, [], failing), at).length);
  expect([a > 40, b > 3 * a]).toEqual([true, true]);
});

test("each lead is cut once, a pass before a point", () => {
  const leads = [7, "Fusion", 9].map((wanted, position) => ({ position, wanted }));
  expect(ordersOf([], 400, PLAN, leads).flatMap(({ lead }) => lead?.wanted ?? [])).toEqual(["Fusion", 7, 9]);
});

test("a run is as near to a change as the last place before it that it reached, on either side", () => {
  const point = (id: number, line: number, name = "rule") => ({ id, lines: [line], function: name });
  const points = [point(0, 2), point(1, 4), point(2, 6), point(3, 9), point(4, 20, "other")];
  const map = { unit: "branches", isCheap: true, size: 5, fingerprint: "", files: [{ path: "a.py", points }] };
  const hunk = { file: "a.py", head: [4, 4], base: [6, 7] } as const;
  const base = distancesFrom([hunk], map, "base");
  const nearest = (distances: typeof base, reached: number[]) => approachOf(distances, reached)?.distance;
  const ways = [[2, 3], [1, 2, 3, 4], [2]].map((reached) => approachOf(base, reached)!.way);
  expect([ways[0] === ways[1], ways[0] === ways[2]]).toEqual([true, false]);
  expect([[0], [0, 1], [2], [4], []].map((reached) => nearest(base, reached))).toEqual([2, 1, 0, SAME_FILE, undefined]);
  expect(nearest(distancesFrom([hunk], map, "head"), [1])).toBe(0);
});
