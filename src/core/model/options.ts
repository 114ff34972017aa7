import { isObject } from "../json/json.js";
import { misuse } from "./errors.js";
import { quote, suggest } from "./suggest.js";

/**
 * Refuses options other than `names`, which are separated by spaces, since a misspelled one could
 * silently drop a safeguard. `remedy` takes the place of the nearest name.
 */
export function assertKnown(options: object, owner: string, names: string, remedy?: string): void {
  if (!isObject(options)) throw misuse(`${owner} takes an object of options.`);
  const known = names.split(" ");
  const wrong = Object.keys(options).find((key) => !known.includes(key));
  if (wrong === undefined) return;
  throw misuse(`${owner} has no option ${quote(wrong)}. ${remedy ?? suggest(wrong, known)}`);
}
