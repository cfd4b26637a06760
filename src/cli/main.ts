#!/usr/bin/env node
import { Command, CommanderError, Option } from "commander";
import { rememberNamed } from "../executor/own-code.js";
import { VERSION } from "../findings/folder.js";
import { systemReason } from "../onnx/files.js";
import { InputError, messageOf } from "../tensor/input-error.js";
import { backends } from "./backends.js";
import { bisect } from "./bisect.js";
import { check } from "./check.js";
import { complaintOf } from "./complaints.js";
import { readConfig } from "./config.js";
import { fuzz } from "./fuzz.js";
import { generate } from "./generate.js";
import { minimize } from "./minimize.js";
import { flagOf, type OptionName, type Options, readOption, specOf, type Verb } from "./options.js";
import { complain, note, write } from "./output.js";
import { CANT_TELL, replay } from "./replay.js";
import { report } from "./report.js";
import { show } from "./show.js";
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

/** git would read any other failure's code as a commit that has the bug. */
let isBisecting = process.argv.includes("--bisect");

function run(verb: Verb, command: Command): Promise<number> {
  const options = optionsOf(verb, command);
  isBisecting ||= options.bisect === true;
  for (const backend of options.backend ?? [undefined]) rememberNamed({ backend, python: options.python });
  rememberNamed({ backend: options.baseline, python: options.baselinePython });
  return verb.run(command.args, options);
}

async function main(): Promise<number> {
  let code = 0;
  const program = new Command("equifuzz")
    .description("Fuzzes tensor compilers with equivalent ONNX graphs, and tells miscompilation from rounding.")
    .version(VERSION)
    .exitOverride()
    .configureOutput({
      writeOut: write,
      outputError: (text) => complain(withoutPasswords(text.replace(/^error: /, ""))),
    });
  for (const verb of [fuzz, replay, bisect, minimize, check, generate, report, show, backends, worker]) {
    const command = program.command(verb.usage).description(verb.help);
    for (const name of verb.options) command.addOption(optionFor(name));
    command.option("--config <FILE>", "read options from a JSON file");
    command.action(async () => void (code = await run(verb, command)));
  }
  try {
    await program.parseAsync();
    return code;
  } catch (error) {
    if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : 2;
    // What the system refuses, such as a missing folder or a full disk, is no fault of ours either.
    if (error instanceof InputError || systemReason(error)) {
      complain(withoutPasswords(error instanceof InputError ? complaintOf(error) : messageOf(error)));
      return 2;
    }
    note(withoutPasswords(`equifuzz: internal error: ${error instanceof Error ? error.stack : String(error)}`));
    return 3;
  }
}

let lostOutput: string | undefined;
process.stdout.on("error", (error: NodeJS.ErrnoException) => {
  // A reader that has had enough, such as `head`, is no error.
  if (error.code !== "EPIPE") lostOutput ??= systemReason(error) ?? error.message;
});
process.stderr.on("error", () => {});

/** A stream tells of a failed write only after that write's callback. */
const flushed = (stream: NodeJS.WriteStream): Promise<unknown> =>
  new Promise((resolve) => stream.write("", () => setImmediate(resolve)));

let code = await main();
await flushed(process.stdout);
if (lostOutput !== undefined) {
  complain(`standard output: ${lostOutput}`);
  code = Math.max(code, 2);
}
await flushed(process.stderr);
// A connection that is still retrying must not keep us alive.
process.exit(isBisecting && code > 1 ? CANT_TELL : code);
