import type { ReactElement } from "react";
import { ProductionDevtools, type DevtoolsProps } from "./dock.js";

/**
 * A floating button that opens the panel in a dock. In a production build it renders nothing, and
 * the bundler leaves the panel out.
 *
 * @example
 * <Devtools source={runner} />
 */
export const Devtools: (props: DevtoolsProps) => ReactElement | null =
  process.env.NODE_ENV === "production" ? () => null : ProductionDevtools;
