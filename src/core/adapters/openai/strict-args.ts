import { exactJson } from "../../json/bounded.js";
import { sameJson } from "../../json/canonical.js";
import { isList, isObject, objectOf, own, type Json, type JsonObject } from "../../json/json.js";
import { branches, hasType, requiredOf } from "./strict-schema.js";

/** In valid JSON: a string, a bracket or a literal. Commas and colons are implied by position. */
const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|[[\]{}]|[\w.+-]+/g;

/**
 * Removes each null that stands for an absent property of `root`, the tool's original schema.
 * The text is edited, not parsed and printed, which would round a large integer unnoticed.
 * Text that is not bounded JSON is given back as it is, for the loop to refuse.
 */
export function withoutSyntheticNulls(text: string, root: JsonObject): string {
  if (!text.includes("null")) return text;

  function copy(tokens: string[], value: Json | undefined, schemas: (Json | undefined)[]): string {
    const first = tokens.pop()!;
    if (first !== "{" && first !== "[") return first;
    const shapes = [...new Set(schemas.flatMap((schema) => branches(schema, root)))];
    const parts = first === "{" ? members(tokens, value, shapes) : items(tokens, value, shapes);
    return `${first}${parts.join(",")}${tokens.pop()}`;
  }

  function items(tokens: string[], value: Json | undefined, shapes: JsonObject[]): string[] {
    const parts: string[] = [];
    const schemas = shapes.map((shape) => shape.items);
    const list = isList(value) ? value : [];
    while (tokens.at(-1) !== "]") parts.push(copy(tokens, list[parts.length], schemas));
    return parts;
  }

  function members(tokens: string[], value: Json | undefined, shapes: JsonObject[]): string[] {
    const parts: string[] = [];
    const record = objectOf(value);
    // A lone shape applies even to a faulty object, so that the model hears of the real fault only.
    const objects = shapes.filter((shape) => hasType(shape, "object"));
    const fitting = objects.filter((shape) => objects.length === 1 || fits(record, shape, root));
    while (tokens.at(-1) !== "}") {
      const token = tokens.pop()!;
      const key = JSON.parse(token) as string;
      const item = own(record, key);
      const schemas = fitting.flatMap((shape) => propertyOf(shape, key) ?? []);
      const part = copy(tokens, item, schemas);
      const optional =
        schemas.length > 0 && !fitting.some((shape) => requiredOf(shape).includes(key));
      if (item !== null || !optional) parts.push(`${token}:${part}`);
    }
    return parts;
  }

  try {
    const parsed = exactJson(JSON.parse(text), Infinity);
    return parsed.ok ? copy(text.match(TOKEN)!.reverse(), parsed.value, [root]) : text;
  } catch {
    return text;
  }
}

const propertyOf = ({ properties }: JsonObject, key: string) =>
  isObject(properties) ? own(properties, key) : undefined;

/** Whether an object may be of this branch of a union, going by its keys, tags and nulls. */
function fits(record: JsonObject, shape: JsonObject, root: JsonObject): boolean {
  const required = requiredOf(shape);
  return (
    required.every((key) => typeof key === "string" && Object.hasOwn(record, key)) &&
    Object.entries(record).every(([key, value]) => {
      const options = branches(propertyOf(shape, key), root);
      if (value === null && !required.includes(key)) return options.length > 0;
      return options.some((option) => {
        if (value === null) return hasType(option, "null");
        const tags = option.const === undefined ? option.enum : [option.const];
        return !isList(tags) || tags.some((tag) => sameJson(tag, value));
      });
    })
  );
}
