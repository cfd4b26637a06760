// repro.py: a test for pytest that also runs as a script.
// Whatever comes from a model is written as a string literal, never as code or as a comment.
import type { Backend } from "../executor/backend.js";
import { pythonString } from "../lifters/python-text.js";
import { BROKEN_PROMISE } from "../executor/host/frames.js";
import { usesExternalData } from "../graph/form.js";
import { TOLERANCE } from "../oracles/compare.js";
import { analyze } from "../oracles/envelopes.js";
import { type OptionValue } from "../oracles/runner.js";
import { type RunName } from "../oracles/verdict.js";
import { isFloat } from "../tensor/dtype.js";
import { stridesOf } from "../tensor/shape.js";
import { MEMORY_FILLS } from "./confirmation.js";
import type { Diagnosis } from "./diagnosis.js";
import { dataDefinitions, definitions, list, modelDefinitions, number, numpyName } from "./repro-model.js";
import { optimizerBuild } from "./repro-optimizer.js";
import { earlierProgram, programData, programDefinitions } from "./repro-program.js";
import { indented } from "./repro-text.js";
import { BEFORE } from "./store.js";

/** How often a failure that doesn't always repeat is tried. */
const REPEATS = 200;

function valueCheck({ subject, facts: { witness, values, judgedBy } }: Diagnosis, outputs: string): string {
  const { output, index, dtype } = witness!;
  const position = subject.model.outputs.findIndex(({ name }) => name === output);
  const shape = analyze(subject.model, subject.inputs).envelopes.get(output)?.shape;
  const at = shape && stridesOf(shape).reduce((sum, stride, axis) => sum + stride * index[axis], 0);
  const wrong = values?.flatMap((value, flat) => (value.inside ? [] : [{ ...value, at: flat }])).slice(0, 3);
  const assertions = (wrong?.length ? wrong : [{ ...witness!, at }]).map(({ at: flat, lo, hi }) => {
    const slack =
      judgedBy === "tolerance" && isFloat(dtype) && Number.isFinite(Number(lo))
        ? TOLERANCE.absolute + TOLERANCE.relative * Math.abs(Number(lo))
        : 0;
    const [least, most] = (slack ? [Number(lo) - slack, Number(hi) + slack].map(String) : [lo, hi]).map(number);
    const place = flat ?? `(${index.join(", ")})`;
    const value = `actual.item(${place})`;
    const holds =
      lo === "NaN" ? `np.isnan(${value})` : least === most ? `${value} == ${least}` : `${least} <= ${value} <= ${most}`;
    return `assert ${holds}, f"wrong result: element ${place} is {${value}}, but must be from ${least} to ${most}"`;
  });
  return [`actual = ${outputs}[${position}]`, 'print("actual:", actual)', ...assertions].join("\n");
}

const literal = (value: OptionValue): string =>
  typeof value === "string"
    ? pythonString(value)
    : typeof value === "number"
      ? number(String(value))
      : value
        ? "True"
        : "False";

/** An optimizer that gave no result has no `build`. */
const onlyOptimizes = ({ facts }: Diagnosis, backend: Backend): boolean =>
  backend.greeting.optimizes && !optimizerBuild(facts);

/** The call of the backend's `build`, with those of the host's arguments that it takes. */
function buildCall({ side, config }: RunName, diagnosis: Diagnosis, backend: Backend): string {
  const { facts } = diagnosis;
  const { repro, options: specs } = backend.greeting;
  const options = Object.entries(backend.optionsOf(config, facts.blame.options ?? {}));
  const dict = (entries: typeof options): string =>
    `{${entries.map(([key, value]) => `${pythonString(key)}: ${literal(value)}`).join(", ")}}`;
  const { disabled = [] } = facts.blame;
  const takes = [...repro.takes, ...(disabled.length > 0 && "disable" in repro.extras ? ["disable"] : [])];
  const offered = {
    config: pythonString(config),
    options: dict(options),
    changed: dict(options.filter(([key, value]) => value !== specs[key].default)),
    disable: list(disabled.map(pythonString)),
    log: "None",
  };
  const given = Object.entries(offered).filter(([name]) => takes.includes(name));
  const called = onlyOptimizes(diagnosis, backend) ? "optimize" : "build";
  return `${called}(${[side, ...given.map(([name, value]) => `${name}=${value}`)].join(", ")})`;
}

