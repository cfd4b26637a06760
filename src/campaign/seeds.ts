// A seed and an index mean a case only together with the generator's version.
import { GENERATOR_VERSION } from "../generators/space.js";
import { InputError } from "../tensor/input-error.js";

/** For each released generator, the last commit that has it. */
export const COMMITS: Readonly<Record<number, string>> = { 1: "1f1b36f", 2: "5ca3e2a" };

export interface CaseName {
  readonly seed: string;
  readonly index: number;
  readonly generator?: number;
}

export const caseName = ({ seed, index, generator }: Required<CaseName>): string => `${seed}:${index}@${generator}`;

export function parseCaseName(text: string): CaseName | undefined {
  const [, seed, index, generator] = /^(.+):(\d{1,15})(?:@(\d{1,9}))?$/.exec(text) ?? [];
  return seed === undefined
    ? undefined
    : { seed, index: Number(index), generator: generator ? Number(generator) : undefined };
}

export function requireOwnGenerator(name: Required<CaseName>): void {
  const { generator } = name;
  if (generator === GENERATOR_VERSION) return;
  const remedy =
    generator in COMMITS
      ? `Commit ${COMMITS[generator]} of equifuzz rebuilds it`
      : generator > GENERATOR_VERSION
        ? "It needs a newer equifuzz"
        : "No release had that generator";
  throw new InputError(
    `${caseName(name)} is of generator ${generator}, and this equifuzz has generator ${GENERATOR_VERSION}, for which it means another case. ${remedy}. Saved findings still replay by their folders`,
  );
}
