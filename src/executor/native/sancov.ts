// What clang's -fsanitize-coverage leaves in a library.
import { inPackage } from "../backends/release.js";
import { bytesIn, type Library, type Section } from "./elf.js";
import { runTool } from "./tools.js";

/** An address and its flags. */
const ENTRY_BYTES = 16;
const RELOCATION = /^([\da-f]+) +[\da-f]+ +R_\w+ +([\da-f]+)(?: .* \+ ([\da-f]+))?$/;

/** A byte for each edge, which counts its runs. */
export const countersOf = ({ sections }: Library): Section | undefined => sections.get("__sancov_cntrs");

/** A build with another kind of SanitizerCoverage than counters gets breakpoints. */
export const hasLines = (library: Library): boolean =>
  library.sections.has(".debug_line") && ["__sancov_pcs", "__sancov_guards"].some((name) => library.sections.has(name));

/** The address of each counter's code, or 0 where the build doesn't say. */
export async function edgesOf({ path, sections }: Library, { size }: Section): Promise<Uint32Array> {
  const [table, edges] = [sections.get("__sancov_pcs"), new Uint32Array(size)];
  if (table?.size !== size * ENTRY_BYTES) return edges;
  // A linker leaves an address either in its place or in a relocation.
  const stored = bytesIn(path, table);
  for (let at = 0; at < size; at++) edges[at] = stored.readUInt32LE(at * ENTRY_BYTES);
  await runTool("reader", ["--relocs", "--wide", path], (line) => {
    const [, place, value, addend = "0"] = RELOCATION.exec(line) ?? [];
    const at = (parseInt(place, 16) - table.address) / ENTRY_BYTES;
    if (Number.isInteger(at) && at >= 0 && at < size) edges[at] = parseInt(value, 16) + parseInt(addend, 16);
  });
  return edges;
}

/** For the reason why a backend can't be loaded. */
export const withAdvice = (message: string): string =>
  message.includes("undefined symbol: __sanitizer_cov_")
    ? `${message}. Link ${inPackage("native/callbacks.c")} into that library`
    : message;
