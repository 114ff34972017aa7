import { useMemo, useState } from "react";
import type { Json } from "../../core/json/json.js";
import { count, excerpt, inOrder } from "../format.js";

/** Laying text out is what costs, so a long value is shown a piece at a time. */
const PIECE = 8000;
/** A value up to this length is open from the start. */
const SHORT = 1200;

const size = (length: number) => count(length, "character");

/** A collapsible value. A string is shown as it is, and anything else as JSON. */
export function Value({ label, value, open }: { label: string; value: Json; open?: boolean }) {
  const text = useMemo(
    () => (typeof value === "string" ? value || '""' : JSON.stringify(value, null, 2)),
    [value],
  );
  const [toggled, setToggled] = useState<boolean>();
  const [pieces, setPieces] = useState(1);
  const isOpen = toggled ?? open ?? text.length <= SHORT;
  const left = text.length - pieces * PIECE;
  return (
    <details className="value" open={isOpen} onToggle={(e) => setToggled(e.currentTarget.open)}>
      <summary>
        <b>{excerpt(label)}</b>
        {!isOpen && <code className="dim clip">{excerpt(text)}</code>}
        {text.length > SHORT && <span className="dim size">{size(text.length)}</span>}
      </summary>
      {isOpen && (
        <>
          <Code text={text.slice(0, pieces * PIECE)} plain={typeof value === "string"} />
          <div className="controls">
            {left > 0 && (
              <button className="button" onClick={() => setPieces(pieces + 1)}>
                Show more ({size(left)} left)
              </button>
            )}
            {text.length > SHORT && <Copy text={text} />}
          </div>
        </>
      )}
    </details>
  );
}

/** Text in a box. In JSON, keys are set apart from values. */
export function Code({ text, plain }: { text: string; plain?: boolean }) {
  const shown = inOrder(text);
  const parts = plain ? [shown] : shown.split(/^( *"(?:[^"\\\n]|\\.)*")(?=:)/m);
  return (
    <pre className="code">{parts.map((part, i) => (i % 2 ? <i key={i}>{part}</i> : part))}</pre>
  );
}

export function Copy({ text, label = "Copy all" }: { text: string; label?: string }) {
  const [last, setLast] = useState<{ text: string; said: string }>();
  async function copy() {
    try {
      await navigator.clipboard.writeText(text);
      setLast({ text, said: "Copied" });
    } catch {
      setLast({ text, said: "The browser refused to copy" });
    }
  }
  return (
    <button className="button" aria-live="polite" onClick={() => void copy()}>
      {last?.text === text ? last.said : label}
    </button>
  );
}
