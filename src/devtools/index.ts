"use client";

export { Devtools } from "./devtools.js";
export { ProductionDevtools, type DevtoolsProps } from "./dock.js";
export { mountDevtools } from "./mount.js";
export { DevtoolsPanel, type DevtoolsPanelProps } from "./panel.js";
export type { DevtoolsSource } from "./source.js";
