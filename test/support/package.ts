import { readdirSync } from "node:fs";
import { join } from "node:path";
import { launch, scratch } from "./cli.js";

export async function tarball() {
  const folder = scratch();
  // The build is there already, and other tests are running it.
  await launch("npm", ["pack", "--ignore-scripts", "--pack-destination", folder]).done;
  return join(folder, readdirSync(folder)[0]);
}
