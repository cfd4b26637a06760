// Prints docs/tables.md from the code. Run `npm run docs` after changing an operator, a rewrite or an allowance.
import { EDITS } from "../dist/edits/table.js";
import { PATTERNS } from "../dist/generators/patterns/table.js";
import { REWRITES } from "../dist/generators/rewrites/table.js";
import { versionsOf } from "../dist/graph/signature.js";
import signatures from "../dist/graph/signatures.json" with { type: "json" };
import { liftsOperator } from "../dist/lifters/lift.js";
import { LANGUAGES } from "../dist/lifters/table.js";
import { allowance } from "../dist/ops/allowance.js";
import { DRAWN_OPS, OPERATORS } from "../dist/ops/table.js";

const table = (headings, rows) =>
  [headings, headings.map(() => "---"), ...rows].map((cells) => `| ${cells.join(" | ")} |`).join("\n");
const standard = new Set(
  signatures
    .map(([op]) => op)
    .filter((op) => typeof op === "string")
    .filter((op) => versionsOf(op).some(({ vendor }) => !vendor)),
);

const lifted = (language) => DRAWN_OPS.filter((op) => liftsOperator(language, op));
const unlifted = (language) => DRAWN_OPS.filter((op) => standard.has(op) && !liftsOperator(language, op));
const neverLifted = Object.values(LANGUAGES)
  .map(unlifted)
  .reduce((common, ops) => common.filter((op) => ops.includes(op)));
const liftedLine = (language) => {
  const others = unlifted(language).filter((op) => !neverLifted.includes(op));
  return `${language.title} gets ${lifted(language).length} operators${others.length ? `, and also lacks ${others.join(", ")}` : ""}.`;
};

const rewritesKeeping = (kept) =>
  [...REWRITES]
    .filter(([, { preserves }]) => preserves === kept)
    .map(([name, { when }]) => (when === "always" ? name : `${name} (${when})`))
    .join(", ");

const kinds = new Set(Object.values(EDITS).map(({ kind }) => kind));
const editsOf = (kind) => Object.keys(EDITS).filter((name) => EDITS[name].kind === kind);

console.log(`# Operators, rewrites, patterns, edits and allowances

\`npm run docs\` prints this page from the code.

## ${DRAWN_OPS.length} operators

${DRAWN_OPS.join(", ")}.

These have envelopes too, but are not generated: ${[...OPERATORS.keys()].filter((op) => !DRAWN_OPS.includes(op)).join(", ")}.

[Programs](programs.md) have ONNX's own operators, except for ${neverLifted.join(", ")}.

${Object.values(LANGUAGES).map(liftedLine).join(" ")}

## Operators without an envelope

A campaign doesn't generate these, and \`check\` can only [suspect](models.md#proved-or-suspected) a fault in them: ${[...standard].filter((op) => !OPERATORS.has(op)).join(", ")}, and every operator of another domain that isn't named above.

## ${REWRITES.size} rewrites

The brackets say when a rewrite applies. These keep every bit, up to the sign of zero: ${rewritesKeeping("bits")}.

These keep the exact result, but may round otherwise, and need finite values: ${rewritesKeeping("reals")}.

## ${PATTERNS.size} patterns

${[...PATTERNS.keys()].join(", ")}.

## Edits

An [antidote](findings.md) in \`finding.json\` names one of these.

${[...kinds].map((kind) => `- **${kind}:** ${editsOf(kind).join(", ")}.`).join("\n")}

## Allowances

The error that a function may have, in [roundings](arithmetic.md): of its result, of 1 (the floor), and of its argument.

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
