import { fileURLToPath } from "node:url";
import { defineConfig, runnerImport } from "vite";
// @ts-expect-error The build scripts are plain JavaScript, with no declarations.
import { sourceAliases } from "../../scripts/source-aliases.js";

export default defineConfig({
  resolve: { alias: sourceAliases("browser") },
  server: { host: "127.0.0.1", cors: false },
  plugins: [
    {
      name: "demo-api",
      async configureServer({ middlewares }) {
        // Loaded through Vite so that the server, like the page, gets the package from its source.
        const { module } = await runnerImport<typeof import("./server/api.js")>(
          fileURLToPath(new URL("server/api.ts", import.meta.url)),
          { resolve: { alias: sourceAliases("node") } },
        );
        const { api } = await module.demoApi(process.env, process.env.DEMO_DATA || undefined);
        middlewares.use(api);
      },
    },
  ],
});
