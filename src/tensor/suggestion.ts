import { closest, distance } from "fastest-levenshtein";

/** A sentence that names the choice which the user may have meant, if one is near. */
export function suggestion(word: string, choices: readonly string[]): string {
  const lower = choices.map((choice) => choice.toLowerCase());
  const nearest = closest(word.toLowerCase(), lower);
  return distance(word.toLowerCase(), nearest) <= Math.max(2, word.length / 3)
    ? ` Did you mean ${choices[lower.indexOf(nearest)]}?`
    : "";
}
