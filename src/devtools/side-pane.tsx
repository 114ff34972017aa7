import { useId, useState, type ReactNode } from "react";
import { IconButton } from "./icon.js";

const TABS = { why: "Why?", "what-if": "What if" };
export type Tab = keyof typeof TABS;

interface Props {
  tab: Tab;
  panes: Record<Tab, ReactNode>;
  onTab: (tab: Tab) => void;
  onClose: () => void;
}

/** The tabs beside the timeline. One that has been opened keeps its work while it is hidden. */
export function SidePane({ tab, panes, onTab, onClose }: Props) {
  const [opened, setOpened] = useState([tab]);
  if (!opened.includes(tab)) setOpened([...opened, tab]);
  const id = useId();
  const other = tab === "why" ? "what-if" : "why";
  return (
    <div className={`side side-${tab}`}>
      <div className="bar">
        <div
          className="tabs"
          role="tablist"
          aria-label="Details"
          onKeyDown={({ key, currentTarget }) => {
            if (key !== "ArrowLeft" && key !== "ArrowRight") return;
            currentTarget.querySelector<HTMLElement>('[aria-selected="false"]')!.focus();
            onTab(other);
          }}
        >
          {(Object.keys(TABS) as Tab[]).map((each) => (
            <button
              key={each}
              id={id + each}
              role="tab"
              aria-selected={each === tab}
              tabIndex={each === tab ? 0 : -1}
              onClick={() => onTab(each)}
            >
              {TABS[each]}
            </button>
          ))}
        </div>
        <IconButton icon="close" label="Close details" onClick={onClose} />
      </div>
      {opened.map((each) => (
        <div key={each} role="tabpanel" aria-labelledby={id + each} hidden={each !== tab}>
          {panes[each]}
        </div>
      ))}
    </div>
  );
}
