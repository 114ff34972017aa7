import type { IncomingMessage, ServerResponse } from "node:http";

export type Middleware = (req: IncomingMessage, res: ServerResponse, next: () => void) => void;

/** Whoever passes spends the key: not another machine, a rebound host name or another site. */
export function isOwnPage({ socket, headers: { host = "", origin } }: IncomingMessage): boolean {
  return (
    /^(::1$|(::ffff:)?127\.)/.test(socket.remoteAddress ?? "") &&
    /^(localhost|127\.0\.0\.1|\[::1\])(:\d+)?$/.test(host) &&
    (origin === undefined || origin === `http://${host}`)
  );
}

export function sendJson(res: ServerResponse, status: number, value: object): void {
  res.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(value));
}

export const fail = (res: ServerResponse, status: number, message: string) =>
  sendJson(res, status, { error: { message } });

export const refuseStranger = (res: ServerResponse) =>
  fail(res, 403, "This endpoint serves only its own page, on localhost.");
