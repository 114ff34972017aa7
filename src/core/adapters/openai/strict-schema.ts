import { isList, isObject, mapValues, own, type Json, type JsonObject } from "../../json/json.js";

/** Keywords that strict mode takes. A value check that is left out still runs on the call. */
const KEPT = new Set(
  `type title description enum const pattern minLength maxLength minimum maximum exclusiveMinimum
   exclusiveMaximum multipleOf minItems maxItems`.split(/\s+/),
);
const FORMATS = new Set<Json>(
  "date-time time date duration email hostname ipv4 ipv6 uuid".split(" "),
);
/** Keywords that strict mode lacks, and that could need a key to be absent or an unlisted one. */
const UNSUPPORTED = `allOf not if prefixItems patternProperties dependencies dependentRequired
  dependentSchemas unevaluatedProperties minProperties maxProperties $dynamicRef`.split(/\s+/);
const LIMITS = { properties: 5000, enumValues: 1000, characters: 120_000, depth: 10 };

class NoStrictForm {}

/**
 * The schema with every object closed and every property required, so that null stands for an
 * absent one. Undefined if that would change which calls the model can make.
 */
export function strictSchema(root: JsonObject): JsonObject | undefined {
  const spent = { properties: 0, enumValues: 0, characters: 0 };
  const spend = (kind: "properties" | "enumValues", items: readonly Json[]) => {
    spent[kind] += items.length;
    spent.characters += JSON.stringify(items).length;
    demand(spent[kind] <= LIMITS[kind] && spent.characters <= LIMITS.characters);
  };

  function convert(schema: Json | undefined, depth: number): JsonObject {
    demand(isObject(schema) && depth <= LIMITS.depth && !UNSUPPORTED.some((key) => key in schema));
    const out = Object.fromEntries(Object.entries(schema).filter(([key]) => KEPT.has(key)));
    if (FORMATS.has(schema.format ?? null)) out.format = schema.format!;
    if (isList(schema.enum)) spend("enumValues", schema.enum);
    for (const key of ["$defs", "definitions"]) {
      const definitions = schema[key];
      if (isObject(definitions)) out[key] = mapValues(definitions, (item) => convert(item, 1));
    }
    const union = schema.anyOf ?? schema.oneOf;
    if (schema.$ref !== undefined || union !== undefined) {
      demand(schema !== root && !schema.properties && !schema.items && !schema.required);
      demand(!(schema.anyOf && schema.oneOf) && !(union && schema.$ref));
      if (isList(union)) {
        const { type: _, ...rest } = out;
        return { ...rest, anyOf: union.map((branch) => convert(branch, depth)) };
      }
      demand(target(schema.$ref, root) !== undefined);
      const reference = { $ref: schema.$ref! };
      // A reference may have no siblings.
      return out.description ? { description: out.description, anyOf: [reference] } : reference;
    }
    demand(schema.type !== undefined);
    if (hasType(schema, "array")) out.items = convert(schema.items, depth + 1);
    return hasType(schema, "object") ? { ...out, ...close(schema, depth) } : out;
  }

  function close(schema: JsonObject, depth: number): JsonObject {
    const { properties = {}, additionalProperties: extra } = schema;
    demand(
      isObject(properties) && (extra === false || (extra === undefined && !!schema.properties)),
    );
    const required = requiredOf(schema);
    demand(required.every((key) => typeof key === "string" && Object.hasOwn(properties, key)));
    spend("properties", Object.keys(properties));
    const closed = mapValues(properties, (property, key) => {
      const converted = convert(property, depth + 1);
      if (required.includes(key)) return converted;
      // Null and absent may differ, as "clear it" and "leave it" do, and strict has only null.
      demand(!branches(property, root).some((branch) => hasType(branch, "null")));
      return { anyOf: [converted, { type: "null" }] };
    });
    return { properties: closed, required: Object.keys(closed), additionalProperties: false };
  }

  try {
    return convert(root, 1);
  } catch (error) {
    if (error instanceof NoStrictForm) return undefined;
    throw error;
  }
}

function demand(condition: boolean): asserts condition {
  if (!condition) throw new NoStrictForm();
}

export const hasType = ({ type }: JsonObject, name: string) =>
  type === name || (isList(type) && type.includes(name));

export const requiredOf = ({ required }: JsonObject): readonly Json[] =>
  isList(required) ? required : [];

/** Only the root and its definitions keep their place in the strict form. */
function target(reference: Json | undefined, root: JsonObject): Json | undefined {
  if (reference === "#") return root;
  const match =
    typeof reference === "string" && /^#\/(\$defs|definitions)\/([^/]+)$/.exec(reference);
  if (!match) return undefined;
  const definitions = root[match[1]!];
  return isObject(definitions) ? own(definitions, match[2]!) : undefined;
}

/** The plain schemas that a schema may stand for, through its references and unions. */
export function branches(schema: Json | undefined, root: JsonObject): JsonObject[] {
  const found: JsonObject[] = [];
  // A set is iterated as it grows, and visits each schema once even if references form a cycle.
  const reached = new Set([schema]);
  for (const item of reached) {
    if (!isObject(item)) continue;
    const union = item.anyOf ?? item.oneOf;
    if (isList(union)) for (const branch of union) reached.add(branch);
    else if (item.$ref !== undefined) reached.add(target(item.$ref, root));
    else found.push(item);
  }
  return found;
}
