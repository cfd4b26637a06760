// A user's data sets run in order on one compiled model, as they would in production, and are judged one by one.
import { type Case, type Graph } from "../graph/graph.js";
import { encodeModel } from "../onnx/encode.js";
import { type Job, jobOf, type Outcome, type Runner, withSettings } from "./runner.js";

/** The cases that share a compiled model with `subject`, in order. */
export const sequenceOf = (subjects: readonly Case[], { model }: Case): Case[] =>
  subjects.filter((other) => other.model === model);

/** For each case, a runner that answers for its own graphs out of one run of all the data sets. */
export function runnersFor(subjects: readonly Case[], runner: Runner): Runner[] {
  const runs = new Map<Graph, Map<string, Promise<Outcome[]>>>();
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
        byConfig.set(job.config, runner.run([{ ...job, ...jobOf({ model: graph, inputs: earlier.pop()!, earlier }) }]));
      const [outcome] = await byConfig.get(job.config)!;
      return outcome.earlier?.[sequence.indexOf(subject)] ?? outcome;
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
