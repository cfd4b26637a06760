// Finds the cases in a folder of the user's, such as a project's test data or a campaign's findings.
import { existsSync, readdirSync, realpathSync, statSync } from "node:fs";
import { join, sep } from "node:path";
import { caseEntriesOf, isModelName } from "../onnx/case-folder.js";
import { blaming } from "../onnx/files.js";

const isFolder = (path: string): boolean => existsSync(path) && statSync(path).isDirectory();

/** Installed packages bring models of their own. */
const isInstalled = (folder: string, name: string): boolean =>
  name === "node_modules" || existsSync(join(folder, name, "pyvenv.cfg"));

/**
 * The case folders and model files at any depth, sorted. A path that is a file stands for itself.
 * What looks like a case but can't be read is listed too, so that loading it tells why.
 */
export function casePathsIn(folder: string): string[] {
  if (!blaming(folder, () => statSync(folder).isDirectory())) return [folder];
  const found: string[] = [];
  const seen = new Set<string>();
  const root = realpathSync(folder);
  // Breadth first, so that a folder with several names goes by its shortest.
  const queue = [folder];
  for (const current of queue) {
    const real = realpathSync(current);
    const isAboveRoot = real !== root && root.startsWith(join(real, sep));
    if (seen.has(real) || isAboveRoot) continue;
    seen.add(real);
    let names: string[];
    try {
      names = readdirSync(current).sort();
    } catch {
      found.push(current);
      continue;
    }
    const { model, equivalent, dataSets } = caseEntriesOf(names);
    const isCase = model !== undefined || dataSets.length > 0;
    if (isCase) found.push(current);
    // All else in a finding's folder is another form of its case.
    if (isCase && names.includes("finding.json")) continue;
    const taken = [model, equivalent, ...dataSets];
    for (const name of names.filter((each) => !each.startsWith(".") && !taken.includes(each))) {
      const path = join(current, name);
      if (isFolder(path)) {
        if (!isInstalled(current, name)) queue.push(path);
      } else if (isModelName(name)) found.push(path);
    }
  }
  return found.sort();
}
