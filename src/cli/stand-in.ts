import type { BackendRequest } from "../executor/backends/definition.js";
import { bundledRelease } from "../executor/backends/ort.js";
import { inOrder } from "../executor/install/releases.js";
import { installedNames } from "../executor/install/store.js";

/** For a recorded release: whichever is in the user's environment, or where it isn't installed, the newest that is. */
export function standInFor({ backend, python }: BackendRequest): string {
  const [, family] = /^(\w+)@/.exec(backend) ?? [];
  const installed = [`ort@${bundledRelease()}`, ...installedNames()].filter((name) => name.startsWith(`${family}@`));
  if (family && python !== undefined) return family;
  if (installed.length === 0 || installed.includes(backend)) return backend;
  return `${family}@${inOrder(installed.map((name) => name.slice(family.length + 1))).at(-1)}`;
}
