import { z } from "zod";
import { DTYPES, isFloat, TYPES } from "../tensor/dtype.js";

const dtype = z.enum(DTYPES);
const error = z.number().nonnegative().optional();

/** What a backend declares of its arithmetic. Envelopes and drawn inputs follow it. */
export const profileSchema = z.strictObject({
  /** The type in which sums of a narrower float type are taken, to be rounded once at the end. */
  accumulator: dtype.refine(isFloat, "it must be a float type").optional(),
  /** The operators that use the accumulator, also as parts of others, except of one listed as `!NAME`. By default, all that sum. */
  accumulating: z.array(z.string()).readonly().optional(),
  /** Types that are computed as narrower ones, such as `{ float64: "float32", int64: "int32" }`. */
  narrowed: z
    .partialRecord(dtype, dtype)
    .refine(
      (narrowed) =>
        DTYPES.every((wide) => {
          const narrow = narrowed[wide];
          return !narrow || (isFloat(narrow) === isFloat(wide) && TYPES[narrow].bits <= TYPES[wide].bits);
        }),
      "a float type can only be computed as a narrower float type, and an integer type as a narrower integer type",
    )
    .optional(),
  /** Whether a narrowed float that is too large, or infinite, may become the greatest finite one. */
  clampsNarrowed: z.boolean().optional(),
  /** By operator: the error of its approximation, on top of the usual allowance. */
  approximate: z.record(z.string(), z.strictObject({ relative: error, absolute: error })).optional(),
  /** Whether two products of uint8 and int8 are added in 16 bits. Weights are then drawn so that this can't saturate. */
  saturatedPairs: z.boolean().optional(),
  /** Whether x(AB) may be computed as (xA)B or the reverse, and x(A + B) as xA + xB. */
  regroupsProducts: z.boolean().optional(),
  /** Whether quantizing shifts by the zero point in float32 before it rounds, so that a value near a tie may go either way. */
  shiftsBeforeRounding: z.boolean().optional(),
  /** The side of the greatest output tile of a Winograd convolution, or 0 for none. */
  winograd: z.literal([0, 2, 4, 6]).optional(),
});

export type Profile = Readonly<z.infer<typeof profileSchema>>;

const texts = new WeakMap<Profile, string>();

/** Equal for equal profiles. The generator's comes from a saved plan and the judge's from the backend. */
export function profileKey(profile?: Profile): string | undefined {
  if (profile && !texts.has(profile)) texts.set(profile, JSON.stringify(profile));
  return profile && texts.get(profile);
}
