import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";

import { listen } from "./service.js";

/**
 * Starts a proxy in front of the service and its bucket, and returns its address. `handle` gets each request and a
 * function that forwards it. If `handle` returns no response, the connection is dropped.
 */
export async function startProxy(t, service, handle) {
  let bucket;
  const server = createServer(async (request, response) => {
    const body = await buffer(request).catch(() => null);
    const { method, url, headers } = request;
    async function forward() {
      const origin = url.includes("X-Amz-Signature") ? bucket : service.base_url;
      const answer = await fetch(origin + url, { method, headers, body: method === "GET" ? null : body });
      if (!(url.endsWith("/uploads") && answer.status === 201)) return answer;
      const upload = await answer.json();
      bucket = new URL(upload.url).origin;
      return Response.json({ ...upload, url: upload.url.replace(bucket, address) }, { status: 201 });
    }
    const answer = body && (await handle(request, forward));
    if (!answer) return response.destroy();
    response.writeHead(answer.status, Object.fromEntries(answer.headers)).end(await answer.text());
  });
  t.after(() => server.close().closeAllConnections());
  const address = await listen(server);
  return address;
}
