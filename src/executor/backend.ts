import type { Job, Outcome, Runner } from "../oracles/runner.js";
import { InputError } from "../tensor/input-error.js";
import type { BackendDefinition, BackendRequest, Greeting } from "./backends/definition.js";
import { definitionOf } from "./backends/table.js";
import { Host } from "./host/host.js";

const DEFAULT_MEGABYTES = 4096;
/** The default deadline grows by its own length for each this many bytes of a model and its inputs. */
const BYTES_PER_DEADLINE = 20_000;
const LONGEST_DEFAULT_SECONDS = 900;

/** A compiler in a child process. */
export class Backend implements Runner {
  readonly configs: readonly string[];
  readonly switches: readonly string[];
  /** The `--backend` text that names exactly this version. */
  readonly pinned: string;
  readonly timeoutSeconds: number;

  private constructor(
    readonly request: BackendRequest,
    readonly definition: BackendDefinition,
    readonly greeting: Greeting,
    readonly host: Host,
  ) {
    this.configs = greeting.configs.filter((config) => request.configs?.includes(config) ?? true);
    this.switches = greeting.switches ?? [];
    this.pinned = definition.pinned(request.backend, greeting);
    this.timeoutSeconds = request.timeoutSeconds ?? definition.timeoutSeconds;
  }

  static async open(request: BackendRequest): Promise<Backend> {
    const definition = definitionOf(request.backend);
    const scaled = ({ model, inputs }: Job): number => {
      let bytes = model.length;
      for (const { data } of inputs.values()) bytes += data.byteLength;
      return Math.min(
        LONGEST_DEFAULT_SECONDS,
        definition.timeoutSeconds * (1 + Math.floor(bytes / BYTES_PER_DEADLINE)),
      );
    };
    const launch = definition.launch(request);
    const env = { ...launch.env, ...(request.memoryFill ? { MALLOC_PERTURB_: String(request.memoryFill) } : {}) };
    const host = new Host(
      request.backend,
      { ...launch, env },
      {
        secondsFor: (job) => job.timeoutSeconds ?? request.timeoutSeconds ?? scaled(job),
        megabytes: request.memoryMegabytes ?? DEFAULT_MEGABYTES,
      },
    );
    try {
      const greeting = await host.greeting();
      const unknown = request.configs?.find((config) => !greeting.configs.includes(config));
      if (unknown !== undefined)
        throw new InputError(
          `--configs: ${request.backend} has no "${unknown}". It has ${greeting.configs.join(", ")}`,
        );
      return new Backend(request, definition, greeting, host);
    } catch (error) {
      await host.close();
      throw error;
    }
  }

  run(jobs: readonly Job[]): Promise<Outcome[]> {
    return this.host.run(jobs);
  }

  close(): Promise<void> {
    return this.host.close();
  }
}

export async function withBackend<T>(request: BackendRequest, use: (backend: Backend) => Promise<T>): Promise<T> {
  const backend = await Backend.open(request);
  try {
    return await use(backend);
  } finally {
    await backend.close();
  }
}
