import { seal } from "../../src/core/log/chain.js";

/** Message events for session "a", or `session`, chained after `head`. */
export function chain(texts, head?, session = "a") {
  return texts.map((text) => {
    head = seal(session, head, 1000, { type: "message", content: [{ type: "text", text }] });
    return head;
  });
}

export const linesOf = (records) => records.map((record) => record.line);
export const fileOf = (records) => records.map((record) => `${record.line}\n`).join("");
