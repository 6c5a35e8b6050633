import { Credential } from "../credential.js";
import { path } from "../path.js";
import type { Identity, Session, SpaceLogin, TokenFields, UserLogin } from "../types.js";
import { Resource } from "./resource.js";

export class Tokens extends Resource {
  /** Creates a token for the client's user. It needs an API key. */
  create(fields: TokenFields = {}): Promise<Session> {
    return this.api.call("POST", `${this.user}/tokens`, { json: fields });
  }

  /** Creates a token for one of the user's spaces. It needs an API key. */
  createForSpace(id: string, fields: TokenFields = {}): Promise<Session> {
    return this.api.call("POST", this.user + path`/spaces/${id}/tokens`, { json: fields });
  }

  /** Describes the client's own token or API key. */
  me(): Promise<Identity> {
    return this.api.call("GET", "/project/auth/me");
  }

  revoke(jti: string): Promise<void> {
    return this.api.call("DELETE", path`/project/tokens/${jti}`);
  }

  /** Revokes all the user's tokens, but not those of the user's spaces. */
  revokeAll(): Promise<void> {
    return this.api.call("DELETE", `${this.user}/tokens`);
  }

  revokeAllForSpace(id: string): Promise<void> {
    return this.api.call("DELETE", this.user + path`/spaces/${id}/tokens`);
  }

  /** Gets a token by password. The client needs no token of its own for this. */
  logInUser(integrationKey: string, login: UserLogin): Promise<Session> {
    return this.#logIn("users", integrationKey, login);
  }

  logInSpace(integrationKey: string, login: SpaceLogin): Promise<Session> {
    return this.#logIn("spaces", integrationKey, login);
  }

  /** Revokes the client's own token. */
  logOut(): Promise<void> {
    return this.api.call("POST", "/project/auth/logout", { isRepeatable: false });
  }

  /** A 429 is not retried, since it tells a person to wait before trying another password. */
  #logIn(kind: string, integrationKey: string, json: object): Promise<Session> {
    const call = { json, headers: { "x-integration-key": integrationKey.trim() } };
    return this.api
      .with({ credential: new Credential(undefined) })
      .callOnce("POST", `/project/auth/${kind}/login`, call);
  }
}
