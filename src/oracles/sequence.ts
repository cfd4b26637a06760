// A user's data sets run in order on one compiled model, as they would in production, and are judged one by one.
import { type Case, type Graph } from "../graph/graph.js";
import { encodeModel } from "../onnx/encode.js";
import { type Job, jobOf, type Outcome, type Runner, type RunResult, withSettings } from "./runner.js";

/** The cases that share a compiled model with `subject`, in order. */
export const sequenceOf = (subjects: readonly Case[], { model }: Case): Case[] =>
  subjects.filter((other) => other.model === model);

/**
 * The result of each data set. A repeat refreshes what a backend has cached, and so hides a stale entry. Each set
 * therefore runs once, and the repeats get a compilation of their own.
 */
async function resultsOf(runner: Runner, job: Job): Promise<RunResult[]> {
  async function resultsWith(runs: number): Promise<RunResult[]> {
    const [outcome] = await runner.run([{ ...job, runs }]);
    return [...job.earlier!.map((_, at) => outcome.earlier?.[at] ?? outcome), outcome];
  }
  const once = await resultsWith(1);
  if (job.runs === 1 || once.some(({ kind }) => kind !== "ran")) return once;
  return (await resultsWith(job.runs)).map((result, at) => (result.kind !== "ran" || result.rerun ? result : once[at]));
}

/** For each case, a runner that answers for its own graphs out of one run of all the data sets. */
export function runnersFor(subjects: readonly Case[], runner: Runner): Runner[] {
  const runs = new Map<Graph, Map<string, Promise<RunResult[]>>>();
  return subjects.map((subject) => {
    const sequence = sequenceOf(subjects, subject);
    if (sequence.length === 1) return runner;
    async function inSequence(job: Job): Promise<Outcome | undefined> {
      const graph = [subject.model, subject.equivalent].find((own) => own && encodeModel(own) === job.model);
      if (!graph || [...job.inputs].some(([name, tensor]) => subject.inputs.get(name) !== tensor)) return undefined;
      if (job.options ?? job.disable ?? job.needsValues) return undefined;
      const byConfig = runs.get(graph) ?? runs.set(graph, new Map()).get(graph)!;
      const earlier = sequence.map(({ inputs }) => inputs);
      if (!byConfig.has(job.config))
        byConfig.set(
          job.config,
          resultsOf(runner, { ...job, ...jobOf({ model: graph, inputs: earlier.pop()!, earlier }) }),
        );
      return (await byConfig.get(job.config)!)[sequence.indexOf(subject)];
    }
    async function run(jobs: readonly Job[]): Promise<Outcome[]> {
      const outcomes: Outcome[] = [];
      for (const job of jobs)
        if (outcomes.at(-1)?.kind !== "hang") outcomes.push((await inSequence(job)) ?? (await runner.run([job]))[0]);
      return outcomes;
    }
    return { ...withSettings(runner, {}), run };
  });
}
