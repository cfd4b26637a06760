import type { Backend } from "../executor/backend.js";
import { opsOf } from "../graph/graph.js";
import type { Facts, Suspect } from "./diagnosis.js";
import { hashedId } from "./id.js";

/** What is known of the failure of a campaign's case without asking the backend anything more. */
export function unfinishedFacts(
  { subject, fault, options, byTolerance }: Suspect,
  backend: Backend,
  origin: { readonly bucket: string; readonly index: number },
): Facts {
  const { verdict, config, message, witness } = fault;
  return {
    id: hashedId(verdict, ["unfinished"], [origin.bucket, origin.index]),
    verdict,
    nodes: subject.model.nodes.length,
    ops: opsOf(subject.model),
    config,
    message,
    judgedBy: byTolerance ? "tolerance" : "envelope",
    shrunk: false,
    unfinished: true,
    witness,
    blame: {
      kind: config === backend.greeting.configs[0] ? "kernel" : "configuration",
      config,
      passes: [],
      options: Object.keys(options).length > 0 ? options : undefined,
      text: `It fails in the configuration ${config}. The campaign ended while it was being shrunk, and fuzz --resume goes on from here.`,
    },
  };
}