/** The compilations that a process must have behind it. */
function sequenceOf(diagnosis: Diagnosis, backend: Backend): string[] {
  const { facts, before = [] } = diagnosis;
  const calls = before.map(({ config, options }) => {
    const own = { ...diagnosis, facts: { ...facts, blame: { ...facts.blame, options } } };
    return buildCall({ side: "model", config }, own, backend);
  });
  const { language } = backend.greeting;
  if (language)
    return before.flatMap(({ subject }, at) => [
      earlierProgram(subject, language, `before_${at}`, calls[at]),
      `with contextlib.suppress(Exception):  # it fails only after this\n    before_${at}()`,
    ]);
  const builds = calls.map((call) => `lambda model: ${call},`);
  const loop = `for number, built in enumerate([\n${indented(builds)}\n]):  # it fails only after these
    folder = pathlib.Path(__file__).parent / "${BEFORE}" / str(number)
    try:
        run = built(onnx.load(folder / "model.onnx"))
        for data_set in sorted(folder.glob("test_data_set_*")):
            tensors = map(onnx.load_tensor, sorted(data_set.glob("input_*.pb")))
            run({tensor.name: numpy_helper.to_array(tensor).copy() for tensor in tensors})
    except Exception as error:
        print(folder, error)`;
  return before.length > 0 ? [loop] : [];
}

function typeCheck({ subject }: Diagnosis, outputs: string): string {
  const { envelopes } = analyze(subject.model, subject.inputs);
  const expected = subject.model.outputs.map((port) => {
    const { dtype, shape = [] } = envelopes.get(port.name) ?? port;
    return `("${numpyName(dtype)}", ${list(shape.map((dim) => (typeof dim === "number" ? String(dim) : "-1")))})`;
  });
  return `actual = [(y.dtype.name, list(y.shape)) for y in ${outputs}]
expected = ${list(expected)}
assert actual == expected, f"wrong type: the outputs are {actual}, but must be {expected}"`;
}

const promiseCheck = (call: string, dataSets: string): string => `run, watched = ${call}, []
for each in ${dataSets}:
    watched += [(x, x.tobytes()) for x in each.values()]
    watched += [(y, y.tobytes()) for y in run(each)]
assert all(array.tobytes() == before for array, before in watched), "a run changed its inputs, or an earlier run's outputs"`;

const sameBitsCheck = (call: string, again: string): string => `run = ${call}
results = {b"".join(np.nan_to_num(y).tobytes() for y in outputs) for outputs in [run(inputs), *(${again} for _ in range(50))]}
assert len(results) == 1, "nondeterministic: runs of one compiled model differ"`;

function resultsOf(run: RunName, diagnosis: Diagnosis, backend: Backend): string {
  const { inputs, outputs } = diagnosis.subject[run.side]!;
  const [fed, named] = [inputs, outputs].map((ports) => list(ports.map(({ name }) => pythonString(name))));
  return `dict(zip(${named}, ${buildCall(run, diagnosis, backend)}({name: inputs[name] for name in ${fed}})))`;
}

const closenessCheck = (diagnosis: Diagnosis, backend: Backend): string => `
${diagnosis.between!.map((run, at) => `${at ? "second" : "first"} = ${resultsOf(run, diagnosis, backend)}`).join("\n")}
for name in first.keys() & second.keys():
    is_close = np.allclose(first[name], second[name], rtol=${TOLERANCE.relative}, atol=${TOLERANCE.absolute}, equal_nan=True)
    assert is_close, f"precision: {first[name]} and {second[name]} differ beyond the tolerance"`;

