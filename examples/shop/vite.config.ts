import { defineConfig } from "vite";
// @ts-expect-error The build scripts are plain JavaScript, with no declarations.
import { sourceAliases } from "../../scripts/source-aliases.js";
import { modelEndpoint } from "./server/endpoint.js";

export default defineConfig({
  resolve: { alias: sourceAliases("browser") },
  server: { host: "127.0.0.1", cors: false },
  plugins: [
    {
      name: "model-endpoint",
      configureServer: ({ middlewares }) => void middlewares.use(modelEndpoint(process.env)),
    },
  ],
});
