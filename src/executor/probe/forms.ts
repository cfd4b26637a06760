// Which ways of writing a file a backend refuses. It has just run the same graph written plainly, so any failure counts.
import { FORM_KEYS, formKey, PROBED_FORMS } from "../../generators/form-support.js";
import { formProbe } from "../../generators/probes.js";
import type { Support } from "../../generators/space.js";
import type { Refusals } from "./operator.js";
import { type Prober, type Question, questionOf } from "./prober.js";

export const isAboutForm = ({ op }: Question): boolean => FORM_KEYS.includes(op);

/** Every form is in one of the two. */
export async function askedAboutForms(
  prober: Prober,
  { opsets }: Support,
): Promise<{ refusals: Refusals; taken: Question[] }> {
  const isAble = (await prober.ask(questionOf(formProbe(opsets), "a model of two nodes"))) === "ran";
  const questions = Object.entries(PROBED_FORMS).map(([name, form]) =>
    questionOf(formProbe(opsets, form), formKey(name)),
  );
  const answers = await Promise.all(questions.map((question) => prober.ask(question)));
  const refused = questions.filter((_, at) => answers[at] === "unsupported" || (isAble && answers[at] !== "ran"));
  return {
    refusals: Object.fromEntries(refused.map((question) => [question.op, question])),
    taken: questions.filter((question) => !refused.includes(question)),
  };
}
