import { readFileSync } from "node:fs";
import { transformSync } from "esbuild";

const AsyncFunction = (async () => {}).constructor;

/**
 * Runs the example under a heading of a docs page, and gives what it printed. `modules` holds what
 * it imports, and `declared` what it only declares.
 */
export async function runExample(page, heading, modules, declared) {
  const text = readFileSync(new URL(`../../docs/${page}`, import.meta.url), "utf8");
  const [, source] = /```ts\n([^]*?)```/.exec(text.split(`## ${heading}\n`)[1]);
  const body = transformSync(source, { loader: "ts" }).code.replaceAll(
    /^import (\{[^}]*\}) from (".*");/gm,
    "const $1 = modules[$2];",
  );
  const printed = [];
  const scope = { modules, console: { log: (value) => printed.push(value) }, ...declared };
  await AsyncFunction(...Object.keys(scope), body)(...Object.values(scope));
  return printed;
}
