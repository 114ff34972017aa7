import { clip } from "../json/json.js";
import { messageOf } from "../model/errors.js";
import type { ToolManifest } from "../model/manifest.js";
import type { Setup } from "./options.js";

/** The operator's reason to withhold a tool. An operator that misbehaves withholds it. */
export function withheld({ operator }: Setup, tool: ToolManifest): string | undefined {
  try {
    const reason: unknown = operator?.(tool);
    if (reason === undefined || reason === null || reason === false) return undefined;
    return typeof reason === "string"
      ? clip(reason, 2000)
      : "the operator must return a reason or nothing, at once.";
  } catch (error) {
    console.error("toolcallcontrol: the operator threw.", messageOf(error));
    return "the operator could not be asked.";
  }
}
