import { text } from "node:stream/consumers";
import { misuse } from "../../core/model/errors.js";
import type { ProfileBundle } from "../../core/model/profile.js";
import { loadExpressions } from "../../core/profile/expressions.js";
import { readBundle } from "../../core/profile/file.js";
import { chunksOf, nameOf } from "./files.js";

/** A profile file, with its expressions checked. `lone` if the file's root is its one profile. */
export async function readProfiles(path: string): Promise<ProfileBundle & { lone: boolean }> {
  const name = nameOf(path);
  const source = await text(chunksOf(path));
  if (!source.trim()) throw misuse(`${name} is empty. Expected a profile file.`);
  // Where `require` cannot load an ES module, as in Node 22.11, the first parse passes over CEL.
  await Promise.all(Object.values(readBundle(source, name).profiles).map(loadExpressions));
  return { ...readBundle(source, name), lone: !("profiles" in JSON.parse(source)) };
}