/** The test's last lines. `call` builds the model. */
function check(diagnosis: Diagnosis, backend: Backend, call: string): string {
  const { subject, facts } = diagnosis;
  const hasEarlier = Boolean(subject.earlier?.length);
  const outputsOf = (run: string): string =>
    hasEarlier ? `list(map(${run}, [*earlier, inputs]))[-1]` : `${run}(inputs)`;
  if (onlyOptimizes(diagnosis, backend)) return `${call}  # a valid model, which it must take`;
  if (facts.message.startsWith(BROKEN_PROMISE))
    return promiseCheck(call, hasEarlier ? "[*earlier, inputs]" : "[inputs, inputs]");
  switch (facts.verdict) {
    case "wrong-result":
      return valueCheck(diagnosis, outputsOf(call));
    case "wrong-type":
      return typeCheck(diagnosis, outputsOf(call));
    case "nondeterministic":
      return sameBitsCheck(call, outputsOf("run"));
    case "precision":
      return closenessCheck(diagnosis, backend);
    default:
      return `${outputsOf(call)}  # a valid model, which must run`;
  }
}

function isErratic({ facts: { verdict, flaky, config, blame } }: Diagnosis, backend: Backend): boolean {
  if (blame.readsUninitialized || verdict === "hang" || verdict === "nondeterministic") return false;
  return flaky !== undefined || (verdict === "wrong-result" && backend.mayVary(config, blame.options ?? {}));
}

const FILL_MEMORY = `ctypes.CDLL(None).mallopt(-6, ${MEMORY_FILLS.confirming})  # fills new memory, so that it isn't zero by luck
os.environ["MALLOC_PERTURB_"] = "${MEMORY_FILLS.confirming}"`;

/** These may end the process or harm later tests, and pytest would take some refusals for a skip. */
const needsOwnProcess = ({ facts: { verdict, flaky, blame } }: Diagnosis): boolean =>
  ["crash", "hang", "unsupported"].includes(verdict) || flaky !== undefined || Boolean(blame.readsUninitialized);

/** Not a fork, which would inherit the locks of other tests' threads without the threads. */
const isolated = (
  seconds: number,
): string => `def isolated(test):  # runs it in a process of its own, so that a crash or a hang only fails the test
    def run():
        start = f"import runpy, sys; sys.path = {list(map(str, sys.path))}; names = runpy.run_path({__file__!r}, run_name='child')"
        subprocess.run([sys.executable], input=f"{start}; names[{test.__name__!r}]()".encode(), check=True, timeout=${Math.ceil(seconds)})
    return test if __name__ == "child" else run`;

const hangAfter = (seconds: number): string =>
  `faulthandler.dump_traceback_later(${Math.ceil(seconds)}, exit=True)  # any longer is a hang`;

/** What a script may use without importing it. */
const STANDARD_MODULES = [
  "atexit",
  "base64",
  "contextlib",
  "ctypes",
  "faulthandler",
  "os",
  "pathlib",
  "subprocess",
  "sys",
];
const ONNX_NAMES = ["TensorProto", "helper", "numpy_helper"];

function importsFor(code: string): { standard: string[]; packages: string[] } {
  const isUsed = (name: string): boolean => new RegExp(`(?<![\\w.])${name}\\.\\w`).test(code);
  const fromOnnx = ONNX_NAMES.filter(isUsed);
  return {
    standard: STANDARD_MODULES.filter(isUsed),
    packages: [
      "import numpy as np",
      ...(isUsed("onnx") ? ["import onnx"] : []),
      ...(fromOnnx.length > 0 ? [`from onnx import ${fromOnnx.join(", ")}`] : []),
    ],
  };
}

interface Script {
  /** Defines `build`. */
  readonly source: string;
  /** Defines the case. */
  readonly data: string;
  readonly call: string;
}

