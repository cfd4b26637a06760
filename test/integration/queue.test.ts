import { existsSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { equifuzz, launch, outcomeOf, readJson, scratch, start, until } from "../support/cli.js";

const PASSWORD = "not-for-logs";

async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await new Promise((resolve) => server.once("listening", resolve));
  const { port } = server.address() as AddressInfo;
  await new Promise((resolve) => server.close(resolve));
  return port;
}

function owned<T extends { kill(signal: NodeJS.Signals): unknown }>(child: T) {
  onTestFinished(() => void child.kill("SIGKILL"));
  return child;
}

/** It saves nothing, so a restart loses every job. */
async function redis(port: number, password = PASSWORD) {
  const server = owned(
    launch(
      "redis-server",
      ["--port", port, "--bind", "127.0.0.1", "--save", "", "--requirepass", password],
      {},
      scratch(),
    ),
  );
  let log = "";
  server.stdout!.on("data", (chunk) => (log += chunk));
  await until(() => log.includes("Ready to accept"));
  return server;
}

test("two workers, one killed and Redis restarted midway, give a local run's result, and a stranger is refused", async () => {
  const aimed = ["--focus", "transposedMatMul,OneHot", "--exclude", "MatmulTransposeFusion,Resize"];
  const campaign = ["fuzz", "--seed", "queue", "--cases", 500, ...aimed, "--json"];
  const local = (await equifuzz([...campaign, "--out", scratch()])).last;
  const [port, out] = [await freePort(), scratch()];
  const queue = ["--queue", `redis://:${PASSWORD}@127.0.0.1:${port}`, "--workers", 1];
  const reached = (cases: number) =>
    until(() => existsSync(join(out, "campaign.json")) && readJson(out, "campaign.json").position > cases, 120);

  const server = await redis(port);
  const coordinator = owned(start([...campaign, ...queue, "--out", out]));
  const stranger = await equifuzz(["worker", ...queue, "--backend", "ort@1.23.2"]);
  expect([stranger.code, stranger.stderr]).toEqual([2, expect.stringContaining("refused")]);

  const [doomed, survivor] = [0, 1].map(() => owned(start(["worker", ...queue])));
  await reached(30);
  doomed.kill("SIGKILL");
  await reached(150);
  server.kill("SIGKILL");
  await server.done;
  expect(readJson(out, "campaign.json").finished).toBe(false);
  await redis(port);

  const result = await coordinator.done;
  survivor.kill("SIGINT");
  expect(outcomeOf(result.last)).toEqual(outcomeOf(local));
  const logs = [result, stranger, await survivor.done].flatMap(({ stdout, stderr }) => [stdout, stderr]);
  expect([...logs, JSON.stringify(readJson(out, "campaign.json"))].join()).not.toContain(PASSWORD);
  expect((await survivor.done).code).toBe(0);
  expect((await survivor.done).stderr).toMatch(/cases and [1-9]\d* shrinks?/);
});

const TINY = ["--ops", "Neg", "--nodes", 1, "--size", "small", "--seed", 1, "--json"];

test("a database that doesn't exist is refused, on either side", async () => {
  const port = await freePort();
  await redis(port);
  for (const [command, database, reason] of [
    [["fuzz", ...TINY, "--cases", 1, "--out", scratch()], "99", "DB index is out of range"],
    [["worker"], "99", "DB index is out of range"],
    [["worker"], "nightly", "it must have the form"],
  ] as const) {
    const { code, stderr } = await equifuzz([
      ...command,
      "--queue",
      `redis://:${PASSWORD}@127.0.0.1:${port}/${database}`,
    ]);
    expect([code, stderr]).toEqual([2, expect.stringContaining(reason)]);
  }
});

test("with a % in its password, a Redis that runs out of memory is named by both sides, and the work goes on", async () => {
  const [port, password] = [await freePort(), "100%sure%ff"];
  await redis(port, password);
  const limit = (bytes: number) =>
    launch("redis-cli", ["-h", "127.0.0.1", "-p", port, "config", "set", "maxmemory", bytes], {
      REDISCLI_AUTH: password,
    }).done;
  const queue = (spelled: string) => ["--queue", `redis://:${spelled}@127.0.0.1:${port}/1`, "--workers", 1];
  const out = scratch();
  const sides = [
    ["fuzz", ...TINY, "--out", out, ...queue(password)],
    ["worker", ...queue(encodeURIComponent(password))],
  ].map((args) => {
    const side = { child: owned(start(args)), said: "" };
    side.child.stderr!.on("data", (text) => (side.said += text));
    return side;
  });
  const bothSay = (words: RegExp) => until(() => sides.every(({ said }) => words.test(said)));
  await bothSay(/through the queue|Joined/);
  await limit(1);
  await bothSay(/can't be used, so the work waits: OOM/);
  expect((await equifuzz(["worker", ...queue(password)])).stderr).toMatch(/^equifuzz: Redis at .* OOM[^\n]*\n$/);
  const { position } = readJson(out, "campaign.json");
  await limit(0);
  await bothSay(/works again/);
  await until(() => readJson(out, "campaign.json").position > position + 20);
  expect(sides.map(({ said }) => said).join()).not.toContain("sure");
});
