import { createHash } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { instance, type Viz } from "@viz-js/viz";
import { OPTIMIZED_FILE } from "../../executor/optimizer.js";
import type { Graph } from "../../graph/graph.js";
import { readStoredCase } from "../../onnx/case-folder.js";
import { decodeUnchecked } from "../../onnx/decode.js";
import { InputError } from "../../tensor/input-error.js";
import { neverRepeated } from "../finding.js";
import type { Finding } from "../finding.js";
import type { SavedFinding } from "../store.js";
import { changeHeadline, changeRows, codeText, wasNeverRun } from "./change.js";
import { chart, graphDrawing } from "./drawing.js";
import { causeLine } from "./listing.js";
import { Markup, markup } from "./markup.js";
import {
  type Compared,
  type Coverage,
  COVERAGE_TITLES,
  gapsIn,
  GROUPS,
  type Overview,
  replayCommand,
} from "./overview.js";
import { SCRIPT, STYLE } from "./page-assets.js";
import { detailsOf } from "./pull-request.js";

/** What an optimizer made of a finding's model, if that can be read at all. */
function optimizedIn(folder: string): Graph | undefined {
  const path = join(folder, OPTIMIZED_FILE);
  try {
    return existsSync(path) ? decodeUnchecked(readFileSync(path)) : undefined;
  } catch (error) {
    if (error instanceof InputError) return undefined;
    throw error;
  }
}

function drawings(viz: Viz, { finding, path }: SavedFinding): Markup {
  try {
    const { model, equivalent } = readStoredCase(path);
    const drawn = (graph?: Graph): Markup | undefined => graph && graphDrawing(viz, graph, finding.blame.node?.output);
    const optimized = optimizedIn(path);
    if (optimized) return markup`<div><h3>Before</h3>${drawn(model)}</div><div><h3>After</h3>${drawn(optimized)}</div>`;
    return markup`${[model, equivalent].map((graph) => graph && markup`<div>${drawn(graph)}</div>`)}`;
  } catch (error) {
    if (error instanceof InputError) return markup`<p>${error.message}</p>`;
    throw error;
  }
}

function valuesTable({ values, witness }: Finding): Markup | undefined {
  const all =
    values?.map((value, at) => ({ ...value, at: String(at) })) ??
    (witness ? [{ ...witness, inside: false, at: witness.index.join() }] : []);
  const rows = (all.length > 12 ? all.filter(({ inside }) => !inside).slice(0, 12) : all).map(
    ({ at, actual, lo, hi, inside }) =>
      markup`<tr class="${inside ? "" : "wrong"}"><td>${at}</td><td>${actual}</td><td>${lo === hi ? lo : `${lo} to ${hi}`}</td></tr>`,
  );
  return rows.length > 0
    ? markup`<table class="values"><tr><th>Element</th><th>Actual</th><th>Envelope</th></tr>${rows}</table>`
    : undefined;
}

function findingRows(viz: Viz, saved: SavedFinding & Partial<Compared>, isOpen: boolean): Markup {
  const { finding, group, remark } = saved;
  const { id, verdict, backend, nodes, count, known, flaky, blame } = finding;
  const link =
    known !== undefined &&
    (/^https?:\/\/\S+$/.test(known)
      ? markup`<a href="${known}" rel="noreferrer">known</a>`
      : markup`<span title="${known}">known</span>`);
  const status = [
    group ?? (!link && (finding.regression ? "regression" : "new")),
    link,
    flaky && (neverRepeated(finding) ? "never repeated" : "flaky"),
  ]
    .filter(Boolean)
    .map((part, at) => [at > 0 && ", ", part]);
  return markup`<tbody data-verdict="${verdict}" data-group="${group}" data-text="${[id, backend, ...finding.ops, ...blame.passes, finding.message].join(" ")}">
<tr><td><button aria-expanded="${String(isOpen)}">${id}</button><div class="cause">${causeLine(finding)}</div></td><td class="verdict">${verdict}</td><td>${backend}</td><td>${nodes}</td><td>${count}</td><td>${blame.passes.join(", ") || blame.kind}</td><td>${status}${remark && markup`<div class="muted">${remark}</div>`}</td></tr>
<tr ${isOpen ? "" : "hidden"}><td colspan="7"><div class="detail">${drawings(viz, saved)}<div><pre>${finding.message}</pre><p>${blame.text} ${detailsOf(saved).cure}</p>${valuesTable(finding)}<h3>Replay</h3><pre>${replayCommand(saved.path)}</pre></div></div></td></tr></tbody>\n`;
}

