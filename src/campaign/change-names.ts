// For a compiler without line coverage: the passes and operators that changed files and functions are named after.
import { posix } from "node:path";
import { OPERATORS } from "../ops/table.js";
import type { Change } from "./change.js";
import { isAside } from "./sources.js";

/** What a pass does, which its name and its file's often say in other words. */
const VERBS =
  /^(fus(e|ions?)|eliminat(e|ions?)|optimi[sz](e|er|ations?)|transform(er|ations?)?|rewrite|rules?|pass(es)?)$/;
/** What a file's name says besides its subject. */
const PADDING = /^(ops?|impl|base|helpers?|utils?|common|kernels?|onnx|cpu|ref|l\d)$/;
/** A shorter word stands only for itself. */
const SHORTEST_ABBREVIATION = 3;

interface Name {
  /** All its letters, as a file spells MatMul `matmul` or `mat_mul`. */
  readonly letters: string;
  readonly subject: readonly string[];
  readonly isPass: boolean;
}

const wordsOf = (text: string): string[] =>
  text
    .replace(/([a-z\d])([A-Z])|([A-Z])([A-Z][a-z])/g, "$1$3 $2$4")
    .toLowerCase()
    .split(/[^a-z\d]+/)
    .filter(Boolean);

const hasVerb = (text: string): boolean => wordsOf(text).some((word) => VERBS.test(word));

function parsed(text: string, isPass = hasVerb(text)): Name {
  const words = wordsOf(text);
  return {
    letters: words.filter((word) => !/^l\d$/.test(word)).join(""),
    subject: words.filter((word) => !VERBS.test(word) && !PADDING.test(word)),
    isPass,
  };
}

const stemOf = (word: string): string => word.replace(/(?<=.{4})(tion|ing|e|s)$/, "");

const areAlike = (a: string, b: string): boolean =>
  stemOf(a) === stemOf(b) ||
  (Math.min(a.length, b.length) >= SHORTEST_ABBREVIATION && (a.startsWith(b) || b.startsWith(a)));

const isAmong = (some: Name, all: Name): boolean =>
  some.subject.length > 0 && some.subject.every((word) => all.subject.some((other) => areAlike(word, other)));

const haveOneSubject = (a: Name, b: Name): boolean => a.subject.length > 0 && a.subject.join("") === b.subject.join("");

type Likeness = (given: Name, name: Name) => boolean;

const CLOSE: readonly Likeness[] = [
  // onehot and OneHot, copy_elimination and EliminateCopy
  (given, name) => given.letters === name.letters || (given.isPass === name.isPass && haveOneSubject(given, name)),
];

const LOOSE: readonly Likeness[] = [
  // pool_act_fusion and PoolActivationFusion
  (given, name) => given.isPass === name.isPass && isAmong(given, name) && isAmong(name, given),
  // tile_fusion and TileToExpandFusion, reduction_ops and ReduceSum
  (given, name) => given.isPass === name.isPass && isAmong(given, name),
  haveOneSubject,
  // concat_slice_elimination is at least about Concat and Slice
  (given, name) => !name.isPass && given.subject.includes(name.subject.join("")),
];

/** The class and the function in `Status PadFusion::Apply(Graph& graph` or `class OneHot(OnnxOpConverter):`. */
function definedIn(context: string): string[] {
  const head = context.replace(/<[^()]*?>/g, "").split(/[({]| : /)[0];
  return head.trim().split(/\s+/).at(-1)!.split("::");
}

/** Those of `names` that the change's files and functions are named after. */
export function namesOfChange(change: Change, names: readonly string[]): string[] {
  const all = names.map((name) => ({ name, own: parsed(name.replace(/^.*\./, ""), !OPERATORS.has(name)) }));
  const closest = (given: Name, likenesses: readonly Likeness[]): string[] => {
    const found = likenesses.map((isLike) => all.filter(({ own }) => isLike(given, own)).map(({ name }) => name));
    return found.find(({ length }) => length > 0) ?? [];
  };
  const hunks = change.filter(({ file }) => !isAside(file));
  const byFile = [...new Set(hunks.map(({ file }) => file))].flatMap((file) => {
    const own = closest(parsed(posix.parse(file).name, hasVerb(file)), [...CLOSE, ...LOOSE]);
    return own.length > 0 ? own : closest(parsed(posix.basename(posix.dirname(file))), CLOSE);
  });
  const defined = new Set(hunks.flatMap(({ context }) => (context ? definedIn(context) : [])));
  const found = new Set([...byFile, ...[...defined].flatMap((text) => closest(parsed(text), CLOSE))]);
  return [...new Set(names)].filter((name) => found.has(name));
}
