// Prints docs/tables.md from the code. Run `npm run docs` after changing an operator, a rewrite or an allowance.
import { EDITS } from "../dist/edits/table.js";
import { PATTERNS } from "../dist/generators/patterns/table.js";
import { MUTATIONS } from "../dist/generators/patterns/mutate.js";
import { REWRITES } from "../dist/generators/rewrites/table.js";
import { versionsOf } from "../dist/graph/signature.js";
import signatures from "../dist/graph/signatures.json" with { type: "json" };
import { liftsOperator } from "../dist/lifters/lift.js";
import { LANGUAGES } from "../dist/lifters/table.js";
import { allowance } from "../dist/ops/allowance.js";
import { DRAWN_OPS, OPERATORS } from "../dist/ops/table.js";

const table = (headings, rows) =>
  [headings, headings.map(() => "---"), ...rows].map((cells) => `| ${cells.join(" | ")} |`).join("\n");
const siteOf = ({ ops }) => (!ops ? "any value" : ops.length > 9 ? "elementwise operators" : ops.join(", "));
const SITES = { spellOut: "an operator with a body", fuse: "the parts of one", roll: "an unrolled If, Loop or Scan" };
const withBodies = DRAWN_OPS.filter((op) => OPERATORS.get(op).body);
const standard = new Set(
  signatures
    .map(([op]) => op)
    .filter((op) => typeof op === "string")
    .filter((op) => versionsOf(op).some(({ vendor }) => !vendor)),
);

console.log(`# Operators, rewrites, patterns, edits and allowances

\`npm run docs\` prints this page from the code.

## ${DRAWN_OPS.length} operators

${DRAWN_OPS.join(", ")}.

These have envelopes too, but are not generated: ${[...OPERATORS.keys()].filter((op) => !DRAWN_OPS.includes(op)).join(", ")}.

These have a body, which spells them out in other operators: ${withBodies.join(", ")}.

${Object.values(LANGUAGES)
  .map((language) => {
    const ops = DRAWN_OPS.filter((op) => liftsOperator(language, op));
    const others = DRAWN_OPS.filter((op) => standard.has(op) && !ops.includes(op));
    return `${ops.length} are [lifted](programs.md) to ${language.title}: all of ONNX's own but ${others.join(", ")}.`;
  })
  .join("\n\n")}

## Operators without an envelope

A campaign doesn't generate these, and \`check\` can only [suspect](real-models.md#proved-or-suspected) a fault in them.

Of ONNX's own domain: ${[...standard].filter((op) => !OPERATORS.has(op)).join(", ")}.

Of other domains: all of ai.onnx.ml and of the training domains, and every operator of com.microsoft that isn't named above.

## ${REWRITES.size} rewrites

"Bits" are kept up to the sign of zero. A rewrite that keeps only the "reals" also needs finite operands and results.

${table(
  ["Rewrite", "Keeps", "At", "When"],
  [...REWRITES].map(([name, rewrite]) => [name, rewrite.preserves, SITES[name] ?? siteOf(rewrite), rewrite.when]),
)}

## ${PATTERNS.size} patterns

${[...PATTERNS.keys()].join(", ")}.

A near miss changes one or two of: ${Object.keys(MUTATIONS).join(", ")}.

## Edits

The shrinker takes the edits that make a case simpler, stage by stage. An [antidote](findings.md) gives another value to what an edit sets.

${table(
  ["Edit", "Kind", "Shrinks in the stage", "Sets"],
  Object.entries(EDITS).map(([name, { kind, simpler, setting }]) => [
    name,
    kind,
    simpler?.[0] ?? "",
    setting?.about.replace(
      "{}",
      kind === "attribute"
        ? "an attribute"
        : name === "laterResults" || (kind === "spelling" && name !== "passing")
          ? "a node"
          : "an operand",
    ) ?? "",
  ]),
)}

## Allowances

In roundings, that is half ULPs: of the result, of 1, and of the argument.

${table(
  ["Name", "Result", "Floor", "Argument", "Reason"],
  Object.entries(allowance).map(([name, { relative, floor = "", argument = "", reason }]) => [
    name,
    relative,
    floor,
    argument,
    reason,
  ]),
)}`);
