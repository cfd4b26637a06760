// A campaign's result in Markdown, for a pull request or a job's summary.
import { graphText, visible } from "../../graph/text.js";
import { InputError } from "../../tensor/input-error.js";
import { curesText } from "../antidotes.js";
import { fenced } from "../markdown.js";
import { type SavedFinding, storedCase } from "../store.js";
import { changeLines, codeText, wasNeverRun } from "./change.js";
import { causeLine, isNew } from "./listing.js";
import { type Overview, replayCommand } from "./overview.js";

const GRAPH_LINES = 16;
/** GitHub takes a summary of at most a megabyte. */
const MOST_SECTIONS = 50;

export interface Details {
  readonly graph: string;
  /** What cures it, and what the baseline makes of it. */
  readonly cure: string;
}

export function detailsOf({ finding, path }: SavedFinding): Details {
  const { antidotes, baseline, blame } = finding;
  const there =
    baseline && (baseline.verdict === "ok" ? "The baseline passes." : `The baseline gives ${baseline.verdict}.`);
  try {
    const subject = storedCase(path);
    const lines = graphText(subject.model, subject.inputs).split("\n");
    const graph = [...lines.slice(0, GRAPH_LINES), ...(lines.length > GRAPH_LINES ? ["..."] : [])].join("\n");
    return {
      graph,
      cure: [antidotes && !blame.byDesign && curesText(subject, antidotes), there].filter(Boolean).join(" "),
    };
  } catch (error) {
    if (error instanceof InputError) return { graph: error.message, cure: there ?? "" };
    throw error;
  }
}

/** All that comes from a model or a backend stands in a fence, where it stays text. */
function sectionOf(saved: SavedFinding): string[] {
  const [{ finding, path }, { graph, cure }] = [saved, detailsOf(saved)];
  const account = [causeLine(finding, Infinity), "", graph, "", finding.blame.text, cure].join("\n");
  return [`### \`${finding.id}\``, fenced(account), fenced(replayCommand(path), "sh")];
}

function changeSection(overview: Overview): string[] {
  const [headline, ...details] = changeLines(overview, MOST_SECTIONS);
  return headline ? [`**${headline}**`, ...(details.length > 0 ? [fenced(details.join("\n"))] : [])] : [];
}

export function markdownOf(overview: Overview): string {
  const { campaigns, findings, cases, against, coverage, change } = overview;
  const fresh = findings.filter(({ finding }) => isNew(finding));
  const unjudged = campaigns.find((campaign) => campaign.unjudged !== undefined)?.unjudged;
  const noun = against ? "regression" : "new finding";
  const verdict =
    fresh.length > 0
      ? `${fresh.length} ${noun}${fresh.length > 1 ? "s" : ""}`
      : unjudged
        ? "too little was judged"
        : `no ${noun}`;
  const known = findings.filter(({ finding }) => finding.known !== undefined).length;
  const facts = [
    ...campaigns.map(
      ({ seed, backend, baseline, cases: own, seconds }) =>
        `Seed ${seed} on ${backend}${baseline ? ` against ${baseline}` : ""}: ${own} cases in ${Math.round(seconds)} s`,
    ),
    ...(campaigns.length > 1 ? [`${cases} cases in all`] : []),
    ...(coverage.code ? [`Code reached: ${codeText(coverage.code)}`] : []),
    ...(unjudged ? [`Too little was judged: ${unjudged}`] : []),
    ...(against ? baselineLines(against) : []),
    ...(known > 0 ? [`Known findings: ${known}`] : []),
  ];
  const more = fresh.length > MOST_SECTIONS ? [`The campaign's folder has ${fresh.length - MOST_SECTIONS} more.`] : [];
  const blocks = [
    `## equifuzz: ${verdict}${change && wasNeverRun(change) ? `, ${fresh.length > 0 || unjudged ? "and" : "but"} your change was never run` : ""}`,
    fenced(facts.join("\n")),
    ...changeSection(overview),
    ...fresh.slice(0, MOST_SECTIONS).flatMap(sectionOf),
    ...more,
  ];
  return `${visible(blocks.join("\n\n"))}\n`;
}

export const baselineLines = ({ old, compared, fixed, fixedFindings }: NonNullable<Overview["against"]>): string[] => [
  `Old: ${old} failing cases fail on the baseline too`,
  `Fixed: ${fixed} of ${compared} sampled passing cases${fixedFindings.length > 0 ? `, and ${fixedFindings.length} known findings,` : ""} fail on the baseline`,
];
