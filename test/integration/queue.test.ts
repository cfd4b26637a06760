import { existsSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { equifuzz, launch, outcomeOf, readJson, scratch, start, until } from "../support/cli.js";
import { plugIn } from "../support/plug-in.js";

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
async function redis(port: number, password = PASSWORD, more: unknown[] = []) {
  const server = owned(
    launch(
      "redis-server",
      ["--port", port, "--bind", "127.0.0.1", "--save", "", "--requirepass", password, ...more],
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

test("a baseline goes through the queue, and a worker without it is refused", async () => {
  const port = await freePort();
  await redis(port);
  const queue = ["--queue", `redis://:${PASSWORD}@127.0.0.1:${port}`, "--workers", 1];
  const wrongIn = (ops: string) => plugIn({ onRun: `if (${ops}) y.data[0] = -7` });
  const [head, base] = [
    ["--backend", wrongIn('has("Sin") || has("Cos")')],
    ["--baseline", wrongIn('has("Sin")')],
  ];
  const cases = ["--ops", "Sin,Cos", "--nodes", 1, "--size", "small", "--seed", 1, "--cases", 12, "--json"];
  const coordinator = owned(start(["fuzz", ...head, ...base, ...queue, ...cases, "--out", scratch()]));
  expect(await equifuzz(["worker", ...head, ...queue])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("--baseline"),
  });
  owned(start(["worker", ...head, ...base, ...queue]));
  const { code, last } = await coordinator.done;
  expect([code, last.findings, last.baseline.old > 0]).toMatchObject([1, [{ ops: ["Cos"], regression: true }], true]);
});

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

/** Both sides of a short campaign. */
async function campaignThrough(url: string, env = {}) {
  const worker = owned(start(["worker", "--queue", url, "--workers", 1], env));
  const coordinator = await equifuzz(["fuzz", ...TINY, "--cases", 3, "--out", scratch(), "--queue", url], env);
  if (coordinator.code === 0) worker.kill("SIGINT");
  return [coordinator, await worker.done];
}

test("REDISS:// means TLS in any spelling, and the password never travels without it", async () => {
  const [port, folder] = [await freePort(), scratch()];
  const [key, certificate] = [join(folder, "key.pem"), join(folder, "certificate.pem")];
  const subject = ["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"];
  await launch("openssl", [
    "req",
    "-x509",
    "-newkey",
    "rsa:2048",
    "-nodes",
    "-keyout",
    key,
    "-out",
    certificate,
    ...subject,
  ]).done;
  await redis(0, PASSWORD, [
    "--tls-port",
    port,
    "--tls-cert-file",
    certificate,
    "--tls-key-file",
    key,
    "--tls-auth-clients",
    "no",
  ]);
  const sides = await campaignThrough(`REDISS://:${PASSWORD}@127.0.0.1:${port}`, { NODE_EXTRA_CA_CERTS: certificate });
  expect([sides.map(({ code }) => code), sides[0].last.cases]).toEqual([[0, 0], 3]);

  let heard = "";
  const plain = createServer((socket) =>
    socket.once("data", (bytes) => ((heard += bytes.toString("latin1")), socket.destroy())),
  );
  await new Promise((resolve) => plain.listen(0, "127.0.0.1", () => resolve(undefined)));
  onTestFinished(() => void plain.close());
  for (const scheme of ["REDISS", "Rediss", " rediss"]) {
    heard = "";
    const url = `${scheme}://:${PASSWORD}@127.0.0.1:${(plain.address() as AddressInfo).port}`;
    const { code, stderr } = await equifuzz(["worker", "--queue", url]);
    // A TLS handshake begins with this byte.
    expect([code, heard[0], (heard + stderr).includes(PASSWORD)]).toEqual([2, "\x16", false]);
  }
});

async function redisWithRules(rules: string) {
  const port = await freePort();
  await redis(port, PASSWORD, ["--user", "fuzzer", "on", `>${PASSWORD}`, "&*", "+@all", ...rules.split(" ")]);
  return `redis://fuzzer:${PASSWORD}@127.0.0.1:${port}`;
}

test.each([
  ["~* -eval", "EVAL"],
  ["~* -evalsha", "EVALSHA"],
  ["~* -info", "INFO"],
  ["~* -bzpopmin", "BZPOPMIN"],
  ["~equifuzz:*", "the keys bull:equifuzz:*"],
  ["~bull:*", "the keys equifuzz:*"],
])("a user with the rules %s is told on both sides that the queue needs %s", async (rules, need) => {
  for (const { code, stderr } of await campaignThrough(await redisWithRules(rules)))
    expect([code, stderr.trim().split("\n").at(-1)]).toEqual([
      2,
      expect.stringContaining(`the queue needs ${need}: NOPERM`),
    ]);
});

test("the documented rules are enough, and a command that only the queue's scripts call is named when it is denied", async () => {
  const keys = "~equifuzz:* ~bull:equifuzz:*";
  expect((await campaignThrough(await redisWithRules(`${keys} -@dangerous +info`))).map(({ code }) => code)).toEqual([
    0, 0,
  ]);
  let said = "";
  const coordinator = owned(
    start(["fuzz", ...TINY, "--out", scratch(), "--queue", await redisWithRules(`${keys} -xadd`)]),
  );
  coordinator.stderr!.on("data", (text) => (said += text));
  await until(() => said.includes("denies what the queue needs"), 30);
  expect(said).not.toContain(PASSWORD);
});
