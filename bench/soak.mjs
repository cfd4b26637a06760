// Runs a long campaign, and prints the memory of all its processes every minute. Linux only.
// Usage: soak.mjs [FUZZ_FLAGS...]
import { spawn } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import { megabytesWithChildren } from "../dist/executor/host/memory.js";
import { MAIN, median, scratch } from "./cli.mjs";

const SETTLED_MINUTES = 10;
const flags = process.argv.length > 2 ? process.argv.slice(2) : ["--time", "30m", "--out", scratch()];
const campaign = spawn(process.execPath, [MAIN, "fuzz", ...flags], { stdio: ["ignore", "inherit", "inherit"] });
const isRunning = () => campaign.exitCode === null && campaign.signalCode === null;

const levels = [];
while (isRunning()) {
  const samples = [];
  // Garbage collection and new backend processes make single samples jump.
  while (isRunning() && samples.length < 12) samples.push(await sleep(5000, campaign.pid).then(megabytesWithChildren));
  if (isRunning()) console.log(`minute ${levels.push(median(samples))}: ${levels.at(-1).toFixed(0)} MB`);
}
const settled = levels.slice(SETTLED_MINUTES);
if (settled.length >= 20) {
  const [first, last] = [settled.slice(0, 10), settled.slice(-10)].map((own) => median(own).toFixed(0));
  console.log(`${first} MB in minutes 11 to 20, and ${last} MB in the last ten`);
}
process.exitCode = campaign.exitCode ?? 1;
