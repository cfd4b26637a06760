import { InputError } from "../../tensor/input-error.js";
import { createEnvironment, environmentIn } from "../install/conda.js";
import { namesFor } from "../install/pypi.js";
import { condaReleases, inOrder } from "../install/releases.js";
import type { BackendDefinition } from "./definition.js";
import { pythonLaunch } from "./python.js";
import { inFamily, releaseOf } from "./release.js";

/** PyPI's `torch` for Linux brings gigabytes of libraries for GPUs. */
const PACKAGE = "pytorch-cpu";

export const torch: BackendDefinition = {
  matches: (backend) => inFamily("torch", backend),
  launch: (request) => pythonLaunch(request, "equifuzz_backends.torch_compile"),
  async installIn(folder, backend, report) {
    // Left to itself, the solver takes the newest Python, and an older release if that has no build for it.
    const release = releaseOf(backend) ?? inOrder((await condaReleases(PACKAGE)).map(({ version }) => version)).at(-1)!;
    report(`Making an environment for ${backend} from conda-forge`);
    await createEnvironment(environmentIn(folder), [`${PACKAGE}=${release}`, "numpy"], report).catch((error: Error) => {
      throw new InputError(`${error.message}. For a build of your own, run with --backend torch --python PATH`);
    });
    return namesFor(folder, backend, "torch");
  },
  releases: () => condaReleases(PACKAGE),
  pinned: (_backend, { version }) => `torch@${version}`,
  timeoutSeconds: 60,
  shrinkCalls: 70,
};
