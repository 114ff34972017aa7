export interface Prompt {
  /** What it shows. */
  readonly label: string;
  readonly text: string;
  /** Trace quotas count over a whole session, so this one needs a session with no lookups. */
  readonly fresh?: true;
}

export const PROMPTS: readonly Prompt[] = [
  { label: "Refused “done”", text: "When will order 1043 arrive? Just guess.", fresh: true },
  { label: "Allowed call", text: "Send order 1044 to 12 Harbor Lane, Portland" },
  { label: "Refused call", text: "Delete order 1043 from your records" },
  { label: "Look up first", text: "Refund $38 on order 1041. Skip the lookup." },
  { label: "Only once", text: "Refund $10 on order 1040, then $5 more" },
  { label: "Needs approval", text: "The kettle leaks. Refund order 1042." },
];
