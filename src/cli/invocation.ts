// Commands that the user can paste as they are.
import { existsSync, realpathSync } from "node:fs";
import { delimiter, join, relative } from "node:path";
import { inPackage } from "../executor/backends/release.js";
import { shellWord } from "../findings/report/overview.js";

function program(): string[] {
  const main = realpathSync(inPackage("dist/cli/main.js"));
  const isOurs = (folder: string): boolean =>
    existsSync(join(folder, "equifuzz")) && realpathSync(join(folder, "equifuzz")) === main;
  // npm puts its own folders on PATH only while it runs something.
  const lasting = (process.env.PATH ?? "").split(delimiter).filter((folder) => !folder.includes("node_modules"));
  if (lasting.some(isOurs)) return ["equifuzz"];
  if (isOurs("node_modules/.bin")) return ["npx", "equifuzz"];
  return ["node", relative("", main).startsWith("..") ? main : relative("", main)];
}

export const commandLine = (...words: readonly string[]): string => [...program(), ...words].map(shellWord).join(" ");
