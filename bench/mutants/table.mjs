/**
 * The unit tests of each area, the quickest first. test/pins.test.ts is in none: it fails whenever a generated case
 * changes, for better or worse.
 */
export const AREAS = {
  operators: [
    "test/operators/rules.test.ts",
    "test/operators/allowances.test.ts",
    "test/envelopes.test.ts",
    "test/kernels.test.ts",
    "test/operators/agreement.test.ts",
  ],
  profiles: ["test/profiles.test.ts"],
  generators: ["test/generator-guards.test.ts"],
  triage: ["test/known.test.ts", "test/explanation.test.ts", "test/blame.test.ts"],
  verdicts: ["test/decide.test.ts", "test/tightness.test.ts"],
};

const inArea = (area, rows) => rows.map(([name, file, from, to]) => ({ area, name, file, from, to }));

/** A row is a name, a file under src, a text that occurs once in it, and what takes its place. */
// prettier-ignore
export const MUTANTS = [
  ...inArea("operators", [
    ["Softmax's allowance times 100", "ops/allowance.ts", "relative: 12,", "relative: 1200,"],
    ["the sum's error times 4", "ops/interval/sum.ts", "const error = Math.max(", "const error = 4 * Math.max("],
    ["ConvTranspose's SAME_UPPER swapped", "ops/convolution.ts", 'mode === "SAME_UPPER"', 'mode === "SAME_LOWER"'],
    ["the sum's error halved", "ops/interval/sum.ts", "Math.expm1(roundings *", "Math.expm1(0.5 * roundings *"],
    ["Erf's absolute allowance doubled", "ops/allowance.ts", "erf: { relative: 8, floor: 10,", "erf: { relative: 8, floor: 20,"],
    ["interpolation's allowance doubled", "ops/allowance.ts", "relative: 8, argument: 16,", "relative: 16, argument: 32,"],
    ["an exact sum has paid for its roundings", "ops/interval/sum.ts", "terms > 1 && lo[index] < hi[index]", "terms > 1"],
    ["a product forgets its right operand's radius", "ops/interval/dot.ts", "rowRadii[at] + columnRadii[at]", "rowRadii[at]"],
    ["an integer sum's overflow goes unseen", "ops/interval/integer.ts", " || this.#positive > range[1]", ""],
    ["subnormals may not be flushed", "ops/interval/rounding.ts", "lo > 0 && lo < normal ? 0 : lo", "lo"],
    ["Round takes ties upwards", "ops/interval/curve.ts", "rounded % 2 !== 0 ? rounded - 1", "rounded % 2 !== 0 ? rounded"],
    ["AveragePool always counts its padding", "ops/pooling.ts", 'call.flag("count_include_pad")', "true"],
    ["ArgMax ignores select_last_index", "ops/ranking.ts", 'call.flag("select_last_index")', "false"],
    ["Max beside a NaN must be NaN", "ops/interval/order.ts", "if (mayBeNaN(a, i)) out.lo[i] = Math.min(out.lo[i], b.lo[i]);", ""],
  ]),
  ...inArea("profiles", [
    ["remembered results ignore the profile", "oracles/envelopes.ts", "known.profile === profile &&", ""],
    ["an accumulated sum can't merge with a factor", "ops/profiled.ts", "{ ...held(paid, dtype), terms }", "{ ...held(paid, dtype), mass: undefined, terms: undefined }"],
  ]),
  ...inArea("generators", [
    ["no redraw of loose nodes", "generators/grow.ts", "need(loose || tightShare(", "need(true || tightShare("],
    ["near misses never made", "generators/graph.ts", "nearMiss ? mutated(", "false ? mutated("],
  ]),
  ...inArea("verdicts", [
    ["requireOverlap off", "oracles/plan.ts", "if (place) throw new NotEquivalent", "if (false) throw new NotEquivalent"],
    ["a rerun's values aren't judged", "oracles/decide.ts", "[outcome.outputs, outcome.rerun]", "[outcome.outputs]"],
    ["one right run clears the later ones", "oracles/decide.ts", "!(cleared && sameBytes(cleared.get(name)!, actual))", "!cleared"],
    ["ok needs no tight element", "oracles/decide.ts", "tight >= MOSTLY &&", ""],
    ["a difference between runs goes unsaid", "oracles/compare.ts", "relative: 1e-2, absolute: 1e-3", "relative: 1, absolute: 1e-3"],
    ["a NaN is inside any envelope", "tensor/envelope.ts", "? mayBeNaN(envelope, index)", "? true"],
    ["an element that may be NaN is tight", "tensor/tightness.ts", "if (nan && nan[i] !== 0) continue;", ""],
  ]),
  ...inArea("triage", [
    ["stars alone know everything", "findings/known.ts", "/[\\w-]/.test(glob) ?", "true ?"],
    ["an antidote that a case defies doesn't count", "findings/explanation.ts", "if (isTried && trial.defied.size === 0) return", "if (trial) return"],
    ["the rest of a known case goes unjudged", "findings/triage.ts", "await restOf(failure, explanation.results, this.backend)", "undefined"],
    ["errors from two places are one", "findings/kinship.ts", "sameSymptom(own!.investigation.symptom, other.investigation.symptom)", "true"],
    ["needless options are kept", "findings/reduction.ts", ") options = fewer;", ");"],
  ]),
];
