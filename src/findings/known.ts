// What `--known` names: stored findings, and patterns for the ids of findings that are stored nowhere.
import { statSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { inPackage } from "../executor/backends/release.js";
import { blaming, readText } from "../onnx/files.js";
import { type Finding, readFinding } from "./finding.js";
import { areOneBug, sameName } from "./record.js";
import { FINDING_FILE, findingFolders, type SavedFinding, soundFindingsIn } from "./store.js";

export const SHIPPED = inPackage("findings/confirmed");

interface Line {
  readonly pattern: RegExp;
  readonly isExact: boolean;
  readonly link: string;
  /** The file, the line and its text. */
  readonly place: string;
}

export interface KnownFinding extends SavedFinding {
  readonly link: string;
}

export const familyOf = (backend: string): string => backend.split("@")[0];

/** One id or pattern a line, then its link. What Markdown and spreadsheets put around them doesn't count. */
function linesOf(path: string): Line[] {
  return readText(path)
    .split(/\r\n|\r|\n/)
    .flatMap((raw, at) => {
      const line = raw.replace(/(^|\s)#.*|\p{Cf}/gu, "").replace(/^\s*([-*+]|\d+[.)])\s+(\[.\]\s+)?/, "");
      const [first, ...words] = line.split(/(?:[\s,;"'`|<>]|:(?=\s))+|^\[|\]\(|\)$/).filter(Boolean);
      if (first === undefined) return [];
      const glob = first.replace(/^\*\*(.+)\*\*$|(.+):$/, "$1$2");
      const source = glob
        .replace(/[^\w*?]/g, "\\$&")
        .replace(/\*+/g, ".*")
        .replaceAll("?", ".");
      // Stars alone are a rule or a heading, and no wish to know everything.
      const pattern = /[\w-]/.test(glob) ? new RegExp(`^${source}$`, "i") : /$^/;
      const place = `${path}:${at + 1}`;
      return {
        pattern,
        isExact: !/[*?]/.test(glob),
        link: words.join(" ") || place,
        place: `${place}: ${JSON.stringify(raw.trim().slice(0, 60))}`,
      };
    });
}

const names = ({ pattern }: Line, id: string, backend: string): boolean =>
  [id, `${backend}:${id}`, `${familyOf(backend)}:${id}`].some((name) => pattern.test(name));

export class Known {
  readonly findings: KnownFinding[] = [];
  /** The lines that match by name. */
  readonly #byName: Line[] = [];
  readonly #unused = new Set<Line>();

  /** Without `paths`, the bugs that we have confirmed. The findings of a list may also be stored in `folders`. */
  constructor(paths?: readonly string[], folders: readonly string[] = []) {
    for (const path of paths ?? [SHIPPED]) {
      if (!blaming(path, () => statSync(path).isDirectory())) this.#addList(path, folders);
      else
        for (const own of findingFolders(path)) {
          const finding = readFinding(join(own, FINDING_FILE));
          const link = finding.known ?? (path === SHIPPED ? `findings/confirmed/${basename(own)}` : own);
          this.findings.push({ finding, path: own, link });
        }
    }
  }

  #addList(path: string, folders: readonly string[]): void {
    const [home, stored] = [dirname(path), new Map<string, SavedFinding[]>()];
    const storedIn = (folder: string): SavedFinding[] =>
      stored.get(folder) ?? stored.set(folder, soundFindingsIn(folder)).get(folder)!;
    for (const line of linesOf(path)) {
      const isNamed = ({ finding: { id, formerIds = [], backend } }: SavedFinding): boolean =>
        [id, ...formerIds].flatMap(sameName).some((own) => names(line, own, backend));
      const places = [resolve(line.link), resolve(home, line.link), home, join(home, "findings"), ...folders, SHIPPED];
      const found = places.map((folder) => storedIn(folder).filter(isNamed));
      // An id means the one finding that is nearest to its list.
      const meant = line.isExact ? (found.find(({ length }) => length > 0) ?? []) : found.flat();
      this.findings.push(...meant.map((saved) => ({ ...saved, link: line.link })));
      if (meant.length === 0) this.#unused.add(line);
      if (meant.length === 0 || !line.isExact) this.#byName.push(line);
    }
  }

  linkByName({ id, backend, formerIds = [] }: Pick<Finding, "id" | "backend" | "formerIds">): string | undefined {
    const lines = this.#byName.filter((line) => [id, ...formerIds].some((own) => names(line, own, backend)));
    for (const line of lines) this.#unused.delete(line);
    return lines[0]?.link;
  }

  /** For a finding that is stored already, and so without running anything. */
  linkOf(finding: Finding): string | undefined {
    const isIt = ({ finding: own }: KnownFinding): boolean =>
      (own.backend === finding.backend || !finding.antidotes) && areOneBug(own, finding);
    return this.findings.find(isIt)?.link ?? this.linkByName(finding);
  }

  /** Of the lines that have matched nothing so far. */
  get warnings(): string[] {
    return [...this.#unused].map(({ place }) => `${place} matches no finding`);
  }
}
