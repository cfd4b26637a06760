// The native libraries that a backend names as its own code.
import { existsSync, realpathSync } from "node:fs";
import { basename } from "node:path";
import { InputError } from "../../tensor/input-error.js";
import type { CodeMap, CodeOffer } from "../code.js";
import { textOf } from "../host/memory.js";
import { hashOf } from "../install/cache.js";
import { type Library, libraryAt } from "./elf.js";
import { filesOf, type PointsBySource } from "./lines.js";
import { linesOf, type Plan, planOf } from "./plans.js";
import { compiledRuntime } from "./runtime.js";
import { countersOf } from "./sancov.js";
import { hasAllTools } from "./tools.js";

/** What a host needs in order to watch them. */
export interface Attachment {
  readonly runtime: string;
  readonly libraries: readonly (readonly [path: string, plan: string])[];
  readonly size: number;
}

function loadedBy(pid: number): string[] {
  const maps = Buffer.from(textOf(pid, "maps"), "latin1").toString();
  const paths = new Set([...maps.matchAll(/^\S+ ..x. [^/\n]*(\/.*)$/gm)].map(([, path]) => path));
  return [...paths].filter((path) => existsSync(path)).toSorted();
}

/** A name is a path, or a file's name up to any of its dots. */
const isNamed = (path: string, name: string): boolean =>
  name.includes("/") ? existsSync(name) && realpathSync(name) === path : `${basename(path)}.`.startsWith(`${name}.`);

export class Libraries {
  readonly #found: readonly Library[];
  readonly #missing?: string;
  #plans?: Promise<Plan[]>;

  /** Those that this process has loaded. */
  constructor(names: readonly string[], pid: number) {
    const loaded = loadedBy(pid);
    this.#missing = names.find((name) => !loaded.some((path) => isNamed(path, name)));
    this.#found = [...new Set(names.flatMap((name) => loaded.filter((path) => isNamed(path, name))))].map(libraryAt);
  }

  get offer(): CodeOffer {
    const areCounted = this.#missing === undefined && this.#found.every(countersOf);
    return { unit: areCounted ? "edges" : "blocks", isCheap: areCounted && hasAllTools() };
  }

  /** Unlike breakpoints, counters have run since the library was loaded. */
  get haveCounters(): boolean {
    return this.#found.some(countersOf);
  }

  /** What watching them may add to a host: its own copy of their code, and its tables. */
  get megabytes(): number {
    return this.#found.reduce((sum, { sections }) => sum + (1.5 * (sections.get(".text")?.size ?? 0)) / 2 ** 20, 0);
  }

  async attachment(): Promise<Attachment> {
    const [runtime, plans] = [await compiledRuntime(), await this.#planned()];
    const size = plans.reduce((sum, plan) => sum + plan.size, 0);
    return { runtime, libraries: plans.map(({ library, file }) => [library.path, file]), size };
  }

  /** Their points come after the host's own. */
  async addedTo(own: CodeMap): Promise<CodeMap> {
    const plans = await this.#planned();
    const sources: PointsBySource = [];
    let { size } = own;
    for (const plan of plans) {
      for (const [source, points] of await linesOf(plan))
        sources.push([source, points.map((point) => ({ ...point, id: size + point.id }))]);
      size += plan.size;
    }
    const files = [...(own.files ?? []), ...filesOf(sources)];
    return {
      ...own,
      size,
      fingerprint: hashOf([own.fingerprint, ...plans.map(({ digest }) => digest)]),
      files: files.length > 0 ? files : undefined,
    };
  }

  async #planned(): Promise<Plan[]> {
    if (this.#missing !== undefined)
      throw new InputError(`\`libraries\` names ${this.#missing}, but importing the backend loads no such library`);
    return (this.#plans ??= Promise.all(this.#found.map(planOf)));
  }
}
