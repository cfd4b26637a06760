import type { Feature, Span } from "../ops/draft.js";
import { limitsOf } from "../ops/interval/integer.js";
import { type DType, isFloat, isUnsigned, isWideInteger, TYPES } from "../tensor/dtype.js";
import type { Rng } from "../tensor/rng.js";
import { checkedSize, type Shape } from "../tensor/shape.js";
import { type Scalar, type Tensor, tensorOf } from "../tensor/tensor.js";

const BIG_INTEGERS = [
  2n ** 24n + 1n,
  2n ** 31n - 1n,
  2n ** 31n + 5n,
  2n ** 32n,
  2n ** 32n + 3n,
  2n ** 53n + 1n,
  2n ** 62n + 3n,
];

function extremeOf(rng: Rng, dtype: DType, scale: number): Scalar {
  if (isFloat(dtype))
    return rng.chance(0.3) ? rng.pick([0, -0, 0.5, -0.5, 1, -1, 1.5, 2.5]) : (rng.unit() * 2 - 1) * scale;
  const [least, most] = limitsOf(dtype);
  const signed = BIG_INTEGERS.flatMap((big) => [big, -big]);
  return rng.pick([least, most, most - 1n, 0n, ...signed.filter((big) => big >= least && big <= most)]);
}

/** Values that all differ where the span has room, as equal ones hide index bugs, and then the case's edges. */
export function drawTensor(
  rng: Rng,
  dtype: DType,
  shape: Shape,
  has: (feature: Feature) => boolean = () => false,
  span?: Span,
): Tensor {
  const size = checkedSize(shape);
  const whole = !isFloat(dtype) || has("smallIntegers");
  const reach =
    isFloat(dtype) || has("smallIntegers")
      ? 3
      : Math.min(Math.max(6, size >> 1), TYPES[dtype].range[1] < 256 ? 11 : 99);
  let [least, most] = dtype === "bool" ? [0, 1] : (span ?? (isUnsigned(dtype) ? [0, 2 * reach] : [-reach, reach]));
  if (!span && least < 0 && has("allNegative")) [least, most] = [2 * least, whole ? -1 : -0.25];
  if (whole)
    [least, most] = [
      Math.max(Math.ceil(least), TYPES[dtype].range[0]),
      Math.min(Math.max(Math.floor(most), TYPES[dtype].range[0]), TYPES[dtype].range[1]),
    ];
  const levels = has("ties") && !whole ? 4 : 0;
  const values: Scalar[] = rng.permutation(size).map((rank) => {
    const share = (rank + rng.unit()) / size;
    if (whole) return least + Math.floor(share * (most - least + 1));
    return least + (levels ? Math.round(share * levels) / levels : share) * (most - least);
  });
  if (!span && dtype !== "bool") {
    // A 64-bit type is there for its large values, so it gets them in any case.
    if (has("extremeValues") ? rng.chance(0.7) : isWideInteger(dtype) && rng.chance(0.25)) {
      const scale = rng.pick(
        isFloat(dtype) && TYPES[dtype].precision!.max < 1e10 ? [0.01, 12, 300] : [1e-6, 30, 89, 1e4, 1e10],
      );
      for (let i = 0; i < size; i++) if (rng.chance(0.4)) values[i] = extremeOf(rng, dtype, scale);
    }
    if (has("nonFinite") && isFloat(dtype)) {
      for (let i = 0; i < size; i++)
        if (rng.chance(0.12)) values[i] = rng.pick([Infinity, Infinity, -Infinity, -Infinity, NaN]);
    }
  }
  return tensorOf(dtype, shape, values);
}
