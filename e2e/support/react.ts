import { build } from "esbuild";
import { createRequire } from "node:module";
import { fileURLToPath } from "node:url";
import { sourceAliases } from "../../scripts/source-aliases.js";

const folder = (path) => fileURLToPath(new URL(path, import.meta.url));

/** Bundles code with React's development build, the only one in which StrictMode does anything. */
async function bundle(major, platform, contents) {
  const aliases = sourceAliases(platform);
  const { resolve } = createRequire(folder(major === 18 ? "../react-18/" : "../../"));
  const setup = (builder) => {
    builder.onResolve({ filter: /^react(-dom)?($|\/)/ }, ({ path }) => ({ path: resolve(path) }));
    builder.onResolve({ filter: /^(toolcallcontrol|#platform)/ }, ({ path }) => ({
      path: aliases.find(({ find }) => find.test(path)).replacement,
    }));
  };
  const { outputFiles } = await build({
    stdin: { contents, resolveDir: folder("../pages"), loader: "tsx" },
    bundle: true,
    write: false,
    ignoreAnnotations: true,
    platform,
    jsx: "automatic",
    define: { "process.env.NODE_ENV": '"development"' },
    plugins: [{ name: "aliases", setup }],
  });
  return outputFiles[0].text;
}

/** A script for a page. */
export const clientScript = (major) =>
  bundle(major, "browser", 'import "./report-logs.ts"; import "./react-client.tsx";');

/** A program for Node that prints the same components as HTML. Any use of its source throws. */
export const serverScript = (major, props) =>
  bundle(
    major,
    "node",
    `import { renderToString } from "react-dom/server";
     import { App } from "./react-chat.tsx";
     process.stdout.write(renderToString(<App source={{}} {...${JSON.stringify(props)}} />));`,
  );
