// Who is signed in. The key is held in memory, and is put in the tab's `sessionStorage` only to get it across a reload.
// A browser restores that storage when it reopens a closed tab, so the stored copy soon expires.

import { signal } from "@preact/signals";
import { type Identity, Imgpress, type Scope } from "imgpress";

interface Session {
  key: string;
  /** A key's scopes never change, so they are asked for once. */
  identity: Identity;
}

/** The demo page writes it too. */
const STORED = "imgpress-console";
const STORED_FOR_MILLISECONDS = 30_000;
/** The service itself gives up after 25 s. */
const TIMEOUT_MILLISECONDS = 30_000;
/** It allows four retries, and a person still hears of a failure within seconds. */
const RETRY_SECONDS = 4;

export const session = signal<Session | null>(takeStored());

addEventListener("pagehide", store);

function store(): void {
  const stored = session.value && { ...session.value, expires: Date.now() + STORED_FOR_MILLISECONDS };
  if (stored) sessionStorage.setItem(STORED, JSON.stringify(stored));
}

function takeStored(): Session | null {
  const stored: (Session & { expires: number }) | null = JSON.parse(sessionStorage.getItem(STORED) ?? "null");
  sessionStorage.removeItem(STORED);
  return stored && stored.expires > Date.now() ? stored : null;
}

export async function signIn(pasted: string): Promise<void> {
  // It may come with what stood around it in a header, a command or a file of settings.
  const key = /\bipk_[\w-]+/.exec(pasted)?.[0];
  if (!key) throw new Error("That is not an API key. Those begin with ipk_.");
  const identity = await briefly(connect(key)).tokens.me();
  session.value = { key, identity };
}

/** Reloading drops all that the key has read, and ends the changes that it has begun. */
export function signOut(): void {
  removeEventListener("pagehide", store);
  sessionStorage.removeItem(STORED);
  location.reload();
}

export function can(scope: Scope): boolean {
  return session.value?.identity.scopes.includes(scope) ?? false;
}

/** Its time limit starts now, so get a new one for each call. */
export function client(cancelled?: AbortSignal): Imgpress {
  const signal = AbortSignal.any([AbortSignal.timeout(TIMEOUT_MILLISECONDS), ...(cancelled ? [cancelled] : [])]);
  return connect(session.value?.key).with({ signal, retrySeconds: RETRY_SECONDS });
}

/** Where a file's own bytes are, with no style. The API says so only by a redirect, which the package has no call for. */
export async function contentUrl(id: string): Promise<string> {
  const headers = { authorization: `Bearer ${session.value?.key}` };
  const response = await fetch(`/project/files/${id}/content`, {
    headers,
    signal: AbortSignal.timeout(TIMEOUT_MILLISECONDS),
  });
  await response.body?.cancel();
  if (!response.ok) throw new Error("The picture could not be fetched.");
  return response.url;
}

/** For a call that is quick whenever the service is well. */
export function briefly(client: Imgpress): Imgpress {
  return client.with({ signal: AbortSignal.timeout(5000), retrySeconds: 1 });
}

function connect(token: string | undefined): Imgpress {
  return new Imgpress({ baseUrl: location.origin, token });
}
