// An install counts only once it has run a model, as a package may install and load, and then fail at every model.
import { plainProbe } from "../../generators/probes.js";
import { judge } from "../../oracles/judge.js";
import { InputError } from "../../tensor/input-error.js";
import { withBackend } from "../backend.js";
import type { BackendRequest } from "../backends/definition.js";
import { definitionOf } from "../backends/table.js";
import { AdapterFault } from "../host/host.js";
import type { Report } from "./command.js";
import { findInstall, installAtomically } from "./store.js";

const COMMON_OPSET = 13;
/** The first compilation of a new install reads all of it from the disk. */
const TIMEOUT_SECONDS = 120;

/** Why the backend can't run a model of one node, if it can't. */
async function troubleOf(request: BackendRequest): Promise<string | undefined> {
  const { graph: model, inputs } = plainProbe(COMMON_OPSET);
  try {
    const { verdict, faults } = await withBackend({ ...request, timeoutSeconds: TIMEOUT_SECONDS }, (backend) =>
      judge({ model, inputs }, backend),
    );
    return verdict === "ok" && faults.length === 0
      ? undefined
      : [verdict, faults[0]?.message].filter(Boolean).join(": ");
  } catch (error) {
    if (error instanceof InputError || error instanceof AdapterFault) return error.message;
    throw error;
  }
}

/** Leaves an install that works as it is, and replaces one that doesn't. */
export async function install(backend: string, report: Report): Promise<void> {
  const definition = definitionOf(backend);
  if (!definition.installIn)
    throw new InputError(`${backend} is a backend of your own, so there is nothing to install`);
  const old = await troubleOf({ backend });
  if (old === undefined) return;
  if (findInstall(backend)) report(`Installing ${backend} again, as it can't run a model: ${old}`);
  await installAtomically(async (installedIn) => {
    const names = await definition.installIn!(installedIn, backend, report);
    const trouble = await troubleOf({ backend, installedIn });
    if (trouble !== undefined)
      throw new InputError(`the install failed, as ${backend} can't run a model of one Neg: ${trouble}`);
    return names;
  }, backend);
}
