// What `#platform` means in Node. src/core/json/platform.ts has the same exports.
import { hash } from "node:crypto";
import { createRequire } from "node:module";

/** Hex SHA-256 of UTF-8 text. */
export function sha256(text: string): string {
  return hash("sha256", text);
}

/** A dependency, loaded without waiting. In a bundled server it is left to `import()`. */
export function loadNow(specifier: string): unknown {
  try {
    return createRequire(import.meta.url)(specifier);
  } catch {
    return undefined;
  }
}
