import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { type Report, runInstaller } from "./command.js";
import { findInstall, installAtomically } from "./store.js";

export async function installFromNpm(backend: string, specifier: string, report: Report): Promise<void> {
  if (findInstall(backend)) return;
  await installAtomically(async (folder) => {
    report(`Installing ${specifier} from npm`);
    writeFileSync(join(folder, "package.json"), "{}");
    // The install script only downloads CUDA files.
    await runInstaller(
      "npm",
      ["install", "--prefix", folder, "--ignore-scripts", "--no-audit", "--no-fund", specifier],
      report,
    );
    return [backend];
  });
}
