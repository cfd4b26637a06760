// The programs that coverage of native code needs.
import { spawn } from "node:child_process";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { InputError } from "../../tensor/input-error.js";

/** The first of `names` that is on PATH serves. */
const TOOLS = {
  compiler: { names: ["cc", "gcc", "clang"], role: "a C compiler", from: "gcc" },
  disassembler: { names: ["objdump"], role: "a disassembler", from: "binutils" },
  reader: { names: ["readelf"], role: "a reader of ELF files", from: "binutils" },
  symbolizer: { names: ["llvm-addr2line", "addr2line"], role: "a reader of debug information", from: "binutils" },
};

export type Tool = keyof typeof TOOLS;

const pathOf = (tool: Tool): string | undefined =>
  TOOLS[tool].names
    .flatMap((name) => (process.env.PATH ?? "").split(delimiter).map((folder) => folder && join(folder, name)))
    .find((path) => existsSync(path));

export const hasAllTools = (): boolean => (Object.keys(TOOLS) as Tool[]).every(pathOf);

/** Hands over each line of its output, which may be hundreds of megabytes. */
export async function runTool(
  tool: Tool,
  args: readonly string[],
  onLine: (line: string) => void = () => {},
  input = "",
): Promise<void> {
  const [path, { names, role, from }] = [pathOf(tool), TOOLS[tool]];
  if (!path)
    throw new InputError(
      `coverage of native code needs ${role}, and PATH has no ${names.join(" or ")}. Install ${from}, or use --no-coverage`,
    );
  // With a debuginfod server set, these tools would ask it for what a library lacks.
  const child = spawn(path, args, { env: { ...process.env, LC_ALL: "C", DEBUGINFOD_URLS: "" } });
  let [rest, complaint] = ["", ""];
  child.stdin.on("error", () => {}).end(input);
  child.stderr.on("data", (text: Buffer) => (complaint ||= text.toString().trim().slice(0, 300)));
  child.stdout.setEncoding("utf8").on("data", (text: string) => {
    const lines = (rest + text).split("\n");
    rest = lines.pop()!;
    for (const line of lines) onLine(line);
  });
  const failure = await new Promise<string | undefined>((resolve) => {
    child.on("error", ({ message }) => resolve(message));
    child.on("close", (code, signal) =>
      resolve(code === 0 ? undefined : complaint || `it ended with ${signal ?? code}`),
    );
  });
  if (failure) throw new InputError(`coverage of native code: ${path} failed: ${failure}`);
}