const gapLines = (coverage: Coverage, title: string): Markup[] =>
  gapsIn(coverage)
    .filter(([, names]) => names.length > 0)
    .map(
      ([why, names]) =>
        markup`<p><b>${why} ${title}: ${names.length}</b> <span class="muted">${names.join(", ")}</span></p>`,
    );

function changeSection(overview: Overview): Markup | undefined {
  const { change } = overview;
  if (!change) return undefined;
  const rows = changeRows(overview).map(
    ({ title, subject, text, isGap }) =>
      markup`<tr class="${isGap ? "wrong" : ""}"><th>${title}</th><td>${subject}</td><td>${text}</td></tr>`,
  );
  return markup`<h2>The change</h2><p class="${wasNeverRun(change) ? "alarm" : ""}">${changeHeadline(overview)}</p>${rows.length > 0 && markup`<table id="change">${rows}</table>`}`;
}

/** One page that needs no other file. */
export async function htmlOf(overview: Overview, comparison?: readonly Compared[]): Promise<string> {
  const viz = await instance();
  const [{ campaigns, coverage }, findings] = [overview, comparison ?? overview.findings];
  const groups = comparison
    ? GROUPS.map((group) => [group, comparison.filter((each) => each.group === group).length] as const)
    : [];
  const histories = campaigns.map(({ history }) => history);
  const figures = [
    ["cases", overview.cases.toLocaleString("en")],
    ["distinct findings", overview.findings.length],
    ...groups.filter(([group, count]) => count > 0 || group !== "unchecked"),
    ["tight", `${(100 * overview.tight).toFixed(1)}%`],
    ...(coverage.code ? [[`${coverage.code.unit} reached`, codeText({ ...coverage.code, unit: "" })]] : []),
    ...Object.entries(overview.verdicts).map(([name, count]) => [name, count.toLocaleString("en")]),
  ];
  const kinds = Object.entries(COVERAGE_TITLES) as [keyof typeof COVERAGE_TITLES, string][];
  const policy = `default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-${createHash("sha256").update(SCRIPT).digest("base64")}'`;
  return markup`<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="${policy}"><title>equifuzz report</title><style>${new Markup(STYLE)}</style></head><body>
<h1>equifuzz report</h1>
<div class="muted">${campaigns.map(({ backend, seed, generator, seconds }) => `${backend}, seed ${seed} (generator ${generator}), ${Math.round(seconds)} s`).join(" · ")}</div>
<dl>${figures.map(([name, value]) => markup`<div><dt>${name}</dt><dd>${value}</dd></div>`)}</dl>
${changeSection(overview)}
<div class="charts">${campaigns.length > 0 && [chart("Findings over time", histories, "findings"), kinds.map(([key, title]) => chart(`Exercised ${title}`, histories, key))]}</div>
<h2>Findings</h2>
<input id="filter" type="search" placeholder="Filter by operator, pass or text" aria-label="Filter" size="32">
<select id="verdict" aria-label="Verdict"><option value="">All verdicts</option>${[...new Set(findings.map(({ finding }) => finding.verdict))].map((verdict) => markup`<option>${verdict}</option>`)}</select>
${comparison && markup`<select id="group" aria-label="Since the earlier run"><option value="">New, gone and both</option>${groups.map(([group]) => markup`<option>${group}</option>`)}</select>`}
<table id="findings"><thead><tr>${["Finding", "Verdict", "Backend", "Nodes", "Count", "Blame", "Status"].map((name) => markup`<th><button>${name}</button></th>`)}</tr></thead>
${findings.map((saved, at) => findingRows(viz, saved, at === 0))}</table>${findings.length === 0 && markup`<p>No findings.</p>`}
${campaigns.length > 0 && markup`<h2>Never exercised</h2>${kinds.map(([key, title]) => gapLines(coverage[key], title))}`}
<script>${new Markup(SCRIPT)}</script></body></html>\n`.text;
}
