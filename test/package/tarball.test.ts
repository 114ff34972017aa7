import { buildSync } from "esbuild";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { entries } from "../../scripts/source-aliases.js";
import { installPacked, readmeExample, root } from "./installed.js";

// Other versions of React and zod than the ones that the package is built with.
let app;
beforeAll(() => {
  app = installPacked("react@18", "react-dom@18", "zod@4.2", "openai@6", "ai@6");
});
afterAll(() => app?.remove());

const bundle = (code) =>
  buildSync({
    entryPoints: [app.write("page.js", code)],
    bundle: true,
    write: false,
    format: "esm",
    platform: "browser",
    minify: true,
    metafile: true,
  });

test("every entry imports in plain Node and leaves no global behind", () => {
  const output = app.node(`
    await import("ai"); // It has globals of its own.
    const before = new Set(Reflect.ownKeys(globalThis));
    for (const name of ${JSON.stringify(entries.map(([name]) => name))}) {
      if (Object.keys(await import(name)).length === 0) console.log("empty", name);
    }
    new (await import("toolcallcontrol/browser")).IndexedDbEventLog();
    console.log(Reflect.ownKeys(globalThis).filter((key) => typeof key === "string" && !before.has(key)));
  `);
  expect(output).toBe("[]");
});

test.each(["react", "devtools"])('/%s starts with "use client"', (name) => {
  const file = app.node(`console.log(import.meta.resolve("toolcallcontrol/${name}"))`);
  expect(readFileSync(new URL(file), "utf8")).toMatch(/^"use client";/);
});

test("the panel renders on a server with the app's own React", () => {
  const output = app.node(`
    import { createElement, version } from "react";
    import { renderToString } from "react-dom/server";
    import { IndexedDbEventLog } from "toolcallcontrol/browser";
    import { DevtoolsPanel } from "toolcallcontrol/devtools";
    console.log(version, renderToString(createElement(DevtoolsPanel, { source: new IndexedDbEventLog() })));
  `);
  expect(output).toMatch(/^18\.\S+ <div/);
  expect(
    app.run("npm", ["ls", "react", "--all", "--parseable"]).match(/node_modules\/react$/gm),
  ).toHaveLength(1);
});

test("the README's example runs, with a second copy of zod", () => {
  const { code, printed } = readmeExample();
  expect(printed.length).toBeGreaterThan(1);
  expect(app.node(code).split("\n")).toEqual(printed);
});

test("a browser bundle needs no polyfill, and holds neither Node code nor the panel", () => {
  const { metafile } = bundle(`
    export * from "toolcallcontrol";
    export * from "toolcallcontrol/browser";
    export * from "toolcallcontrol/openai";
  `);
  const files = Object.keys(metafile.inputs);
  expect(files.filter((file) => file.includes("dist/core/loop/"))).not.toEqual([]);
  expect(files.filter((file) => /dist\/(node|devtools)\/|tanstack|\/zod\//.test(file))).toEqual([]);
});

test("types are inferred from schemas, through the published declarations", () => {
  app.write("types.ts", readFileSync(join(root, "test/package/inference.ts"), "utf8"));
  const flags =
    "--noEmit --strict --exactOptionalPropertyTypes --module nodenext --target es2022 --lib es2022,dom,esnext.disposable types.ts";
  expect(app.run(join(root, "node_modules/.bin/tsc"), flags.split(" "))).toBe("");
});
