// The compiler's own code, as a numbered list of places that a job may reach. docs/coverage.md says how they are found.
import { z } from "zod";
import { InputError } from "../tensor/input-error.js";

/** A place in the code. Its id is the same in every process of one build. */
export interface Point {
  readonly id: number;
  /** The lines that run when it is reached. */
  readonly lines: readonly number[];
  /** The qualified name of the function that holds it. */
  readonly function: string;
  /** Present if it is one way out of a condition, such as the untaken side of an `if` without `else`. */
  readonly branch?: { readonly line: number; readonly arm: number };
}

export interface CodeFile {
  /** As its path in a diff of the project would end. */
  readonly path: string;
  /** Its absolute path, if it is on disk. */
  readonly source?: string;
  readonly points: readonly Point[];
}

/** What a build says of its coverage before any is collected. */
export interface CodeOffer {
  /** What a point is: "branches", "blocks" or "edges". */
  readonly unit: string;
  /** It needs no slow preparation, and is worth collecting by default. */
  readonly isCheap: boolean;
}

export interface CodeMap extends CodeOffer {
  /** The points are the numbers from 0 up to this. All of a package count, imported or not. */
  readonly size: number;
  /** Changes with the code. */
  readonly fingerprint: string;
  /** Absent for a build that has no line numbers. */
  readonly files?: readonly CodeFile[];
  /** The points that loading alone reaches. */
  readonly atLoad?: readonly number[];
}

export const codeOfferSchema = z.object({ unit: z.string(), isCheap: z.boolean() });

const count = z.int().min(0);
const pointSchema = z.object({
  id: count,
  lines: z.array(count),
  function: z.string().default(""),
  branch: z.object({ line: count, arm: count }).optional(),
});
const hostCodeSchema = z
  .object({
    size: count,
    fingerprint: z.string().optional(),
    files: z
      .array(z.object({ path: z.string(), source: z.string().optional(), points: z.array(pointSchema) }))
      .optional(),
    atLoad: z.array(count),
  })
  .refine(({ size, files = [] }) => files.every(({ points }) => points.every(({ id }) => id < size)), {
    path: ["files"],
    message: "a point's id must be less than `size`",
  });

/** What a host says of the points that it counts by itself, which may be a plug-in's word. */
export function readHostCode(json: unknown): z.output<typeof hostCodeSchema> {
  const { data, error } = hostCodeSchema.safeParse(json);
  if (error)
    throw new InputError(`its coverage's ${error.issues[0].path.join(".")} is wrong: ${error.issues[0].message}`);
  return data;
}
