// Each reads the text of one option, from a flag or from a file alike.
import { type Size, SIZES } from "../generators/space.js";
import { DRAWN_OPS } from "../ops/table.js";
import { type DType, COMMON_DTYPES, DTYPES } from "../tensor/dtype.js";
import { InputError } from "../tensor/input-error.js";
import { suggestion } from "../tensor/suggestion.js";

export function text(given: string): string {
  if (given.trim() === "") throw new InputError("it is empty");
  return given;
}

export const whole =
  (least: number, most = Number.MAX_SAFE_INTEGER) =>
  (given: string): number => {
    const number = /^\d[\d_]*(e\d+)?$/i.test(given.trim()) ? Number(given.replaceAll("_", "")) : NaN;
    if (number >= least && number <= most) return number;
    throw new InputError(
      `"${given}" is not a whole number ${most === Number.MAX_SAFE_INTEGER ? `of ${least} or more` : `from ${least} to ${most}`}`,
    );
  };

const SECONDS = { ms: 0.001, s: 1, sec: 1, m: 60, min: 60, h: 3600, d: 86_400 };

export function seconds(given: string): number {
  const spelled = given
    .replaceAll(" ", "")
    .toLowerCase()
    .replace(/^[\d.]+$/, "$&s");
  const parts = [...spelled.matchAll(/(\d+(?:\.\d+)?)(ms|sec|min|s|m|h|d)/g)];
  const total = parts.reduce((sum, [, count, unit]) => sum + Number(count) * SECONDS[unit as "s"], 0);
  if (total > 0 && parts.map(([part]) => part).join("") === spelled) return total;
  throw new InputError(`"${given}" is not a duration, such as 30s, 10m or 1h30m`);
}

export function list(given: string): string[] {
  const words = [...new Set(given.split(/[\s,;]+/).filter(Boolean))];
  if (words.length === 0) throw new InputError("it is empty");
  return words;
}

/** In the table's order, so that the order in which they are given doesn't change the cases. */
function among<T extends string>(
  choices: readonly T[],
  noun: string,
  aliases: ReadonlyMap<string, T> = new Map(),
): (given: string) => T[] {
  return (given) => {
    const chosen = list(given).map((word) => {
      const found =
        aliases.get(word.toLowerCase()) ?? choices.find((choice) => choice.toLowerCase() === word.toLowerCase());
      if (!found) throw new InputError(`"${word}" is not ${noun}.${suggestion(word, choices)}`);
      return found;
    });
    return choices.filter((choice) => chosen.includes(choice));
  };
}

const TYPE_ALIASES = new Map<string, DType>([
  ...COMMON_DTYPES.flatMap((dtype) =>
    [dtype.replace(/^(.)\D+(\d)/, "$1$2"), dtype.replace("float", "fp")].map((alias) => [alias, dtype] as const),
  ),
  ["bf16", "bfloat16"],
  ...(["float8e4m3fn", "float8e5m2"] as const).flatMap((dtype) => {
    const formats = [dtype.slice(6), dtype.slice(6, 10)];
    const prefixes = ["", "f8", "fp8", "fp8_", "float8", "float8_"];
    return formats.flatMap((format) => prefixes.map((prefix) => [prefix + format, dtype] as const));
  }),
  ["i4", "int4"],
  ["u4", "uint4"],
  ["half", "float16"],
  ["float", "float32"],
  ["double", "float64"],
]);

export const ops = among(DRAWN_OPS, "an operator that equifuzz generates");
export const dtypes = among(DTYPES, "an element type", TYPE_ALIASES);

export function size(given: string): Size {
  const found = SIZES.find((own) => own === given.trim().toLowerCase());
  if (!found) throw new InputError(`"${given}" is not small, large or mixed.${suggestion(given, SIZES)}`);
  return found;
}

export function seed(given: string): string {
  if (/^[^\s\p{Cc}]{1,200}$/u.test(given)) return given;
  throw new InputError("a seed has 1 to 200 characters and no spaces");
}

export function shard(given: string): { number: number; of: number } {
  const [number, of] = (/^(\d+)\/(\d+)$/.exec(given.replaceAll(" ", "")) ?? []).slice(1).map(Number);
  if (number >= 1 && number <= of && of <= 100_000) return { number, of };
  throw new InputError(`"${given}" is not a shard from 1/N to N/N, such as 2/8`);
}

export function dims(given: string): [string, number][] {
  return given.split(",").map((pair) => {
    const [, name, size] = /^\s*(.+?)\s*=\s*(\d{1,9})\s*$/.exec(pair) ?? [];
    if (name === undefined) throw new InputError(`"${pair}" is not NAME=SIZE, such as batch=2`);
    return [name, Number(size)];
  });
}

export function setting(given: string): [string, string] {
  const [, key, value] = /^\s*([^=\s][^=]*?)\s*=(.*)$/s.exec(given) ?? [];
  if (key === undefined) throw new InputError(`"${given}" is not KEY=VALUE. \`equifuzz backends\` lists the keys`);
  return [key, value.trim()];
}
