// What a whole probe has learned. The backend may have changed since, so it is only a hint, and is asked about again.
import { FORM_KEYS } from "../../generators/form-support.js";
import { drawnOpsOf } from "../../generators/grow.js";
import { probesFor } from "../../generators/probes.js";
import type { Support } from "../../generators/space.js";
import { DRAWN_OPS } from "../../ops/table.js";
import { Rng } from "../../tensor/rng.js";
import { isAboutForm } from "./forms.js";
import type { Refusals } from "./operator.js";
import { type Answer, type Prober, type Question, questionOf } from "./prober.js";

export interface Table {
  readonly refusals: Refusals;
  /** Models that ran, each of another operator or form. */
  readonly sample: readonly Question[];
}

const SAMPLE_SIZE = 24;
/** A table that is wrong about this share of the operators is another compiler's. */
const MOST_WRONG = 0.25;
/** So many questions travel together. */
const BATCH = 32;
/** A slow compiler is asked about each operator that it refused, and about further types and traits for this long. */
const PATIENCE_MILLISECONDS = 2500;

const answersTo = (questions: readonly Question[], prober: Prober): Promise<Answer[]> =>
  Promise.all(questions.map((question) => prober.ask(question)));

export async function sampleOf(prober: Prober, frame: Support, refusals: Refusals): Promise<Question[]> {
  const questions: Question[] = [];
  for (const op of new Rng("sample").shuffled(drawnOpsOf(frame))) {
    const taken = probesFor(op, frame)
      .flat()
      .filter(({ key }) => !refusals[key]);
    const drawn = (taken.findLast(({ dtype }) => dtype === "float32") ?? taken.at(-1))?.draw(0);
    if (drawn && questions.push(questionOf(drawn, op)) === SAMPLE_SIZE) break;
  }
  const answers = await answersTo(questions, prober);
  return questions.filter((_, at) => answers[at] === "ran");
}

/**
 * The refused models that the backend no longer refuses, or nothing if the table doesn't fit it. An unchanged backend
 * has none, however far the asking gets.
 */
export async function noLongerRefused(
  prober: Prober,
  { refusals, sample }: Table,
  seed: string,
): Promise<Set<Question> | undefined> {
  const end = performance.now() + PATIENCE_MILLISECONDS;
  if (!FORM_KEYS.every((key) => key in refusals || sample.some(({ op }) => op === key))) return undefined;
  const declined = (await answersTo(sample, prober)).filter((answer) => answer === "unsupported");
  if (declined.length > MOST_WRONG * sample.length) return undefined;

  const all = Object.values(refusals);
  // An operator's first refusal is of its newest version and its commonest type.
  const firsts = new Set(new Map(all.toReversed().map((question) => [question.op, question])).values());
  const waiting = new Set([...firsts, ...new Rng(seed).shuffled(all)]);
  const [lifted, changedOps, gainedOps] = [new Set<Question>(), new Set<string>(), new Set<string>()];
  const isDue = (question: Question): boolean =>
    performance.now() < end || firsts.has(question) || changedOps.has(question.op);
  for (let batch; (batch = [...waiting].filter(isDue).slice(0, BATCH)).length > 0;) {
    const answers = await answersTo(batch, prober);
    for (const [at, question] of batch.entries()) {
      waiting.delete(question);
      if (answers[at] === "unsupported" || answers[at] === "unasked") continue;
      if (isAboutForm(question) && answers[at] !== "ran") continue;
      lifted.add(question);
      changedOps.add(question.op);
      // A build that is broken fails at everything, and must not get a table of its own.
      if (answers[at] === "ran") gainedOps.add(question.op);
    }
    if (gainedOps.size > MOST_WRONG * DRAWN_OPS.length) return undefined;
  }
  return lifted;
}
