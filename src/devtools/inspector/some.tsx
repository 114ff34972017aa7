import { useState, type ReactNode } from "react";

const PAGE = 30;

/** A list of any length, shown a page at a time. */
export function Some<T>({ of, children }: { of: readonly T[]; children: (item: T) => ReactNode }) {
  const [shown, setShown] = useState(PAGE);
  if (of.length === 0) return null;
  return (
    <>
      <ul className="some">
        {of.slice(0, shown).map((item, i) => (
          <li key={i}>{children(item)}</li>
        ))}
      </ul>
      {of.length > shown && (
        <button className="button" onClick={() => setShown(shown + PAGE)}>
          Show more ({of.length - shown} left)
        </button>
      )}
    </>
  );
}
