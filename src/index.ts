// The library. docs/library.md is its manual, and all that is exported here stays.
import type { Arbitrary } from "fast-check";
import { type LoadedCase, loadCases } from "./cases/feed.js";
import { Backend as Compiler } from "./executor/backend.js";
import { rememberNamed } from "./executor/own-code.js";
import { supportOf } from "./executor/support.js";
import { draftOf } from "./findings/folder.js";
import { firstFailing, minimized } from "./findings/minimize.js";
import { isOrdinary } from "./findings/ordinary.js";
import { saveFinding } from "./findings/store.js";
import { CaseArbitrary } from "./generators/arbitraries.js";
import { type CaseSpace, EVERYTHING, type Size, SIZES, type Support } from "./generators/space.js";
import { type Case as GraphCase, fitsPort } from "./graph/graph.js";
import { graphText, portText } from "./graph/text.js";
import { decodeModel } from "./onnx/decode.js";
import { encodeModel } from "./onnx/encode.js";
import { DRAWN_OPS } from "./ops/table.js";
import { type Report, reportOf } from "./findings/check.js";
import { BUDGET, type Budget } from "./oracles/budget.js";
import { isFinding, type Verdict } from "./oracles/verdict.js";
import { type DType, DTYPES } from "./tensor/dtype.js";
import { InputError } from "./tensor/input-error.js";
import { sizeOf } from "./tensor/shape.js";
import type { Tensor } from "./tensor/tensor.js";

export type { BackendModule } from "./executor/host/module.js";
export type { DType, Tensor, Verdict };
export { InputError };

/** ONNX models as bytes, and the inputs of both by name. */
export interface Case {
  readonly model: Uint8Array;
  readonly equivalent?: Uint8Array;
  readonly inputs: Readonly<Record<string, Tensor>>;
}

export interface Pair extends Case {
  readonly equivalent: Uint8Array;
}

/** A compiler in a child process. */
export interface Backend {
  readonly name: string;
  readonly version: string;
  readonly configs: readonly string[];
  close(): Promise<void>;
}

export interface BackendOptions {
  readonly configs?: readonly string[];
  readonly python?: string;
  readonly timeoutSeconds?: number;
}

export interface GraphOptions {
  /** Draw only what it supports. */
  readonly backend?: Backend;
  readonly nodes?: number;
  /** Small, by default. */
  readonly size?: Size;
  readonly ops?: readonly string[];
  readonly dtypes?: readonly DType[];
}

export interface BudgetOptions {
  /** What the envelopes of one graph may cost, by an estimate. */
  readonly budget?: Partial<Budget>;
}

/** All that `equifuzz check --json` prints of a case. */
export interface CheckResult extends Report {
  /** Whether the verdict is a fault of the backend. */
  readonly isFinding: boolean;
  /** The path, for a case that was given by one. */
  readonly case?: string;
  /** The name of the backend, with its version. */
  readonly backend: string;
  /** Empty when there is nothing to say. */
  readonly message: string;
}

export interface Minimized {
  readonly id: string;
  readonly verdict: Verdict;
  readonly nodes: number;
  readonly ops: readonly string[];
  readonly message: string;
  readonly blame: string;
  /** Whether a real model could meet it. */
  readonly ordinary: boolean;
  readonly case: Case;
  /** The finding's folder, when `out` was given. */
  readonly path?: string;
}

const opened = new WeakMap<Backend, { compiler: Compiler; support: Support }>();

function behind(backend: Backend): { compiler: Compiler; support: Support } {
  const found = opened.get(backend);
  if (!found) throw new InputError("the backend must come from openBackend, and still be open");
  return found;
}

/** fast-check prints a counterexample by its `toString`. */
function published({ model, equivalent, inputs }: GraphCase): Case {
  const subject = {
    model: encodeModel(model),
    ...(equivalent && { equivalent: encodeModel(equivalent) }),
    inputs: Object.fromEntries(inputs),
  };
  const text = (): string =>
    `\n${graphText(model, inputs)}\n${equivalent ? `\nequivalent:\n${graphText(equivalent, inputs)}\n` : ""}`;
  return Object.defineProperty(subject, "toString", { value: text });
}

