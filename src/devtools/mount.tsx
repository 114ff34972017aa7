import { createRoot } from "react-dom/client";
import { DevtoolsPanel, type DevtoolsPanelProps } from "./panel.js";
import type { DevtoolsSource } from "./source.js";

/**
 * Fills `element` with the panel, on a page that does not use React. Returns a function that
 * removes it. `react` and `react-dom` must be installed.
 *
 * @example
 * const unmount = mountDevtools(document.querySelector("#devtools")!, runner);
 */
export function mountDevtools(
  element: Element,
  source: DevtoolsSource,
  options?: Pick<DevtoolsPanelProps, "theme">,
): () => void {
  const root = createRoot(element);
  root.render(<DevtoolsPanel source={source} theme={options?.theme} />);
  return () => root.unmount();
}
