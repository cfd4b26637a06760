import { OLDEST_OPSET } from "../ops/old-opsets.js";
import { MICROSOFT } from "../graph/domain.js";
import type { Attribute, Node } from "../graph/graph.js";
import { NEWEST_OPSET, type Signature } from "../graph/signature.js";
import type { Profile } from "../ops/profile.js";
import { COMMON_DTYPES, DTYPES, type DType } from "../tensor/dtype.js";

/** Raised whenever a seed and an index come to mean another case. */
export const GENERATOR_VERSION = 3;

/** What a backend takes. Plain data, so that it can be cached and cross threads. */
export interface Support {
  readonly opsets: readonly [number, number];
  /** The element types of inputs and outputs. */
  readonly dtypes: readonly DType[];
  /** The further types that it takes inside a model. */
  readonly innerDtypes?: readonly DType[];
  /** Whether a model may have local functions. */
  readonly functions?: boolean;
  /** The domains, besides ONNX's own, whose operators it takes. */
  readonly domains?: readonly string[];
  /** The patterns that it asks for, of those that are drawn only on request. */
  readonly patterns?: readonly string[];
  /** The share of the drawn cases that it asks for, by their kind. */
  readonly drawings?: Readonly<Partial<Record<string, number>>>;
  /** It is given programs, so a case has spellings in place of a file's forms. */
  readonly isLifted?: boolean;
  /** Whether shapes may be symbolic, or depend on inputs. */
  readonly dynamicShapes: boolean;
  /** The `supportKey`s, `traitKeys` and `formKey`s that the backend refused. */
  readonly refused: readonly string[];
  /** The operators, patterns and rewrites that the user wants left out. */
  readonly excluded?: readonly string[];
  readonly refusesTraits?: boolean;
  /** Its arithmetic, which decides what is tight, and which values a narrowed type may have. */
  readonly profile?: Profile;
}

export const SIZES = ["small", "large", "mixed"] as const;
export type Size = (typeof SIZES)[number];

/** All that shapes a case, besides its seed and index. */
export interface CaseSpace {
  readonly nodes: number;
  /** Small, when absent. */
  readonly size?: Size;
  readonly ops?: readonly string[];
  readonly dtypes?: readonly DType[];
  readonly support: Support;
}

/** In the mix, one index in this many is large, and takes about a third of the time. A prime, for the shards' sake. */
const LARGE_EVERY = 13;

export const isLargeAt = (index: number, { size }: Pick<CaseSpace, "size">): boolean =>
  size === "large" || (size === "mixed" && index % LARGE_EVERY === LARGE_EVERY - 1);

export const supportKey = ({ op, since }: Signature, dtype: DType): string => `${op}@${since}:${dtype}`;

interface Refusals {
  readonly keys: ReadonlySet<string>;
  /** Building a key for every question would cost a tenth of the generator's time. */
  readonly dtypes: Map<Signature, readonly DType[]>;
}

const refusals = new WeakMap<Support, Refusals>();

function refusalsOf(support: Support): Refusals {
  if (!refusals.has(support)) refusals.set(support, { keys: new Set(support.refused), dtypes: new Map() });
  return refusals.get(support)!;
}

/** The few operators that ONNX Runtime adds to ONNX's own domain go with those of com.microsoft. */
export const takesVendorOps = ({ domains }: Support): boolean => domains?.includes(MICROSOFT) ?? false;

export const isExcluded = ({ excluded }: Support, name: string): boolean => excluded?.includes(name) ?? false;

export function refusedTypes(support: Support, signature: Signature): readonly DType[] {
  const { keys, dtypes } = refusalsOf(support);
  if ((signature.vendor && !takesVendorOps(support)) || isExcluded(support, signature.op)) return DTYPES;
  if (!dtypes.has(signature))
    dtypes.set(
      signature,
      DTYPES.filter((dtype) => keys.has(supportKey(signature, dtype))),
    );
  return dtypes.get(signature)!;
}

/** Whether the attribute picks one of a few kernels, so that each of its values is a trait. */
const isChoice = ({ vendor }: Signature, name: string, value: Attribute): value is string | number =>
  typeof value === "string" ? name !== "equation" : vendor && (name === "bits" || name === "block_size");

/** What sets a node apart from its operator's plainest use. A backend may refuse any one of these on its own. */
export function traitKeys(
  signature: Signature,
  node: Node,
  isConstant: (name: string) => boolean,
  rank: number,
): string[] {
  const attributes = Object.entries(node.attrs)
    .filter(([name, value]) => value !== signature.defaults[name])
    .map(([name, value]) => (isChoice(signature, name, value) ? `${name}=${value}` : name));
  const operands = signature.inputs.flatMap(({ name, optional }, at) => {
    if (!node.inputs[at]) return [`no ${name}`];
    return [
      ...(optional ? [`with ${name}`] : []),
      ...(at > 0 && !isConstant(node.inputs[at]) ? [`computed ${name}`] : []),
    ];
  });
  return [...attributes, ...operands, `rank ${rank}`, `${node.outputs.length} outputs`].map(
    (trait) => `${signature.op}@${signature.since}/${trait}`,
  );
}

export const isRefused = (support: Support, key: string): boolean => refusalsOf(support).keys.has(key);

export function hasRefusedTrait(support: Support, keys: () => readonly string[]): boolean {
  return support.refusesTraits === true && keys().some((key) => isRefused(support, key));
}

export const EVERYTHING: Support = {
  opsets: [OLDEST_OPSET, NEWEST_OPSET],
  dtypes: COMMON_DTYPES,
  innerDtypes: DTYPES,
  functions: true,
  dynamicShapes: true,
  refused: [],
};