function loaded(subject: Case | string, budget: Budget): LoadedCase[] {
  if (typeof subject === "string") return loadCases(subject, { budget });
  const [model, equivalent] = [decodeModel(subject.model), subject.equivalent && decodeModel(subject.equivalent)];
  const inputs = new Map(Object.entries(subject.inputs));
  for (const port of [...model.inputs, ...(equivalent?.inputs ?? [])]) {
    const tensor = inputs.get(port.name);
    if (!tensor || !fitsPort(port, tensor) || tensor.data.length !== sizeOf(tensor.shape))
      throw new InputError(`the inputs lack ${portText(port)}`);
  }
  return [{ subject: { model, equivalent, inputs }, answers: new Map() }];
}

function spaceOf({ backend, nodes = 10, size = "small", ops, dtypes }: GraphOptions): CaseSpace {
  const unknown = ops?.find((op) => !DRAWN_OPS.includes(op)) ?? dtypes?.find((dtype) => !DTYPES.includes(dtype));
  if (unknown !== undefined) throw new InputError(`equifuzz doesn't generate ${unknown}`);
  if (!(Number.isInteger(nodes) && nodes > 0) || ops?.length === 0 || dtypes?.length === 0)
    throw new InputError("a graph needs at least one node, operator and type");
  if (!SIZES.includes(size)) throw new InputError("size must be small, large or mixed");
  // A compiler that we know nothing of gets local functions never, and a narrow type only on request.
  const unknownCompiler = { ...EVERYTHING, innerDtypes: dtypes, functions: false };
  return { nodes, size, ops, dtypes, support: backend ? behind(backend).support : unknownCompiler };
}

/** Opens a backend by the name that `--backend` takes. */
export async function openBackend(name = "ort", options: BackendOptions = {}): Promise<Backend> {
  const compiler = await Compiler.open({ ...options, backend: name });
  rememberNamed({ backend: name, python: options.python });
  const close = (): Promise<void> => (opened.delete(backend), compiler.close());
  const backend: Backend = {
    name: compiler.greeting.name,
    version: compiler.greeting.version,
    configs: compiler.configs,
    close,
  };
  opened.set(backend, { compiler, support: await supportOf(compiler) });
  return backend;
}

/** Valid graphs with their inputs. */
export const graphs = (options: GraphOptions = {}): Arbitrary<Case> =>
  new CaseArbitrary(spaceOf(options), false).map(published);

/** Graphs, each with an equivalent rewrite. The two stay equivalent as they shrink. */
export const equivalentPairs = (options: GraphOptions = {}): Arbitrary<Pair> =>
  new CaseArbitrary(spaceOf(options), true).map(published) as Arbitrary<Pair>;

/** Judges a case, or the case folder or .onnx file at a path. */
export async function check(
  subject: Case | string,
  backend: Backend,
  options: BudgetOptions = {},
): Promise<CheckResult> {
  const budget = { ...BUDGET, ...options.budget };
  const { compiler } = behind(backend);
  const report = await reportOf(loaded(subject, budget), compiler, { budget });
  return {
    ...(typeof subject === "string" && { case: subject }),
    ...report,
    backend: compiler.pinned,
    message: report.message ?? "",
    isFinding: isFinding(report.verdict),
  };
}

/** Shrinks a failing case. Gives nothing when it doesn't fail. */
export async function minimize(
  subject: Case | string,
  backend: Backend,
  { strict = false, out, ...options }: BudgetOptions & { strict?: boolean; out?: string } = {},
): Promise<Minimized | undefined> {
  const budget = { ...BUDGET, ...options.budget };
  const { compiler } = behind(backend);
  const examined = await firstFailing(loaded(subject, budget), compiler, strict, { budget });
  if (!isFinding(examined.judgement.verdict, strict)) return undefined;
  const diagnoses = await minimized(examined, compiler);
  const [diagnosis] = diagnoses;
  const { id, verdict, nodes, ops, message, blame } = diagnosis.facts;
  const origin = { seed: null, index: null, options: { strict }, original: examined.original };
  const [path] = out ? diagnoses.map((own) => saveFinding(out, draftOf(own, compiler, origin)).path) : [];
  return {
    id,
    verdict,
    nodes,
    ops,
    message,
    blame: blame.text,
    ordinary: isOrdinary(diagnosis.subject),
    case: published(diagnosis.subject),
    path,
  };
}
