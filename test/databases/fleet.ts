import { fork } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";

/** Server processes that are replaced when they die, behind a `fetch` that takes each in turn. */
export function startFleet(size, settings) {
  const seen = { kills: 0, crashes: 0, recovered: new Set(), errors: {}, acknowledged: new Set() };
  let closing = false;
  let turn = 0;

  function start(slot) {
    const child = fork(join(import.meta.dirname, "cluster-server.ts"), {
      execArgv: ["--import", "tsx"],
      env: { ...process.env, CLUSTER: JSON.stringify(settings) },
    });
    const server = { child, port: undefined, exited: once(child, "exit") };
    child.on("message", ({ port, resumed = [], error }) => {
      server.port ??= port;
      for (const id of resumed) seen.recovered.add(id);
      const kind = error?.replaceAll(/\d+/g, "N");
      if (kind) seen.errors[kind] = (seen.errors[kind] ?? 0) + 1;
    });
    child.on("exit", (_, signal) => {
      if (closing) return;
      seen[signal === "SIGKILL" ? "kills" : "crashes"]++;
      servers[slot] = start(slot);
    });
    return server;
  }
  const servers = Array.from({ length: size }, (_, slot) => start(slot));
  const up = () => servers.filter((server) => server.port);

  /** Notes each event that reaches a client, in a reply or on a stream. */
  function witness() {
    let unread = "";
    const note = (line) => {
      if (!line.includes('"events"')) return;
      const body = JSON.parse(line.replace(/^data:/, ""));
      for (const { hash } of (body.update ?? body).events) seen.acknowledged.add(hash);
    };
    return new TransformStream({
      transform(text, next) {
        const lines = (unread + text).split("\n");
        unread = lines.pop();
        lines.forEach(note);
        next.enqueue(Buffer.from(text));
      },
      flush: () => note(unread),
    });
  }

  return {
    seen,
    up,
    async fetch(address, init) {
      const url = new URL(address);
      const server = up()[turn++ % up().length];
      if (!server) throw new TypeError("No server is up.");
      url.port = server.port;
      const response = await fetch(url, init);
      const body = response.body.pipeThrough(new TextDecoderStream()).pipeThrough(witness());
      return new Response(body, response);
    },
    kill({ child, exited }) {
      child.kill("SIGKILL");
      return exited;
    },
    close() {
      closing = true;
      return Promise.all(servers.map((server) => this.kill(server)));
    },
  };
}
