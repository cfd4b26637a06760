// Finds the basic blocks of x86-64 code. A breakpoint in data or inside an instruction would change what it computes,
// so a function counts only if nothing casts doubt on its disassembly.
import type { Library } from "./elf.js";
import { runTool } from "./tools.js";

/** What is known of an address. */
const [INSTRUCTION, LEADER, TARGET, POINTED_AT, DOUBTFUL, TRAP] = [1, 2, 4, 8, 16, 32];

const JUMP = /^(?:(?:bnd|notrack|repz?) +)?(j[a-z]+|loop[a-z]*|ret|ud2|hlt)\S* *([\da-f]+\b)?/;
const PADDING = /^(?:(?:data16|cs) +)*(?:nop|xchg +%ax,%ax|int3)/;
/** What no compiler emits, and data often reads as. */
const NONSENSE = /\(bad\)|^(?:\.byte|rex\S*$|(?:in|out)s?[bwl]? |add +%al,\(%rax\))/;
const OPERAND_ADDRESS = /# ([\da-f]+)/;

/** By the tables for unwinding, which even a stripped library has. */
export async function functionsOf(path: string): Promise<[start: number, end: number][]> {
  const functions: [number, number][] = [];
  await runTool("reader", ["--debug-dump=frames", "--debug-dump=no-follow-links", path], (line) => {
    const range = / FDE .*pc=([\da-f]+)\.\.([\da-f]+)/.exec(line);
    if (range) functions.push([parseInt(range[1], 16), parseInt(range[2], 16)]);
  });
  return functions;
}

/** For each byte of the code. */
async function marksOf(path: string, base: number, size: number): Promise<Uint8Array> {
  // A typed array ignores what is written beyond its ends.
  const marks = new Uint8Array(size);
  let follows: "instruction" | "branch" | "end" = "end";
  await runTool("disassembler", ["-d", "-z", "-w", "-j", ".text", "--no-show-raw-insn", path], (line) => {
    const colon = line.indexOf(":\t");
    if (colon < 0) return;
    const [at, text] = [parseInt(line, 16) - base, line.slice(colon + 2)];
    marks[at] |= INSTRUCTION | (NONSENSE.test(text) ? DOUBTFUL : 0) | (text.startsWith("int3") ? TRAP : 0);
    if (follows === "end" && PADDING.test(text)) return;
    if (follows !== "instruction") marks[at] |= LEADER;
    const [jump, operand] = [JUMP.exec(text), OPERAND_ADDRESS.exec(text)];
    follows = !jump ? "instruction" : /^(jmp|ret|ud2|hlt)/.test(jump[1]) ? "end" : "branch";
    if (jump?.[2]) marks[parseInt(jump[2], 16) - base] |= TARGET;
    if (operand) marks[parseInt(operand[1], 16) - base] |= text.startsWith("lea") ? POINTED_AT : DOUBTFUL;
  });
  return marks;
}

/** A pointer to a function's start is for calling it. One to its inside may be for reading a table. */
const isSound = (marks: Uint8Array): boolean =>
  (marks[0] & INSTRUCTION) !== 0 &&
  marks.every(
    (mark, at) => !(mark & DOUBTFUL) && !(at > 0 && mark & POINTED_AT) && (mark & (TARGET | INSTRUCTION)) !== TARGET,
  );

/** Their addresses, ascending. */
export async function blocksOf({ path, sections }: Library): Promise<Uint32Array> {
  const { address: base, size } = sections.get(".text") ?? { address: 0, size: 0 };
  if (size === 0) return new Uint32Array();
  const functions = await functionsOf(path);
  const [marks, blocks] = [await marksOf(path, base, size), [] as number[]];
  for (const [start, end] of functions) {
    const own = start >= base ? marks.subarray(start - base, end - base) : undefined;
    if (!own || !isSound(own)) continue;
    for (let at = 0; at < own.length; at++)
      if ((at === 0 || own[at] & (LEADER | TARGET)) && !(own[at] & TRAP)) blocks.push(start + at);
  }
  return Uint32Array.from(blocks)
    .toSorted()
    .filter((address, at, all) => address !== all[at - 1]);
}
