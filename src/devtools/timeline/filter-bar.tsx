import type { ReactNode } from "react";
import { own } from "../../core/json/json.js";
import type { SessionState } from "../../core/state/types.js";
import { excerpt } from "../format.js";
import { Icon } from "../icon.js";
import type { Filter } from "./filter.js";

const VERDICTS = [
  ["", "All"],
  ["allow", "Allowed"],
  ["ask", "Asked"],
  ["reject", "Refused"],
] as const;

interface Props {
  filter: Filter;
  /** The tools that have been proposed, in or out of the profile. */
  tools: readonly string[];
  dispatched: SessionState["dispatched"];
  onChange: (filter: Filter) => void;
  children: ReactNode;
}

export function FilterBar({ filter, tools, dispatched, onChange, children }: Props) {
  const set = (change: Partial<Filter>) => onChange({ ...filter, ...change });
  return (
    <div className="tools filters" role="search" aria-label="Timeline filters">
      <input
        className="field"
        type="search"
        aria-label="Filter by text"
        aria-keyshortcuts="/"
        placeholder="Filter"
        value={filter.text}
        onChange={(event) => set({ text: event.target.value })}
      />
      <select
        className="field"
        aria-label="Filter by tool"
        value={filter.tool}
        onChange={(event) => set({ tool: event.target.value })}
      >
        <option value="">All tools</option>
        {tools.map((tool) => (
          <option key={tool} value={tool}>
            {excerpt(tool, 60)} ({own(dispatched, tool) ?? 0} run)
          </option>
        ))}
      </select>
      <div className="segments" role="group" aria-label="Filter by verdict">
        {VERDICTS.map(([verdict, label]) => (
          <button
            key={verdict}
            className="button quiet"
            aria-pressed={filter.verdict === verdict}
            onClick={() => set({ verdict })}
          >
            {label}
          </button>
        ))}
      </div>
      {filter.tag && (
        <button className="button quiet" aria-pressed onClick={() => set({ tag: "" })}>
          Counted for {excerpt(filter.tag)} <Icon name="close" />
        </button>
      )}
      {children}
    </div>
  );
}
