import { readdirSync } from "node:fs";
import { resolve } from "node:path";

/** The names of all that the files under `folder` export as a row, whether or not a table has taken it in. */
export async function rowsDefinedIn(folder: string, isRow: (value: object) => boolean): Promise<string[]> {
  const files = readdirSync(folder, { recursive: true, encoding: "utf8" }).filter((file) => file.endsWith(".ts"));
  const modules: Record<string, unknown>[] = await Promise.all(files.map((file) => import(resolve(folder, file))));
  return modules
    .flatMap((module) => Object.entries(module))
    .filter(([, value]) => typeof value === "object" && value !== null && isRow(value))
    .map(([name]) => name)
    .sort();
}
