// The atlas and its schedule, as the one who hands out a guided campaign's cases needs them.
import { z } from "zod";
import { Atlas, atlasFolder, type Choice, choiceSchema, leadSchema, traitsSchema } from "./atlas.js";
import type { Parent } from "./cases.js";
import { packedCaseSchema } from "./packing.js";
import { Schedule } from "./schedule.js";
import type { State } from "./state.js";

/** All that a worker needs of the atlas for a range, so that it needs no file. */
export const guidingSchema = z.object({
  orders: z.array(z.object({ choice: choiceSchema.optional(), lead: leadSchema.optional() })).readonly(),
  parents: z.record(z.string(), traitsSchema.extend({ subject: packedCaseSchema })),
});

export type Guiding = z.infer<typeof guidingSchema>;

export class Guide {
  readonly atlas: Atlas;
  readonly schedule: Schedule;

  constructor(
    readonly out: string,
    { plan, atlas }: Pick<State, "plan" | "atlas">,
  ) {
    [this.atlas, this.schedule] = [new Atlas(atlasFolder(out, plan), atlas), new Schedule(plan, atlas)];
  }

  readonly parentOf = (entry: number): Parent => ({
    ...this.atlas.state.entries[entry],
    subject: this.atlas.subjectOf(entry),
  });

  /** For at most `length` cases, as far as `counted` cases decide them. Several workers share each round. */
  guiding(position: number, length: number, counted: number, workers = 1): Guiding {
    const all = this.schedule.from(position, counted);
    const orders = all.slice(0, Math.min(length, Math.ceil(this.schedule.roundLength / workers)));
    const entriesOf = (choice?: Choice): number[] => (typeof choice === "object" ? [choice.entry] : []);
    const entries = orders.flatMap(({ choice, lead }) => [...entriesOf(choice), ...entriesOf(lead?.choice)]);
    return { orders, parents: Object.fromEntries(entries.map((entry) => [entry, this.parentOf(entry)])) };
  }
}
