import { ModelError } from "./failure.js";

const MAX_CHARACTERS = 4_000_000;
const MAX_CALLS = 1024;
const MAX_FRAMES = 500_000;

/** What one reply may make us keep. Frames count too, so an endless stream of nothing ends. */
export class ReplyBudget {
  #characters = 0;
  #calls = 0;
  #frames = 0;

  /** Counts a value that is about to be kept, and gives it back. */
  keep<T>(value: T): T {
    this.#characters += (typeof value === "string" ? value : JSON.stringify(value)).length;
    check(this.#characters, MAX_CHARACTERS, "characters");
    return value;
  }

  call(): void {
    check(++this.#calls, MAX_CALLS, "tool calls");
  }

  frame(): void {
    check(++this.#frames, MAX_FRAMES, "frames");
  }
}

function check(count: number, most: number, what: string): void {
  if (count <= most) return;
  throw new ModelError(
    "reply_too_large",
    `The reply has more than ${most} ${what}, so it was dropped. Limit the model's output tokens in \`params\`.`,
  );
}
