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
async function redis(port: number) {
  const server = owned(
    launch(
      "redis-server",
      ["--port", port, "--bind", "127.0.0.1", "--save", "", "--requirepass", PASSWORD],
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
  const campaign = ["fuzz", "--seed", "queue", "--cases", 500, "--json"];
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
