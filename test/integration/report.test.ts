import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";
import { expect, onTestFinished, test } from "vitest";
import { equifuzz, scratch } from "../support/cli.js";
import { caseOf, node, saved, vector } from "../support/models.js";

const HOSTILE = '</pre></svg><img src=x onerror="document.title=1">&amp;';
const QUIET = [
  "--disable-gpu",
  "--disable-quic",
  "--no-first-run",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
];

test("the page sorts, filters, draws, and keeps a model's text as text", async () => {
  const [own, out, page, junit] = [scratch(), scratch(), join(scratch(), "report.html"), join(scratch(), "junit.xml")];
  await equifuzz(["fuzz", "--seed", "page", "--cases", 250, "--out", out]);
  await equifuzz([
    "minimize",
    saved(caseOf([node("Sign", ["x"], HOSTILE)], { x: vector("int64", ...Array(8).fill(2n ** 31n + 5n)) })),
    "--out",
    own,
  ]);
  const { findings } = (await equifuzz(["report", own, out, "--html", page, "--junit", junit, "--json"])).last;

  const executablePath =
    process.env.CHROMIUM ?? execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim();
  const browser = await chromium.launch({ executablePath, args: QUIET });
  onTestFinished(() => browser.close());
  const tab = await browser.newPage();
  const requests: string[] = [];
  tab.on("request", (request) => requests.push(request.url()));
  await tab.goto(pathToFileURL(page).href);

  const shown = tab.locator("#findings > tbody:visible");
  expect(await shown.count()).toBe(findings.length);
  await tab.getByRole("button", { name: "Count" }).click();
  const counts = (await shown.locator("> tr:first-child > td:nth-child(5)").allTextContents()).map(Number);
  expect(counts).toEqual(findings.map(({ count }: any) => count).sort((a: number, b: number) => a - b));

  await tab.getByLabel("Filter").fill("onerror");
  expect(await shown.count()).toBe(1);
  if ((await shown.getByRole("button").getAttribute("aria-expanded")) === "false")
    await shown.getByRole("button").click();
  expect(await shown.locator(".guilty text").allTextContents()).toEqual(["Sign"]);
  expect(await shown.innerText()).toMatch(/<img src=x[^]*Envelope[^]*equifuzz replay/);
  expect([await tab.locator("img").count(), await tab.title(), requests.length]).toEqual([0, "equifuzz report", 1]);

  const parse = `new DOMParser().parseFromString(${JSON.stringify(readFileSync(junit, "utf8"))}, "text/xml")`;
  expect(
    await tab.evaluate(`["parsererror", "failure, skipped"].map((name) => ${parse}.querySelectorAll(name).length)`),
  ).toEqual([0, findings.length]);
});
