#!/usr/bin/env node
import { Command, CommanderError, Option } from "commander";
import { VERSION } from "../findings/folder.js";
import { InputError } from "../tensor/input-error.js";
import { backends } from "./backends.js";
import { check } from "./check.js";
import { readConfig } from "./config.js";
import { fuzz } from "./fuzz.js";
import { generate } from "./generate.js";
import { minimize } from "./minimize.js";
import { flagOf, type OptionName, type Options, readOption, specOf, type Verb } from "./options.js";
import { complain, note } from "./output.js";
import { replay } from "./replay.js";
import { report } from "./report.js";
import { worker } from "./worker.js";

const withoutPasswords = (text: string): string => text.replace(/(rediss?:\/\/)\S*@/g, "$1");

function optionFor(name: OptionName): Option {
  const { takes, help, repeats } = specOf(name);
  const option = new Option(takes ? `${flagOf(name)} <${takes}>` : flagOf(name), help);
  return takes
    ? option.argParser<unknown>((given, earlier) =>
        repeats ? [...((earlier ?? []) as unknown[]), readOption(name, given)] : readOption(name, given),
      )
    : option;
}

/** The file's options that the command takes, and over them the flags. */
function optionsOf(verb: Verb, command: Command): Options {
  const { config, shrink, ...flags } = command.opts<Options & { config?: string; shrink?: boolean }>();
  const file = Object.entries(config === undefined ? {} : readConfig(config)).filter(([name]) =>
    verb.options.includes(name as OptionName),
  );
  const fromFile: Options = Object.fromEntries(file);
  if (flags.time ?? flags.cases) fromFile.time = fromFile.cases = undefined;
  return { ...fromFile, ...flags, ...(shrink === false && { noShrink: true }) };
}

async function main(): Promise<number> {
  let code = 0;
  const program = new Command("equifuzz")
    .description("Fuzzes tensor compilers with equivalent ONNX graphs, and tells miscompilation from rounding.")
    .version(VERSION)
    .exitOverride()
    .configureOutput({ outputError: (text) => complain(withoutPasswords(text.replace(/^error: /, ""))) });
  for (const verb of [fuzz, replay, minimize, check, generate, report, backends, worker]) {
    const command = program.command(verb.usage).description(verb.help);
    for (const name of verb.options) command.addOption(optionFor(name));
    command.option("--config <FILE>", "read options from a JSON file");
    command.action(async () => void (code = await verb.run(command.args, optionsOf(verb, command))));
  }
  try {
    await program.parseAsync();
    return code;
  } catch (error) {
    if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : 2;
    if (error instanceof InputError) complain(withoutPasswords(error.message));
    else note(withoutPasswords(`equifuzz: internal error: ${error instanceof Error ? error.stack : String(error)}`));
    return error instanceof InputError ? 2 : 3;
  }
}

// A reader that has had enough, such as `head`, is no error.
for (const stream of [process.stdout, process.stderr]) stream.on("error", () => {});
const code = await main();
// A connection that is still retrying must not keep us alive, but what we wrote must get out first.
process.stderr.write("", () => process.stdout.write("", () => process.exit(code)));
