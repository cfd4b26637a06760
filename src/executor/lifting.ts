// A backend that has a language is given a program in place of a model.
import type { Case } from "../graph/graph.js";
import { lifted } from "../lifters/lift.js";
import { moduleText } from "../lifters/program.js";
import { type LanguageName, LANGUAGES } from "../lifters/table.js";
import { decodeModel } from "../onnx/decode.js";
import type { Job, Outcome } from "../oracles/runner.js";

type Lifted = Pick<Job, "model" | "outputNames"> | Outcome;

/** A case is mostly compiled in several ways. */
const programs = new WeakMap<Case, Lifted>();

function programFor(subject: Case, language: LanguageName): Lifted {
  const program = lifted(subject, LANGUAGES[language]);
  if (program.kind === "unsupported") return { kind: program.kind, message: program.message, node: program.node };
  return { model: Buffer.from(moduleText(program)), outputNames: subject.model.outputs.map(({ name }) => name) };
}

/** The job with its program, or else the lifter's refusal. */
export function liftedJob(job: Job, language: LanguageName): Job | Outcome {
  const subject = job.subject ?? { model: decodeModel(job.model), inputs: job.inputs, earlier: job.earlier };
  const program = programs.get(subject) ?? programFor(subject, language);
  programs.set(subject, program);
  return "kind" in program ? program : { ...job, ...program };
}

/** Dynamo may raise an error only once, and then go on without compiling. A program has failed from that call on. */
export function withLastingError(outcome: Outcome): Outcome {
  const { earlier = [], reached } = outcome;
  const first = earlier.findIndex(({ kind }) => kind === "error");
  if (first < 0) return outcome;
  return { ...earlier[first], earlier: earlier.map((own, at) => (at < first ? own : earlier[first])), reached };
}
