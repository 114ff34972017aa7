import { ControlError } from "../model/errors.js";
import { toolRef } from "../model/manifest.js";
import type { Call } from "../state/types.js";
import type { AnyTool } from "../tools/define.js";

/** The handlers that have been provided to one session. The latest for a tool is the one that runs. */
export class Handlers {
  readonly #provided = new Set<{
    readonly ref: string;
    readonly tool: AnyTool;
    readonly only?: string;
  }>();

  /** `check` may refuse the tool by throwing. With `only`, the handler serves that one call. */
  add(tool: AnyTool, check?: (ref: string) => void, only?: string): () => void {
    if (typeof tool?.run !== "function") {
      throw new ControlError("invalid_tool", "Provide a tool with a handler: tool.implement(run).");
    }
    const entry = { ref: toolRef(tool.manifest), tool, only };
    check?.(entry.ref);
    this.#provided.add(entry);
    return () => void this.#provided.delete(entry);
  }

  find({ id, manifest }: Pick<Call, "manifest"> & { readonly id?: string }): AnyTool | undefined {
    if (this.#provided.size === 0 || !manifest) return undefined;
    const ref = toolRef(manifest);
    return [...this.#provided].findLast((entry) => entry.ref === ref && (entry.only ?? id) === id)
      ?.tool;
  }
}
