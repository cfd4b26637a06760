import { fileURLToPath } from "node:url";
import { InputError } from "../../tensor/input-error.js";

/** Whether `backend` is `family` or `family@...`. */
export const inFamily = (family: string, backend: string): boolean =>
  backend === family || backend.startsWith(`${family}@`);

/** The VERSION of `NAME@VERSION`. It ends up in a path and on an installer's command line, so its form is strict. */
export function releaseOf(backend: string): string | undefined {
  const at = backend.indexOf("@");
  if (at < 0) return undefined;
  const release = backend.slice(at + 1);
  if (/^\d+\.\d+[\w.+-]*$/.test(release)) return release;
  throw new InputError(`"${release}" in ${backend} is not a version, such as 1.23.2`);
}

export function isOlderThan(release: string, major: number, minor: number): boolean {
  const [ownMajor, ownMinor] = release.split(".").map((part) => Number.parseInt(part));
  return ownMajor === major ? ownMinor < minor : ownMajor < major;
}

/** A file of this package, whether the caller runs from src or from dist. */
export const inPackage = (path: string): string => fileURLToPath(new URL(`../../../${path}`, import.meta.url));

export const BUNDLED_ORT = inPackage("vendor/onnxruntime-node");
