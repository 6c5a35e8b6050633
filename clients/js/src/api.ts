// Calls the API: it adds the credential, renews that, retries, and follows pages.

import { throwIfAborted, unlessAborted } from "./abort.js";
import type { Credential } from "./credential.js";
import { hasCode } from "./error.js";
import { valueOf } from "./response.js";
import { retrying, type RetryPolicy } from "./retry.js";
import { type HttpRequest, type HttpResponse, send } from "./transport.js";
import type { List, Page, UserRef } from "./types.js";

export interface Settings {
  baseUrl: string;
  credential: Credential;
  retrySeconds: number;
  onRetry?: RetryPolicy["onRetry"];
  user?: UserRef;
  signal?: AbortSignal;
}

export interface Call extends Partial<Pick<HttpRequest, "headers" | "onProgress">>, Partial<RetryPolicy> {
  query?: object;
  json?: object;
  blob?: Blob;
}

export class Api {
  constructor(readonly settings: Settings) {}

  with(changes: Partial<Settings>): Api {
    return new Api({ ...this.settings, ...changes });
  }

  /** A call's own signal takes the place of the client's. */
  abortedBy(signal: AbortSignal | undefined): Api {
    return signal ? this.with({ signal }) : this;
  }

  retrying<T>(policy: Partial<RetryPolicy>, attempt: (isInDoubt: boolean) => Promise<T>): Promise<T> {
    const { retrySeconds: seconds, signal, onRetry } = this.settings;
    return retrying({ seconds, signal, onRetry, ...policy }, attempt);
  }

  call<T>(method: string, path: string, call: Call = {}): Promise<T> {
    return this.retrying(call, async (isInDoubt) => {
      try {
        return await this.callOnce<T>(method, path, call, isInDoubt);
      } catch (error) {
        // The earlier attempt has deleted it.
        if (method === "DELETE" && isInDoubt && hasCode(error, "not_found")) return undefined as T;
        throw error;
      }
    });
  }

  async callOnce<T>(method: string, path: string, call: Call, isInDoubt = false): Promise<T> {
    const { baseUrl, credential, signal } = this.settings;
    // A request that resolves doubt is never cut off. After an abort, it is begun only if there is a doubt already.
    const beforeSending = call.resolvesDoubt && isInDoubt ? undefined : signal;
    const whileSending = call.resolvesDoubt ? undefined : signal;
    const url = baseUrl + path + queryString(call.query);
    const body = call.blob ?? (call.json && JSON.stringify(call.json));
    const sendWith = (token: string | undefined): Promise<HttpResponse> => {
      const headers = {
        ...(token && { authorization: `Bearer ${token}` }),
        ...(call.json && { "content-type": "application/json" }),
        ...call.headers,
      };
      throwIfAborted(beforeSending);
      return send({ method, url, headers, body, onProgress: call.onProgress, signal: whileSending });
    };

    const token = await unlessAborted(credential.get(), beforeSending);
    const response = await sendWith(token);
    if (response.status !== 401 || !credential.discard(token)) return valueOf(response) as T;
    return valueOf(await sendWith(await unlessAborted(credential.get(), beforeSending))) as T;
  }

  /** Sends a request that outlives the page, and does not wait for its answer. */
  callWhileUnloading(method: string, path: string): void {
    const { baseUrl, credential } = this.settings;
    const headers = { authorization: `Bearer ${credential.latest}` };
    fetch(baseUrl + path, { method, headers, keepalive: true }).catch(() => {});
  }

  list<T>(path: string, query: object = {}): List<T> {
    const page = (from?: object): Promise<Page<T>> => this.call("GET", path, { query: { ...query, ...from } });
    return Object.assign(itemsOf(page), { page: () => page() });
  }
}

/** A page can be empty though more follow, so only a null cursor ends the list. */
async function* itemsOf<T>(page: (from?: object) => Promise<Page<T>>): AsyncGenerator<T, void, undefined> {
  for (let from; ;) {
    const { items, next_cursor: cursor }: Page<T> = await page(from);
    yield* items;
    if (cursor === null) return;
    from = { cursor };
  }
}

/** A list is joined with commas. An empty one stays in the query, so that it finds nothing and not everything. */
function queryString(query: object = {}): string {
  const given = Object.entries(query).filter(([, value]) => value !== undefined && value !== null);
  const pairs = given.map(([name, value]) => `${encodeURIComponent(name)}=${encodeURIComponent(String(value))}`);
  return pairs.length > 0 ? `?${pairs.join("&")}` : "";
}
