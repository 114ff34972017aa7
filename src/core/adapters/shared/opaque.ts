import { sha256 } from "#platform";
import { isList, isObject, objectOf, type Json, type JsonObject } from "../../json/json.js";

/**
 * Names who may be sent a reply's opaque data. It is a hash because a URL may hold a secret. On a
 * gateway, the "vendor/" of a model's name picks the provider, so it counts too.
 */
export function issuerOf(api: string, endpoint: string, model: string): string {
  const vendor = model.slice(0, model.indexOf("/") + 1);
  return sha256(`${api} ${endpoint.replace(/\/$/, "")} ${vendor}`).slice(0, 12);
}

/** The `provider` member of a proposal or a call, or nothing if there is nothing to keep. */
export function seal(issuer: string, data: JsonObject): { provider?: Json } {
  return Object.keys(data).length > 0 ? { provider: { issuer, data } } : {};
}

/** What `seal` kept, if it was for this issuer. */
export function unseal(issuer: string, provider: Json | undefined): JsonObject {
  const ours = isObject(provider) && provider.issuer === issuer;
  return ours ? objectOf(provider.data) : {};
}

/**
 * A logged reply's parts in their first order. Each part of type `callType` only marks a call's
 * place, since the log holds the call itself. Undefined if the marks and the calls do not match.
 */
export function withCalls(
  parts: Json | undefined,
  callType: string,
  calls: readonly JsonObject[],
): JsonObject[] | undefined {
  if (!isList(parts)) return undefined;
  let next = 0;
  const filled = parts
    .filter((part) => isObject(part))
    .map((part) => (part.type === callType ? { ...part, ...calls[next++] } : part));
  return next === calls.length ? filled : undefined;
}
