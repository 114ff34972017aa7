import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { build, preview } from "vite";
import { sourceAliases } from "../../scripts/source-aliases.js";

const root = fileURLToPath(new URL("../pages", import.meta.url));

/**
 * Serves the pages in e2e/pages on loopback. Each is built from source when it is first asked for,
 * into a folder of this server's own, so nothing reloads during a test and no cache is shared.
 * `first` names a module there that every page runs before its own.
 */
export async function serveSite(first?: string) {
  const outDir = await mkdtemp(join(tmpdir(), "toolcallcontrol-e2e-"));
  const shared = { root, configFile: false, logLevel: "error", appType: "mpa" } as const;
  const server = await preview({
    ...shared,
    build: { outDir },
    preview: { host: "127.0.0.1", port: 0 },
  });
  const { origin } = new URL(server.resolvedUrls!.local[0]);
  const built = new Map<string, Promise<unknown>>();
  const prepend = {
    name: "first-module",
    transformIndexHtml: {
      order: "pre",
      handler: () => [{ tag: "script", attrs: { type: "module", src: `./${first}` } }],
    },
  } as const;
  const buildPage = (name: string) =>
    build({
      ...shared,
      plugins: first ? [prepend] : [],
      resolve: { alias: sourceAliases("browser") },
      build: {
        outDir,
        emptyOutDir: false,
        minify: false,
        rolldownOptions: { input: join(root, `${name}.html`) },
      },
    });

  return {
    origin,
    /** The address of e2e/pages/NAME.html. */
    async url(name: string) {
      if (!built.has(name)) built.set(name, buildPage(name));
      await built.get(name);
      return `${origin}/${name}.html`;
    },
    /** Serves a file that was built elsewhere, at /NAME. */
    add: (name: string, text: string) => writeFile(join(outDir, name), text),
    async close() {
      await server.close();
      await rm(outDir, { recursive: true, force: true });
    },
  };
}

export type Site = Awaited<ReturnType<typeof serveSite>>;
