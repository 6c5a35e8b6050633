import { ImgpressError } from "./error.js";

/** A token or an API key, or a function that gets a fresh token from your backend. */
export type TokenSource = string | (() => string | Promise<string>);

/** Every call waits for the same answer from the function, so one that hung would block the client for good. */
const TIMEOUT_MILLISECONDS = 60_000;

/** Keeps the token, so that requests that need a new one at the same time share one call of the function. */
export class Credential {
  readonly #source: TokenSource | undefined;
  #pending: Promise<string> | undefined;
  #latest: string | undefined;

  constructor(source: TokenSource | undefined) {
    this.#source = source;
  }

  /** The last token that was fetched, for a caller that cannot wait. It is not a field, so that no log shows it. */
  get latest(): string | undefined {
    return this.#latest;
  }

  async get(): Promise<string | undefined> {
    if (this.#source === undefined) return undefined;
    return this.#latest ?? (this.#pending ??= this.#fetch(this.#source).finally(() => (this.#pending = undefined)));
  }

  /** Forgets a token that the service has refused. Returns false if there is no way to get another. */
  discard(token: string | undefined): boolean {
    if (this.#latest === token) this.#latest = undefined;
    return typeof this.#source === "function";
  }

  async #fetch(source: TokenSource): Promise<string> {
    const token: unknown = typeof source === "function" ? await ask(source) : source;
    // fetch would refuse any other character with an error that holds the token.
    if (typeof token !== "string" || !/^[!-~]+$/.test(token.trim())) {
      throw new TypeError("The token must be a string without spaces, or a function that returns one.");
    }
    return (this.#latest = token.trim());
  }
}

async function ask(source: () => string | Promise<string>): Promise<string> {
  let timer: ReturnType<typeof setTimeout> | undefined;
  const timeout = new Promise<never>((_, reject) => {
    timer = setTimeout(() => reject(new TypeError("The token's function did not answer.")), TIMEOUT_MILLISECONDS);
  });
  try {
    return await Promise.race([source(), timeout]);
  } catch (cause) {
    // A fetch that cannot reach the app's backend rejects with a TypeError, and is worth trying again.
    const code = cause instanceof TypeError ? "network_error" : "unauthenticated";
    throw cause instanceof ImgpressError ? cause : new ImgpressError(code, "Signing in has failed.", { cause });
  } finally {
    clearTimeout(timer);
  }
}
