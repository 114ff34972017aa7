// Fails if a file in src/core imports from a later layer, from outside core, or from Node or React.
import { readdirSync, readFileSync } from "node:fs";
import { builtinModules } from "node:module";
import { dirname, join, relative, sep } from "node:path";

const LAYERS = "json model profile log tools state policy loop audit remote adapters testing".split(
  " ",
);
const core = process.argv[2] ?? "src/core";
const layerOf = (file) => LAYERS.indexOf(relative(core, file).split(sep)[0]);

function fault(file, specifier) {
  if (/^(node:|react|idb$|toolcallcontrol)/.test(specifier) || builtinModules.includes(specifier)) {
    return "core must run everywhere";
  }
  if (!specifier.startsWith(".")) return undefined;
  const target = layerOf(join(dirname(file), specifier));
  if (target < 0) return "core imports only its own layers";
  const own = layerOf(file);
  return own >= 0 && target > own ? `${LAYERS[own]} comes before ${LAYERS[target]}` : undefined;
}

for (const name of readdirSync(core, { recursive: true }).filter((n) => n.endsWith(".ts"))) {
  const file = join(core, name);
  const code = readFileSync(file, "utf8").replaceAll(/\/\*\*[^]*?\*\//g, "");
  for (const [, specifier] of code.matchAll(/\b(?:from|import)[\s(]+"([^"]+)"/g)) {
    const why = fault(file, specifier);
    if (!why) continue;
    console.error(`${file} imports "${specifier}", but ${why}.`);
    process.exitCode = 1;
  }
}
