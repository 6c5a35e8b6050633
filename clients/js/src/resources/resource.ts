import type { Api } from "../api.js";
import { userPath } from "../path.js";

/** A group of the API's routes. */
export abstract class Resource {
  constructor(protected readonly api: Api) {}

  /** The path of the client's user. */
  protected get user(): string {
    return userPath(this.api.settings.user);
  }
}
