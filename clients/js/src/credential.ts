/** A token or an API key, or a function that gets a fresh token from your backend. */
export type TokenSource = string | (() => string | Promise<string>);

/** Keeps the token, so that requests that need a new one at the same time share one call of the function. */
export class Credential {
  readonly #source: TokenSource | undefined;
  #pending: Promise<string> | undefined;
  /** The last token that was fetched, for a caller that cannot wait. */
  latest: string | undefined;

  constructor(source: TokenSource | undefined) {
    this.#source = source;
  }

  async get(): Promise<string | undefined> {
    if (this.#source === undefined) return undefined;
    return this.latest ?? (this.#pending ??= this.#fetch(this.#source).finally(() => (this.#pending = undefined)));
  }

  /** Forgets a token that the service has refused. Returns false if there is no way to get another. */
  discard(token: string | undefined): boolean {
    if (this.latest === token) this.latest = undefined;
    return typeof this.#source === "function";
  }

  async #fetch(source: TokenSource): Promise<string> {
    const token: unknown = typeof source === "function" ? await source() : source;
    // fetch would refuse any other character with an error that holds the token.
    if (typeof token !== "string" || !/^[!-~]+$/.test(token.trim())) {
      throw new TypeError("The token must be a string without spaces, or a function that returns one.");
    }
    return (this.latest = token.trim());
  }
}
