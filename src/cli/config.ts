import { dirname, isAbsolute, join } from "node:path";
import { type ParseError, parse, printParseErrorCode, visit } from "jsonc-parser";
import { blaming, readText } from "../onnx/files.js";
import { InputError } from "../tensor/input-error.js";
import { suggestion } from "../tensor/suggestion.js";
import { flagOf, type OptionName, OPTIONS, type Options, readOption, specOf } from "./options.js";

const NAMES = Object.keys(OPTIONS) as OptionName[];
const bare = (key: string): string => key.replace(/[-_\s]/g, "").toLowerCase();

function complaintOf(text: string, { error, offset, length }: ParseError): string {
  const line = text.slice(0, offset).split(/\r\n?|\n/).length;
  const place = length > 0 ? JSON.stringify(text.slice(offset, offset + Math.min(length, 40))) : "its end";
  return `line ${line} is not valid JSON (${printParseErrorCode(error)} at ${place})`;
}

/** A parser keeps the last of two values without a word. */
function requireKeysOnce(text: string): void {
  const seen = new Set<string>();
  visit(text, {
    onObjectProperty(key, _offset, _length, line, _column, pathOf) {
      const place = JSON.stringify(pathOf().length > 0 ? [...pathOf(), key] : [bare(key)]);
      if (seen.has(place))
        throw new InputError(`line ${line + 1} gives ${JSON.stringify(key)} again. Keep one, or make it a list`);
      seen.add(place);
    },
  });
}

/** The files of releases 1 and 2 may have lines of comment that start with #. */
const migrated = (text: string): string => text.replace(/^([ \t]*)#/gm, "$1//");

function entriesOf(text: string): [string, unknown][] {
  if (text.trim() === "") throw new InputError("the file is empty");
  const errors: ParseError[] = [];
  const json: unknown = parse(text, errors, { allowTrailingComma: true });
  if (errors.length > 0) throw new InputError(complaintOf(text, errors[0]));
  if (typeof json !== "object" || json === null || Array.isArray(json))
    throw new InputError('it must hold one JSON object, such as {"cases": 100}');
  requireKeysOnce(text);
  return Object.entries(json).filter(([key, value]) => value !== null && key !== "$schema");
}

function textsOf(name: OptionName, value: unknown): string[] {
  const items: unknown[] =
    specOf(name).takes?.includes("=") && typeof value === "object" && !Array.isArray(value)
      ? Object.entries(value!).map((pair) => pair.join("="))
      : [value].flat();
  if (items.some((item) => typeof item === "object" || typeof item === "boolean"))
    throw new InputError(`${flagOf(name)}: it takes ${specOf(name).takes}`);
  return specOf(name).repeats ? items.map(String) : [items.join()];
}

function valueOf(name: OptionName, value: unknown, folder: string): unknown {
  const { takes, repeats, isPath, mayBeEmpty } = specOf(name);
  if (mayBeEmpty && Array.isArray(value) && value.length === 0) return undefined;
  if (!takes) {
    if (!/^(true|false)$/i.test(typeof value === "object" ? "" : `${value as string}`))
      throw new InputError(`${flagOf(name)}: it is true or false`);
    return /true/i.test(`${value as string}`);
  }
  const isRelative = (given: string): boolean =>
    !["", "-"].includes(given) && !isAbsolute(given) && (isPath ?? /^\.\.?\//.test(given));
  const read = textsOf(name, value).map((given) => readOption(name, isRelative(given) ? join(folder, given) : given));
  return repeats ? read : read[0];
}

/** A JSON file, with comments, whose keys are the flags' names. Each value is checked as its flag would be. */
export function readConfig(path: string): Options {
  const text = readText(path);
  return blaming(path, () => {
    const options = entriesOf(migrated(text)).map(([key, value]): [OptionName, unknown] => {
      if (bare(key) === "shrink") return ["noShrink", !valueOf("noShrink", value, "")];
      const name = NAMES.find((own) => bare(own) === bare(key));
      if (!name)
        throw new InputError(
          `there is no option ${JSON.stringify(key)}.${suggestion(
            key,
            NAMES.map((own) => flagOf(own).slice(2)),
          )}`,
        );
      return [name, valueOf(name, value, dirname(path))];
    });
    return Object.fromEntries(options);
  });
}
