// The demo's model endpoint, as middleware for any node:http server.
import type { IncomingMessage, ServerResponse } from "node:http";
import { json } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import * as z from "zod";
import { fail, isOwnPage, refuseStranger, sendJson } from "./http.js";
import { ChatRequest, replyFromScript } from "./scripted-model.js";

const MAX_BODY_BYTES = 4 * 1024 * 1024;
const DEFAULT_BASE_URL = "https://api.openai.com/v1";
const DEFAULT_MODEL = "gpt-4.1-mini";
/** The script's pause between words, so that it reads like a model at work. */
const PACE_MS = Number(process.env.DEMO_PACE_MS ?? 25);

/** What `GET /api/model` tells the page. */
export interface ModelInfo {
  readonly scripted: boolean;
  readonly model: string;
}

interface Upstream {
  readonly key: string;
  readonly url: string;
  readonly model: string;
}

/**
 * Serves `GET /api/model` and `POST /api/v1/chat/completions`. Replies come from the script or,
 * if `env` has `OPENAI_API_KEY`, from that model. The key never leaves in a response.
 */
export function modelEndpoint(env: NodeJS.ProcessEnv, { paceMs = PACE_MS } = {}) {
  const upstream = upstreamOf(env);
  const info: ModelInfo = { scripted: !upstream, model: upstream?.model ?? "scripted" };

  async function complete(req: IncomingMessage, res: ServerResponse): Promise<void> {
    if (!(Number(req.headers["content-length"]) <= MAX_BODY_BYTES)) {
      return fail(res, 413, `Send a Content-Length of at most ${MAX_BODY_BYTES} bytes.`);
    }
    const body = await json(req).catch(() => undefined);
    const request = ChatRequest.safeParse(body);
    if (!request.success) {
      return fail(res, 400, `Send a chat request as JSON. ${z.prettifyError(request.error)}`);
    }
    if (upstream) return forward(upstream, body as object, res);
    return replyFromScript(request.data, res, paceMs);
  }

  return (req: IncomingMessage, res: ServerResponse, next: () => void): void => {
    const route = `${req.method} ${req.url}`;
    if (route !== "GET /api/model" && route !== "POST /api/v1/chat/completions") return next();
    if (!isOwnPage(req)) return refuseStranger(res);
    if (req.method === "GET") return sendJson(res, 200, info);
    complete(req, res).catch(() => {
      // The exception stays here, since it may quote the upstream request.
      if (res.headersSent) res.destroy();
      else fail(res, 502, "The model did not answer. Check OPENAI_BASE_URL and the network.");
    });
  };
}

function upstreamOf(env: NodeJS.ProcessEnv): Upstream | undefined {
  const key = env.OPENAI_API_KEY?.trim();
  if (!key) return undefined;
  const base = env.OPENAI_BASE_URL?.trim() || DEFAULT_BASE_URL;
  if (!/^https?:\/\//.test(base) || !URL.canParse(base)) {
    throw new Error(`OPENAI_BASE_URL must be an http or https URL, such as ${DEFAULT_BASE_URL}.`);
  }
  const url = `${base.replace(/\/$/, "")}/chat/completions`;
  return { key, url, model: env.OPENAI_MODEL?.trim() || DEFAULT_MODEL };
}

async function forward({ key, url, model }: Upstream, body: object, res: ServerResponse) {
  const abort = new AbortController();
  res.once("close", () => abort.abort());
  const reply = await fetch(url, {
    method: "POST",
    headers: { authorization: `Bearer ${key}`, "content-type": "application/json" },
    body: JSON.stringify({ ...body, model }),
    redirect: "error",
    signal: abort.signal,
  });
  // Providers quote the key, whole or in part, when they refuse it.
  if (reply.status === 401)
    return fail(res, 401, "The model refused the key. Check OPENAI_API_KEY.");
  res.writeHead(reply.status, {
    "content-type": reply.headers.get("content-type") ?? "text/plain",
  });
  if (reply.ok && reply.body) await pipeline(reply.body, res);
  else res.end((await reply.text()).replaceAll(key, "[key]"));
}
