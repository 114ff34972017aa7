export { DevtoolsPanel, type DevtoolsPanelProps } from "./panel.js";
export type { DevtoolsSource } from "./source.js";
