import { isObject, own } from "../json/json.js";
import { hasHost } from "../model/hosts.js";
import { matchesTool, toolRef, type ToolManifest } from "../model/manifest.js";
import { inScope, type Counts, type Profile, type Rule, type Scope } from "../model/profile.js";
import { listOf, quote, suggest } from "../model/suggest.js";
import { countedTags } from "./expressions.js";
import { child, type Report } from "./shape.js";

/** The installed tools that a profile allows. */
export function allowedTools(profile: Profile, installed: readonly ToolManifest[]): ToolManifest[] {
  return installed.filter((tool) => inScope({ tools: profile.tools }, tool));
}

/** The first capability and the first host that a tool declares and a profile does not grant. */
export function ungranted(
  profile: Profile,
  tool: ToolManifest,
): { capability?: string; host?: string } {
  return {
    capability: tool.capabilities?.find((needed) => !profile.capabilities?.includes(needed)),
    host: tool.hosts?.find((needed) => !hasHost(profile.allowedHosts ?? [], needed)),
  };
}

/** Reports what a well-formed profile gets wrong about the installed tools. */
export function checkFit(
  profile: Profile,
  installed: readonly ToolManifest[],
  path: string,
  report: Report,
): void {
  profile.tools.forEach((pattern, i) => {
    const at = `${child(path, "tools")}[${i}]`;
    const found = installed.filter((tool) => matchesTool(pattern, tool));
    if (found.length === 0 && pattern !== "*") {
      report.add(at, `${quote(pattern)} is not installed. ${nearestTool(pattern, installed)}`);
    } else if (found.length > 1 && !/[*@]/.test(pattern)) {
      report.add(
        at,
        `${quote(pattern)} has several versions. Name one: ${listOf(found.map(toolRef))}.`,
      );
    }
  });

  const allowed = allowedTools(profile, installed);
  for (const id of Object.keys(profile.toolQuotas ?? {})) {
    if (allowed.some((tool) => tool.id === id)) continue;
    const hint = suggest(
      id,
      allowed.map((tool) => tool.id),
    );
    report.add(
      child(child(path, report.key("toolQuotas")), id),
      `is not the id of an allowed tool. ${hint}`,
    );
  }
  checkRequirements(profile.traceRequirements, profile, allowed, path, report);
  profile.rules?.forEach((rule, i) =>
    checkRule(rule, allowed, `${child(path, "rules")}[${i}]`, report),
  );
}

/** Reports trace requirements that the allowed tools could never meet. */
export function checkRequirements(
  requirements: Counts | undefined,
  profile: Profile,
  allowed: readonly ToolManifest[],
  path: string,
  report: Report,
): void {
  for (const [tag, need] of Object.entries(requirements ?? {})) {
    const at = child(child(path, report.key("traceRequirements")), tag);
    const tagged = allowed.filter((tool) => tool.tags.includes(tag));
    const usable = tagged.filter((tool) => !Object.values(ungranted(profile, tool)).some(Boolean));
    const ids = [...new Set(usable.map((tool) => tool.id))];
    const most = ids.reduce((total, id) => total + (own(profile.toolQuotas, id) ?? Infinity), 0);
    if (tagged.length === 0) report.add(at, noSuchTag(tag, allowed));
    else if (most < need) {
      report.add(
        at,
        `needs ${need} calls, but the profile's quotas and grants allow only ${most}.`,
      );
    }
  }
}

function checkRule(rule: Rule, allowed: readonly ToolManifest[], path: string, report: Report) {
  const checkTag = (tag: string, at: string) => {
    if (!allowed.some((tool) => tool.tags.includes(tag))) report.add(at, noSuchTag(tag, allowed));
  };
  const checkScope = (scope: Scope, at: string) => {
    scope.tools?.forEach((pattern, i) => {
      if (allowed.some((tool) => matchesTool(pattern, tool))) return;
      report.add(
        `${at}.tools[${i}]`,
        `${quote(pattern)} matches no allowed tool. ${nearestTool(pattern, allowed)}`,
      );
    });
    scope.tags?.forEach((tag, i) => checkTag(tag, `${at}.tags[${i}]`));
  };
  // Every governed tool needs the arguments; of the earlier calls, it is enough that some have them.
  const checkKeys = (
    keys: readonly string[] | undefined,
    at: string,
    ...earlier: (Scope | undefined)[]
  ) =>
    keys?.forEach((key, i) => {
      const lacks = (tool: ToolManifest) => argumentsOf(tool)?.includes(key) === false;
      const [tool] = [
        ...allowed.filter((each) => inScope(rule, each) && lacks(each)),
        ...earlier
          .map((scope) => allowed.filter((each) => scope && inScope(scope, each)))
          .flatMap((tools) => (tools.every(lacks) ? tools : [])),
      ];
      if (tool)
        report.add(
          `${at}[${i}]`,
          `${tool.id} has no argument ${quote(key)}. ${suggest(key, argumentsOf(tool)!)}`,
        );
    });

  checkScope(rule, path);
  // The count of a misspelled tag is always 0, which would switch a rule off without a word.
  for (const [tag, at] of countedTags(rule, path)) checkTag(tag, at);
  checkKeys(rule.once, `${path}.once`);
  if (!rule.after) return;
  checkScope(rule.after, `${path}.after`);
  if (rule.after.since) checkScope(rule.after.since, `${path}.after.since`);
  checkKeys(rule.after.same, `${path}.after.same`, rule.after, rule.after.since);
}

/** A tool's argument names, unless its schema leaves them open or wraps a union. */
function argumentsOf({ inputSchema }: ToolManifest): string[] | undefined {
  const { properties, additionalProperties, patternProperties } = inputSchema;
  const open = additionalProperties || patternProperties || inputSchema.$comment === WRAPPED;
  return isObject(properties) && !open ? Object.keys(properties) : undefined;
}

/** The `$comment` of a schema that holds the real one under its only property. */
export const WRAPPED = "wrapped";

const nearestTool = (pattern: string, tools: readonly ToolManifest[]) =>
  suggest(pattern, tools.map(pattern.includes("@") ? toolRef : (tool) => tool.id));

const noSuchTag = (tag: string, allowed: readonly ToolManifest[]) =>
  `no allowed tool has the tag ${quote(tag)}. ${suggest(
    tag,
    allowed.flatMap((tool) => tool.tags),
  )}`;
