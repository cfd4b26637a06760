// Reads the functions out of a traceback or a native stack, whoever printed it. The innermost comes first.

const MOST_FRAMES = 3;

/** Python's tracebacks, the dumps of LLVM, gdb, the sanitizers and Node, and JavaScript's stacks. */
const FRAME_FORMS = [
  /^\s*File "(?<file>[^"]*)", line [\d?]+,? in (?<name>.+)/,
  /^\s*#?\d+:? +0x[\da-f]+ +(?:in )?(?<name>.*)/,
  /^\s*(?:at|\d+:) (?:async |new )?(?:(?<name>[^\s(]+)[^(]* \()?(?<file>.*):\d+:\d+\)?$/,
];

/** Where our own code and the language's runtime lie. */
const BYSTANDING_FILES =
  /equifuzz_(host|backends)|python\/host\.py|dist\/executor\/|^node:|\.pxi$|^(\.\/)?(Objects|Python|Modules|Include)\/|sysdeps\/|\/libc\.so/;
/** The functions that only report a failure. */
const BYSTANDING_NAMES =
  /^(0x|_?Py|__|std::|v8::|node::|llvm::(sys::|report_fatal_error|llvm_unreachable)|(raise|abort|SignalHandler)$)/;

/** A C++ function's name without its result, its template arguments and its parameters. */
export function bareName(signature: string): string {
  let text = signature.replaceAll("(anonymous namespace)::", "").replace(/operator(\(\)|[^\w\s(]+)/, "operator");
  for (let longer = ""; longer !== text;) [longer, text] = [text, text.replace(/(?<=\w)<[^<>]*>/g, "")];
  const words = text.split("(")[0].trim().split(/\s+/);
  return (text.includes("(") ? words.at(-1)! : words[0]).replace(/^\[.*/, "");
}

export const isFrame = (line: string): boolean => FRAME_FORMS.some((form) => form.test(line));

/** Line numbers and folders are left out, as they change with every release. */
export function framesIn(stack: string): string[] {
  const frames: string[] = [];
  for (const line of stack.split("\n").map((whole) => whole.slice(0, 2000))) {
    const { file = "", name = "" } = FRAME_FORMS.map((form) => form.exec(line)?.groups).find(Boolean) ?? {};
    const bare = bareName(name).slice(0, 200);
    if (bare === "" || BYSTANDING_FILES.test(file) || BYSTANDING_NAMES.test(bare)) continue;
    if (frames.push(file.endsWith(".py") ? `${file.split("/").at(-1)}:${bare}` : bare) === MOST_FRAMES) break;
  }
  return frames;
}
