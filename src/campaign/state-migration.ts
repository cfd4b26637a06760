// Reads campaign.json of format 1, which counted hits in buckets and kept only the indices of unshrunk cases.
import { z } from "zod";
import { range } from "../tensor/shape.js";
import { emptyAtlas, unsurveyed } from "./atlas.js";

const owner = z.object({ from: z.int(), id: z.string(), alone: z.boolean().optional() });

const formatOne = z.looseObject({
  format: z.literal(1),
  settings: z.looseObject({ known: z.string().optional() }),
  tally: z.looseObject({
    cases: z.int(),
    ran: z.int().optional(),
    tightMillionths: z.int(),
    verdicts: z.record(z.string(), z.int()),
  }),
  buckets: z.array(z.object({ count: z.int(), rewritten: z.int().default(0), owners: z.array(owner) })),
  pending: z.array(z.looseObject({ index: z.int() })),
  findings: z.array(z.looseObject({ id: z.string() })),
  corpus: z.object({ size: z.int() }),
});

/** From its `from`th hit on, a bucket's hits were put down to that owner. With `alone`, only that hit was. */
function hitsOf(id: string, { count, owners }: z.infer<typeof formatOne>["buckets"][number]): number {
  const [lone, lasting] = [owners.filter(({ alone }) => alone), owners.filter(({ alone }) => !alone)];
  const spans = lasting.map((own, at) => {
    const [start, end] = [at === 0 ? 1 : own.from, lasting[at + 1]?.from ?? count + 1];
    return own.id === id ? end - start - lone.filter(({ from }) => from >= start && from < end).length : 0;
  });
  return spans.reduce((sum, span) => sum + span, lone.filter((own) => own.id === id).length);
}

export function migrated(json: unknown): unknown {
  const { data: old } = formatOne.safeParse(json);
  if (!old) return json;
  const { settings, tally, buckets, pending, findings, corpus } = old;
  const accepted = tally.cases - (tally.verdicts.unsupported ?? 0);
  const ran = tally.ran ?? accepted;
  return {
    ...old,
    format: 2,
    settings: { ...settings, known: settings.known && [settings.known] },
    tally: { ...tally, ran, accepted, tightMillionths: Math.round((tally.tightMillionths * ran) / (tally.cases || 1)) },
    pending: [],
    errands: [...new Set(pending.map(({ index }) => index))].map((index) => ({ index })),
    loosened: {},
    fixed: [],
    atlas: { ...emptyAtlas(), entries: range(corpus.size).map(() => ({ ...unsurveyed("corpus"), position: -1 })) },
    findings: findings.map((entry) => {
      const own = buckets.filter(({ owners }) => owners.some(({ id }) => id === entry.id));
      const count = own.reduce((sum, bucket) => sum + hitsOf(entry.id, bucket), 0) || 1;
      return {
        ...entry,
        count,
        onlyRewritten: own.length > 0 && own.every((bucket) => bucket.rewritten === bucket.count),
      };
    }),
  };
}