function scriptOf(diagnosis: Diagnosis, backend: Backend, { source, data, call }: Script): string {
  const { id, verdict, blame } = diagnosis.facts;
  const [name, once, repeats] = [
    `test_${id.replace(/\W/g, "_")}`,
    check(diagnosis, backend, call),
    isErratic(diagnosis, backend),
  ];
  const body = [
    ...sequenceOf(diagnosis, backend),
    data,
    ...(verdict === "hang" ? [hangAfter(2 * backend.timeoutSeconds)] : []),
    ...(blame.readsUninitialized ? [FILL_MEMORY] : []),
    repeats
      ? `for _ in range(${REPEATS}):  # it doesn't fail every time\n${indented([once.replace(/^print.*\n/m, "")])}`
      : once,
  ];
  // It covers the loading of the backend too, and must not pass just because a machine is slow.
  const seconds = Math.max(60, 10 * backend.timeoutSeconds);
  const test = `${needsOwnProcess(diagnosis) ? `${isolated(seconds)}\n\n\n@isolated\n` : ""}def ${name}():
${indented(body)}


pytest_generate_tests = lambda: sys.modules.pop(__name__, None)  # lets pytest collect many files of this name
if __name__ == "__main__":
    atexit.unregister(os._exit)
    ${name}()
    print("ok")
`;
  const { standard, packages } = importsFor(source + test);
  const imported = [...standard.map((module) => `import ${module}`), ...packages];
  const isRepeated = (line: string, at: number, all: readonly string[]): boolean =>
    imported.includes(line) || (line.startsWith("import ") && all.indexOf(line) < at);
  const own = source.split("\n").filter((...line) => !isRepeated(...line));
  const { optimizes, repro } = backend.greeting;
  const runtime = optimizes && !onlyOptimizes(diagnosis, backend) ? ["onnxruntime"] : [];
  const requirements = new Set(["numpy", ...(packages.length > 1 ? ["onnx"] : []), ...repro.requirements, ...runtime]);
  return `# For pytest, after: pip install ${[...requirements].join(" ").replace(/[^\w =.+-]/g, "")}
# As a script, it exits 1 while the bug is there, 0 once it is fixed, and 125 if the backend can't be loaded.
${/^(def .*|\)) -> /m.test(source) ? "from __future__ import annotations\n" : ""}import ${standard.join(", ")}

if __name__ == "__main__":
    atexit.register(os._exit, 125)
${packages.join("\n")}
${own.join("\n").trim()}


${test}`;
}

export function reproScript(diagnosis: Diagnosis, backend: Backend): string {
  const { facts, subject, evidence } = diagnosis;
  const { repro, language, options: specs } = backend.greeting;
  const options = backend.optionsOf(facts.config, facts.blame.options ?? {});
  const occasions: Record<string, unknown> = {
    disable: facts.blame.disabled,
    external_data: usesExternalData(subject.model),
    empty_crash: facts.verdict === "crash" && [...subject.inputs.values()].some(({ shape }) => shape.includes(0)),
  };
  const extras = Object.entries(repro.extras).filter(([key]) =>
    Object.hasOwn(occasions, key) ? occasions[key] : options[key] !== specs[key]?.default,
  );
  const building = (backend.greeting.optimizes && optimizerBuild(facts)) || [];
  const programs = language ? [programDefinitions(subject, language)] : [];
  const define = language ? programData : onlyOptimizes(diagnosis, backend) ? modelDefinitions : definitions;
  return scriptOf(diagnosis, backend, {
    source: evidence?.source ?? [programs, repro.source, extras.map(([, text]) => text), building].flat().join("\n\n"),
    data: define(subject),
    call: evidence?.source ? "build(model)" : buildCall({ side: "model", config: facts.config }, diagnosis, backend),
  });
}

/** A repro in the backend's own terms. */
export interface Native {
  readonly files: ReadonlyMap<string, string>;
  readonly command?: string;
}

export function nativeRepro(diagnosis: Diagnosis, backend: Backend): Native {
  const { files = {}, script: source, command } = diagnosis.evidence ?? {};
  const data = dataDefinitions(diagnosis.subject);
  const script = source && scriptOf(diagnosis, backend, { source, data, call: "build()" });
  return { files: new Map(Object.entries({ ...files, ...(script && { "native.py": script }) })), command };
}
