import { BACKEND_OPTIONS, BUDGET_OPTIONS, FEED_OPTIONS, type Verb } from "./options.js";
import { inThread } from "./thread.js";

export const minimize: Verb = {
  usage: "minimize <CASE>",
  help: "shrink a failing case, and save it as a finding",
  options: [...BACKEND_OPTIONS, ...FEED_OPTIONS, ...BUDGET_OPTIONS, "out", "strict", "json"],
  run: ([path], options) => inThread(new URL("./minimizing.js", import.meta.url), { path, options }),
};
