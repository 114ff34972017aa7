/** A row of the timeline, by its index in `state.calls`, `state.steps` or `state.turns`. */
export interface Selection {
  readonly kind: "call" | "step" | "turn";
  readonly index: number;
}

export type OnSelect = (selection: Selection) => void;
