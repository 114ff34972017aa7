import { excerpt } from "./format.js";

interface Props {
  code?: string;
  text?: string;
  /** The most characters of `text` to show. */
  length?: number;
}

/** A code and the sentence that goes with it. Either may come from a log, and be of any length. */
export function Coded({ code, text = "", length = 4000 }: Props) {
  return (
    <>
      {code && <code className="chip">{excerpt(code, 200)}</code>}
      {code && " "}
      <bdi>{excerpt(text, length)}</bdi>
    </>
  );
}
