import { existsSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { inPackage } from "../executor/backends/release.js";
import { readText } from "../onnx/files.js";
import { InputError } from "../tensor/input-error.js";
import type { Finding } from "./finding.js";
import { isStoredBug } from "./former-id.js";
import { causeIn } from "./id.js";
import { findingFolders, readIfSound } from "./store.js";

interface KnownEntry {
  readonly glob: string;
  readonly pattern: RegExp;
  readonly link: string;
  /** The file and the line. */
  readonly place: string;
}

const SHIPPED = inPackage("findings/confirmed/known.txt");

/** One id or pattern a line, then its link. `*` and `?` are wildcards, and `BACKEND:` may come first. */
function readKnown(path: string): KnownEntry[] {
  return readText(path)
    .split(/\r\n|\r|\n/)
    .flatMap((raw, at) => {
      const line = raw
        .replace(/(^|\s)(#|\/\/).*/, "")
        .replace(/\p{Cf}/gu, "")
        .trim();
      const [glob, ...words] = line
        .split(/[\s,;]+/)
        .map((word) => word.replace(/^["']|["']$/g, ""))
        .filter(Boolean);
      if (glob === undefined) return [];
      if (!/^[\w*?:@.-]+$/.test(glob))
        throw new InputError(
          `${path}:${at + 1}: ${JSON.stringify(glob.slice(0, 40))} is neither an id nor a pattern of one`,
        );
      const source = glob.replaceAll(".", "\\.").replace(/\*+/g, ".*").replaceAll("?", ".");
      const place = `${path}:${at + 1}`;
      return [{ glob, pattern: new RegExp(`^${source}$`, "i"), link: words.join(" ") || place, place }];
    });
}

const familyOf = (backend: string): string => backend.split("@")[0];

function storedIn(folder: string): Finding[] {
  try {
    return findingFolders(folder).flatMap((path) => readIfSound(path) ?? []);
  } catch (error) {
    if (error instanceof InputError) return [];
    throw error;
  }
}

export type Identity = Pick<Finding, "id" | "backend" | "verdict" | "ops" | "cause" | "formerId">;

/** The user's list, or without one the bugs that we have confirmed. */
export class KnownList {
  readonly #entries: readonly KnownEntry[];
  readonly #stored = new Map<string, Finding[]>();
  readonly #warned = new Set<string>();

  constructor(
    readonly path?: string,
    /** Further folders in which the findings that it names may be stored. */
    readonly folders: readonly string[] = [],
    readonly warn?: (line: string) => void,
  ) {
    this.#entries = path !== undefined || existsSync(SHIPPED) ? readKnown(path ?? SHIPPED) : [];
  }

  linkOf(finding: Identity): string | undefined {
    const [current] = this.#naming(finding.id, finding);
    if (current || finding.formerId === undefined) return current?.link;
    return this.#naming(finding.formerId, finding).find((entry) => this.#means(entry, finding))?.link;
  }

  /** Whether an entry could name this failure once it has an id. So far, only its verdict and backend are settled. */
  mayName({ verdict, backend }: Identity): boolean {
    const starts = ["", `${backend}:`, `${familyOf(backend)}:`].map((prefix) => `${prefix}${verdict}-`.toLowerCase());
    return this.#entries.some(({ glob }) => {
      const [fixed] = glob.toLowerCase().split(/[*?]/);
      return starts.some((start) => fixed.startsWith(start) || (fixed.length < glob.length && start.startsWith(fixed)));
    });
  }

  #naming(id: string, { backend }: Identity): KnownEntry[] {
    const names = [id, `${backend}:${id}`, `${familyOf(backend)}:${id}`];
    return this.#entries.filter(({ pattern }) => names.some((name) => pattern.test(name)));
  }

  /** An id of release 1 may cover several of today's causes. It means the one that is stored under it. */
  #means({ link, place }: KnownEntry, finding: Identity): boolean {
    const home = dirname(this.path ?? SHIPPED);
    const folders = [
      resolve(link),
      resolve(home, link),
      home,
      resolve(home, "findings"),
      ...this.folders,
      dirname(SHIPPED),
    ];
    const isUnderIt = ({ id, backend }: Finding): boolean =>
      causeIn(id) === causeIn(finding.formerId!) && familyOf(backend) === familyOf(finding.backend);
    for (const folder of folders) {
      if (!this.#stored.has(folder)) this.#stored.set(folder, storedIn(folder));
      const stored = this.#stored.get(folder)!.filter(isUnderIt);
      if (stored.length > 0) return stored.some((each) => isStoredBug(finding, each));
    }
    if (this.#warned.size < this.#warned.add(finding.id).size)
      this.warn?.(
        `warning: ${place}: ${finding.formerId} is an id of release 1, which other bugs may share, and no finding is stored under it. If it means this one, write ${finding.id}`,
      );
    return true;
  }
}
