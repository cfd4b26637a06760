// Lays a program out. `program` is what a compiler gets, and `call` hands it its arguments and collects the results.
import type { Language } from "./language.js";
import type { Input, Leaf } from "./leaves.js";
import { call, joined, list } from "./python.js";
import type { Term } from "./term.js";

const COMMON_IMPORTS = { base64: "import base64", np: "import numpy as np" };

export interface Statement {
  readonly text: string;
  /** Absent for one that has an effect, and so always stays. */
  readonly defines?: readonly string[];
}

export interface Parts {
  readonly constants: readonly Leaf[];
  readonly inputs: readonly Input[];
  readonly buffers: readonly Leaf[];
  readonly statements: readonly Statement[];
  readonly written: readonly Term[];
  readonly outputs: readonly Term[];
}

export interface Program {
  /** The imports and settings. */
  readonly head: string;
  /** The constants and the function to compile. */
  readonly body: string;
  /** The function that calls it. */
  readonly caller: string;
  /** An expression for what a backend's `build` is given. */
  readonly handle: string;
}

const wordsIn = (text: string): string[] => text.replace(/"[^"]*"/g, "").match(/(?<![\w.])[a-zA-Z_]\w*/g) ?? [];

/** Without the assignments that nothing uses. `used` gains the variables that the rest read. */
function live(statements: readonly Statement[], used: Set<string>): string[] {
  const kept = statements.toReversed().filter(({ text, defines }) => {
    const isNeeded = defines?.some((name) => used.has(name)) ?? true;
    if (isNeeded) for (const word of wordsIn(text)) used.add(word);
    return isNeeded;
  });
  return kept.map(({ text }) => text).reverse();
}

const definition = (head: string, lines: readonly string[]): string =>
  [`def ${head}:`, ...lines.map((line) => `    ${line}`)].join("\n");

export function programOf(
  language: Language,
  { constants, inputs, buffers, statements, written, outputs }: Parts,
): Program {
  const isWritten = ({ term }: Leaf): boolean => written.some((target) => target.mayAlias(term));
  const parameters = [...inputs, ...buffers];
  // A result that lies in an argument is read from there, so the write itself is checked.
  const isArgument = ({ text }: Term): boolean => parameters.some((leaf) => leaf.name === text && isWritten(leaf));
  const returned = outputs.filter((output) => !isArgument(output));
  const used = new Set(returned.flatMap(({ text }) => wordsIn(text)));
  const lines = [...live(statements, used), ...(returned.length > 0 ? [`return ${joined(returned)}`] : [])];
  const names = parameters.map(({ name }) => name);
  const stored = constants.filter(({ name }) => used.has(name)).flatMap((leaf) => leaf.lines);
  const body = [stored.join("\n"), definition(call("program", ...names), lines)].filter(Boolean).join("\n\n\n");

  const results = returned.map((_, at) => `r${at}`);
  const read = outputs.map((output) => (isArgument(output) ? output.text : results[returned.indexOf(output)]));
  const kept = inputs.map((input) =>
    input.isNumber || inputs.some((own) => own.isDonated && own.term.mayAlias(input.term)) || isWritten(input)
      ? "None"
      : input.name,
  );
  const caller = definition(call("call", "compiled", ...inputs.map(({ name }) => name)), [
    ...parameters.flatMap((leaf) => leaf.lines),
    `${results.length > 0 ? `${results.join(", ")} = ` : ""}${call("compiled", ...names)}`,
    `return ${list(read)}, ${list(kept)}  # the results, and the inputs that must not have changed`,
  ]);
  const { imports, settings = [] } = language;
  const words = new Set([body, caller, ...settings].flatMap(wordsIn));
  const needed = Object.entries({ ...COMMON_IMPORTS, ...imports }).filter(([name]) => words.has(name));
  const donated = inputs.flatMap(({ isDonated }, at) => (isDonated ? [at] : []));
  return {
    head: [...needed.map(([, line]) => line), ...settings].join("\n"),
    body,
    caller,
    handle: call("dict", "program=program", "call=call", donated.length > 0 && `donated=${list(donated)}`),
  };
}

/** A module that gives the program's handle the name `name`. */
export const moduleText = ({ head, body, caller, handle }: Program, name = "model"): string =>
  `${[head, body, caller, `${name} = ${handle}`].filter(Boolean).join("\n\n\n")}\n`;
