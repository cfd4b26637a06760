// The lines of repro.py that hold a case as a program, for a backend that has a language. They need no ONNX.
import type { Case } from "../graph/graph.js";
import { lifted } from "../lifters/lift.js";
import { moduleText, type Program } from "../lifters/program.js";
import { dataOf } from "../lifters/python.js";
import { type LanguageName, LANGUAGES } from "../lifters/table.js";
import { type Side, SIDES } from "../oracles/verdict.js";
import type { Tensor } from "../tensor/tensor.js";
import { dataDefinitions } from "./repro-model.js";
import { indented } from "./repro-text.js";

/** Nothing if the lifter refuses it, which is a finding only against a baseline of another kind. */
export function programOf(subject: Case, language: LanguageName, side: Side = "model"): Program | undefined {
  const program = lifted({ ...subject, model: subject[side]! }, LANGUAGES[language], side === "model" ? "c" : "e");
  return program.kind === "lifted" ? program : undefined;
}

/** Defines `model`, and `equivalent` for a pair. */
export const programDefinitions = (subject: Case, language: LanguageName): string =>
  SIDES.flatMap((side) => {
    const program = subject[side] && programOf(subject, language, side);
    return program ? [moduleText(program, side)] : [];
  }).join("\n\n");

const array = (tensor: Tensor): string => `np.array(${dataOf(tensor)}, "${tensor.dtype}")`;

export const programData = (subject: Case): string => dataDefinitions(subject, array);

/** A function that compiles and runs a case which came before, by `call`. */
export const earlierProgram = (subject: Case, language: LanguageName, name: string, call: string): string =>
  `def ${name}():\n${indented([
    programDefinitions(subject, language),
    programData(subject),
    `list(map(${call}, ${subject.earlier?.length ? "[*earlier, inputs]" : "[inputs]"}))`,
  ])}`;
