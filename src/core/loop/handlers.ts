import { toolRef } from "../model/manifest.js";
import type { Call } from "../state/types.js";
import type { AnyTool } from "../tools/define.js";

/** The handlers that have been provided to one session. The latest for a tool is the one that runs. */
export class Handlers {
  readonly #provided = new Set<{ readonly ref: string; readonly tool: AnyTool }>();

  add(tool: AnyTool): () => void {
    const entry = { ref: toolRef(tool.manifest), tool };
    this.#provided.add(entry);
    return () => void this.#provided.delete(entry);
  }

  find({ manifest }: Pick<Call, "manifest">): AnyTool | undefined {
    if (this.#provided.size === 0 || !manifest) return undefined;
    const ref = toolRef(manifest);
    return [...this.#provided].findLast((entry) => entry.ref === ref)?.tool;
  }
}
