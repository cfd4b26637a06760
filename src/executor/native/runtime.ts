import { readFileSync } from "node:fs";
import { inPackage } from "../backends/release.js";
import { hashOf } from "../install/cache.js";
import { cached } from "./cached.js";
import { runTool } from "./tools.js";

/** The path of the library that native/ compiles to. Hosts of both languages load it. */
export function compiledRuntime(): Promise<string> {
  const [header, ...sources] = ["coverage.h", "coverage.c", "node.c"].map((name) => inPackage(`native/${name}`));
  const key = hashOf([process.arch, ...[header, ...sources].map((path) => readFileSync(path, "utf8"))]);
  // Binding a symbol late, in a signal's handler, could meet a lock that the thread holds.
  const flags = ["-std=gnu11", "-O2", "-shared", "-fPIC", "-pthread", "-Wl,-z,now"];
  return cached(`runtime-${key}.so`, (path) => runTool("compiler", [...flags, "-o", path, ...sources, "-ldl"]));
}
