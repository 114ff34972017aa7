import { loadTools } from "toolcallcontrol/node";
import { expect, test } from "vitest";
import { project } from "./project.js";

const define = `import { defineTool } from "tcc";
  const tool = (id) => defineTool({ id, description: id, venue: "server", input: { type: "object" } });`;
const exporting = (id) => `${define} export default tool("${id}");`;

/** Loads in a real Node process, since the test runner has an `import()` of its own. */
function load(files, args, main = "main.js") {
  const { stdout, stderr } = project({
    ...files,
    [main]: `import { loadTools } from "tcc";
      const result = await loadTools(${args}).then(
        (tools) => ({ ids: tools.map(({ id }) => id) }),
        ({ code, message }) => ({ code, message }),
      );
      console.log(JSON.stringify(result));`,
  }).node(main);
  return { ...JSON.parse(stdout), stderr };
}

test("gives each tool of the listed modules once, and looks at no other file", () => {
  const files = {
    "a #1%.js": `${define} export const a = tool("a"), all = [a, tool("b")], n = 1; export default a;`,
    "c.js": `${define} export default { c: tool("c") };`,
    "d.js": exporting("d"),
    "unlisted.js": "throw new Error('scanned')",
    "node_modules/@shop/tools/package.json": '{ "exports": { "import": "./index.mjs" } }',
    "node_modules/@shop/tools/index.mjs": exporting("e"),
  };
  const list = `["./a #1%.js", process.cwd() + "/c.js", new URL("d.js", import.meta.url), "@shop/tools", "./d.js"]`;
  expect(load(files, list)).toEqual({ ids: ["a", "b", "c", "d", "e"], stderr: "" });
});

test("resolves from the working directory, or else from `from`", () => {
  const files = {
    "t.js": exporting("outer"),
    "app/t.js": exporting("inner"),
    "app/node_modules/near/package.json": '{ "type": "module", "exports": "./index.js" }',
    "app/node_modules/near/index.js": exporting("near"),
  };
  expect(load(files, '["./t.js"]', "app/main.js").ids).toEqual(["outer"]);
  for (const from of ["import.meta.url", '"app/"']) {
    const { ids } = load(files, `["./t.js", "near"], { from: ${from} }`, "app/main.js");
    expect(ids).toEqual(["inner", "near"]);
  }
});

test.each([
  ["t.js", 'import "absent"', "absent"],
  ["t.js", 'import "@absent/sdk/client.js"', "@absent/sdk"],
  ["t.js", 'import "./helper.js"', "deeper"],
  ["t.cjs", 'require("absent/client")', "absent"],
])("%s with %s is skipped with a warning", (name, text, dependency) => {
  const files = { [name]: text, "helper.js": 'import "deeper"', "ok.js": exporting("ok") };
  const { ids, stderr } = load(files, `["./${name}", "./ok.js"]`);
  expect(ids).toEqual(["ok"]);
  expect(stderr).toContain(`"./${name}" were skipped: install the package "${dependency}"`);
});

test("onSkip replaces the warning", () => {
  const args = '["./t.js"], { onSkip: (s) => console.error(s.module, s.dependency) }';
  expect(load({ "t.js": 'import "absent"' }, args)).toEqual({ ids: [], stderr: "./t.js absent\n" });
});

test.each([
  ["./gone.js", undefined, /Cannot find module/],
  ["absent", undefined, /was not found. Install it/],
  ["./t.js", 'import "./gone.js"', /gone\.js/],
  ["./t.cjs", 'require("./gone")', /\.\/gone/],
  ["./t.js", 'import "present/gone.js"', /gone\.js/],
  ["./t.cjs", 'require("present/gone")', /present\/gone/],
  ["./t.js", 'import "present"', /present/],
  ["./t.js", 'import "@/db"', /@\/db/],
  ["./t.js", "export const = 1", /Unexpected token/],
  ["./t.js", `throw new Error("Cannot find package 'x'")`, /failed to load/],
  ["./t.js", "export const a = { id: 'a' }", /exports no tool/],
])("%s with %s is an error", (name, text, message) => {
  const files = { "node_modules/present/package.json": "{}", ...(text && { [name]: text }) };
  const result = load(files, `["${name}"]`);
  expect(result).toMatchObject({ code: "invalid_tool", message: expect.stringMatching(message) });
  expect(result.message).toContain(`"${name}"`);
});

test("anything but a list of modules is refused", async () => {
  for (const modules of ["./t.js", [undefined], [""]]) {
    await expect(loadTools(modules)).rejects.toMatchObject({ code: "invalid_argument" });
  }
});

test("an unknown option is refused", async () => {
  await expect(loadTools([], { form: import.meta.url })).rejects.toThrow('no option "form"');
});
