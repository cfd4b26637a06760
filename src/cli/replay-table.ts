import type { Replayed, Status } from "../findings/replay.js";
import { counted } from "./output.js";

/** Nothing where the replay couldn't be made. */
export type Cell = Replayed | undefined;

const STATUS_WORDS: Record<Status, string> = {
  failing: "still failing",
  fixed: "fixed",
  changed: "changed",
  unknown: "can't tell",
};

const statusOf = (cell: Cell): Status => cell?.status ?? "unknown";

export function cellText(cell: Cell): string {
  const words = STATUS_WORDS[statusOf(cell)];
  if (cell?.remains) return `${words}: a neighbour fails`;
  const isOpen = cell?.status === "changed" || cell?.status === "unknown";
  return isOpen && cell.report.verdict !== "ok" ? `${words}: ${cell.report.verdict}` : words;
}

function totalsOf(cells: readonly Cell[]): string {
  const totals = Object.entries(STATUS_WORDS).flatMap(([status, words]) => {
    const { length } = cells.filter((cell) => statusOf(cell) === status);
    return length > 0 ? `${length} ${words}` : [];
  });
  return totals.join(", ");
}

/** A row for each finding, and a column for each backend that was `named`, or one for those that are recorded. */
export function tableText(rows: readonly (readonly [string, readonly Cell[]])[], named?: readonly string[]): string {
  if (rows.length === 0) return counted(0, "finding");
  const columns = (named ?? ["its backend"]).map((name, at) => {
    const cells = rows.map(([, own]) => own[at]);
    const backends = new Set(cells.flatMap((cell) => cell?.backend ?? []));
    // A plug-in's name is its whole path.
    const heading = backends.size === 1 && !(named && name.includes("/")) ? [...backends][0] : name;
    const texts = [heading, ...cells.map(cellText)];
    const width = Math.max(...texts.map(({ length }) => length));
    return { texts: texts.map((text) => text.padEnd(width)), total: `${heading}: ${totalsOf(cells)}` };
  });
  const lines = ["finding", ...rows.map(([operand]) => operand)].map((name, at) =>
    [...columns.map(({ texts }) => texts[at]), name].join("  "),
  );
  return [...lines, "", ...columns.map(({ total }) => total)].join("\n");
}
