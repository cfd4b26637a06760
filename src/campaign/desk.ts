// What a pool thread keeps from task to task. It owns one backend process for as long as it lives.
import { Backend } from "../executor/backend.js";
import type { BackendRequest } from "../executor/backends/definition.js";
import { type CaseSource, caseSource } from "./cases.js";
import type { Plan, Settings } from "./state.js";

export interface Assignment {
  /** Stands for all that follows, which a thread sets up once. */
  readonly key: string;
  readonly plan: Plan;
  readonly request: BackendRequest;
  readonly from?: Settings["from"];
  /** The corpus folder of a guided campaign. */
  readonly corpus?: string;
}

export interface Desk {
  readonly key: string;
  readonly backend: Backend;
  readonly source: CaseSource;
  readonly features: Set<string>;
  readonly reported: Set<string>;
}

let desk: Desk | undefined;

export async function retire(): Promise<void> {
  await desk?.backend.close();
  desk = undefined;
}

export async function deskFor({ key, plan, request, from, corpus }: Assignment): Promise<Desk> {
  if (desk?.key === key) return desk;
  await retire();
  return (desk = {
    key,
    source: caseSource(plan, from, corpus),
    backend: await Backend.open(request),
    features: new Set(),
    reported: new Set(),
  });
}
