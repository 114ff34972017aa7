import { matchesTool, type ToolManifest } from "./manifest.js";

/** A set of tools: those that match any of `tools` or carry any of `tags`. */
export type Scope = {
  readonly tools?: readonly string[];
  readonly tags?: readonly string[];
};

/** Demands an earlier successful call. */
export type After = Scope & {
  /** Arguments whose values must be equal in both calls. */
  readonly same?: readonly string[];
  /** CEL that the earlier call, `prior`, must satisfy. */
  readonly where?: string;
  /** The earlier call must be later than any of these that may have run. */
  readonly since?: Scope;
};

/** A condition on calls or on finishing. It has at most one of `after`, `once` and `require`. */
export type Rule = Scope & {
  readonly id: string;
  readonly on?: "finish";
  /** CEL. The rule applies only when it is true. */
  readonly when?: string;
  readonly after?: After;
  /** No call in scope with the same values of these arguments may have run. */
  readonly once?: readonly string[];
  /** CEL that must be true. */
  readonly require?: string;
  /** What happens when the condition fails. Default "reject". */
  readonly otherwise?: "reject" | "ask" | "warn";
  /** Told to the model, or shown to the approver. Say how to put things right. */
  readonly reason?: string;
};

/** A number for each tag, or for each tool id. */
export type Counts = Readonly<Record<string, number>>;

/** A profile with every default filled in, as it is logged. */
export type ResolvedProfile = {
  /** Ids, `id@version` or `*` patterns. */
  readonly tools: readonly string[];
  /** Tag to the least number of successful calls in the session before "done" is accepted. */
  readonly traceRequirements: Counts;
  readonly maxRefusedFinishes: number;
  /** Tool id to the most dispatched calls in the session. */
  readonly toolQuotas: Counts;
  readonly maxSteps: number;
  readonly maxCalls: number;
  readonly maxTokens?: number;
  readonly maxCallsPerStep: number;
  readonly timeoutMs: number;
  readonly maxInputBytes: number;
  readonly maxOutputBytes: number;
  readonly repeats: "changed" | "never" | "allow";
  readonly proposalN: number;
  /** "majority", "first", or the name of one of the runner's `aggregators`. */
  readonly aggregate: string;
  /** The least number of samples that must agree. */
  readonly minAgreement: number;
  readonly maxRetriesOnNoConsensus: number;
  readonly capabilities: readonly string[];
  readonly allowedHosts: readonly string[];
  readonly rules: readonly Rule[];
  readonly instructions?: string;
  readonly name?: string;
  readonly description?: string;
  readonly labels?: readonly string[];
};

/**
 * What an agent may do. Only `tools` is required; docs/policy.md gives the defaults.
 *
 * @example
 * const support: Profile = { tools: ["get_order", "refund"], traceRequirements: { read: 1 } };
 */
export type Profile = Pick<ResolvedProfile, "tools"> & Partial<ResolvedProfile>;

/** The profile for a label, with trace requirements that override the profile's tag by tag. */
export type Route = { readonly profile: string; readonly traceRequirements?: Counts };

/** Chooses a profile from a classifier's label. */
export type Routing = {
  readonly labels: Readonly<Record<string, Route>>;
  readonly fallback: Route;
};

/** The contents of a profile file. */
export type ProfileBundle = {
  readonly $schema?: string;
  readonly profiles: Readonly<Record<string, Profile>>;
  readonly routing?: Routing;
};

export const PROFILE_DEFAULTS: Omit<ResolvedProfile, "tools"> = {
  traceRequirements: {},
  maxRefusedFinishes: 3,
  toolQuotas: {},
  maxSteps: 32,
  maxCalls: 128,
  maxCallsPerStep: 16,
  timeoutMs: 30_000,
  maxInputBytes: 262_144,
  maxOutputBytes: 262_144,
  repeats: "changed",
  proposalN: 1,
  aggregate: "majority",
  minAgreement: 1,
  maxRetriesOnNoConsensus: 0,
  capabilities: [],
  allowedHosts: [],
  rules: [],
};

/** What governs a turn: a profile, the instructions, and the tools that the profile allows. */
export type Policy = {
  /** The name under which the profile is registered. */
  readonly name: string;
  /** The fingerprint of the other four fields. */
  readonly digest: string;
  readonly profile: ResolvedProfile;
  readonly instructions?: string;
  readonly tools: readonly ToolManifest[];
};

export function inScope(scope: Scope, tool: ToolManifest): boolean {
  return Boolean(
    scope.tools?.some((pattern) => matchesTool(pattern, tool)) ||
    scope.tags?.some((tag) => tool.tags.includes(tag)),
  );
}
