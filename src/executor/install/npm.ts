import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { type Report, runInstaller } from "./command.js";

export async function installFromNpm(folder: string, specifier: string, report: Report): Promise<void> {
  report(`Installing ${specifier} from npm`);
  writeFileSync(join(folder, "package.json"), "{}");
  // The install script only downloads CUDA files.
  await runInstaller(
    "npm",
    ["install", "--prefix", folder, "--ignore-scripts", "--no-audit", "--no-fund", specifier],
    report,
  );
}
