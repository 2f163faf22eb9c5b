import { once } from "node:events";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";

/**
 * Stands in front of a ledger until the test ends. `handle(exchange)` may answer through `response`, or change what
 * `forward()` gives and return it. Returning nothing lets the request pass.
 */
export async function proxy(t, world, handle) {
  const server = createServer(async (request, response) => {
    const body = request.method === "POST" ? await buffer(request) : undefined;
    const forward = async (to = world) => {
      const answer = await fetch(to.url + request.url, { method: request.method, body, headers: { authorization: request.headers.authorization } });
      const text = await answer.text();
      return { status: answer.status, body: text.startsWith("{") ? JSON.parse(text) : text };
    };
    const handled = await handle({ path: request.url.split("?")[0], request, response, body, forward });
    if (response.headersSent || response.destroyed) return;
    const answer = handled ?? (await forward());
    response.writeHead(answer.status, answer.headers).end(typeof answer.body === "object" ? JSON.stringify(answer.body) : answer.body);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

/** A proxy that edits the answers at the paths that match. */
export function liar(t, world, pattern, edit) {
  return proxy(t, world, async ({ path, forward }) => {
    if (!pattern.test(path)) return undefined;
    const answer = await forward();
    await edit(answer.body);
    return answer;
  });
}
