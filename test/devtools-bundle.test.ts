import {
  copyFileSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { buildSync } from "esbuild";
import { build } from "vite";
import { afterAll, beforeAll, describe, expect, test } from "vitest";

/** The package as the project's own configuration builds it, in a folder of this test's. */
const folder = mkdtempSync(join(tmpdir(), "tcc-bundle-"));
const entry = join(folder, "app/main.js");
beforeAll(async () => {
  await build({ logLevel: "error", build: { outDir: join(folder, "dist") } });
  copyFileSync("package.json", join(folder, "package.json"));
  symlinkSync(resolve("node_modules"), join(folder, "node_modules"), "junction");
  mkdirSync(join(folder, "app"));
});
afterAll(() => rmSync(folder, { recursive: true, force: true }));

const bundlers = {
  esbuild: (define) =>
    buildSync({ entryPoints: [entry], bundle: true, minify: true, write: false, define })
      .outputFiles[0].text,
  async vite(define) {
    const options = { write: false, modulePreload: false, rolldownOptions: { input: entry } };
    const { output } = await build({
      configFile: false,
      root: folder,
      logLevel: "error",
      define,
      build: options,
    });
    return output.map((chunk) => chunk.code).join("");
  },
};

describe.each(Object.keys(bundlers))("bundled by %s", (name) => {
  function bundle(exported, mode) {
    const code = `import { ${exported} } from "toolcallcontrol/devtools"; console.log(${exported});`;
    writeFileSync(entry, code);
    return bundlers[name]({ "process.env.NODE_ENV": JSON.stringify(mode) });
  }

  test("<Devtools> leaves next to nothing in production", async () => {
    expect((await bundle("Devtools", "production")).length).toBeLessThan(200);
  });

  test.each([
    ["Devtools", "development"],
    ["ProductionDevtools", "production"],
  ])("%s brings the panel to %s", async (exported, mode) => {
    expect((await bundle(exported, mode)).includes("Trace quotas")).toBe(true);
  });
});

test('the built entry keeps "use client"', () => {
  expect(readFileSync(join(folder, "dist/devtools/index.js"), "utf8")).toMatch(/^"use client";/);
});
