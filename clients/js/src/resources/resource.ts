import type { Api } from "../api.js";
import { userPath } from "../path.js";

/** Every item, newest first. Each page is fetched when `for await` reaches it, and `limit` sets the size of a page. */
export type List<T> = AsyncGenerator<T, void, undefined>;

/** A group of the API's routes. */
export abstract class Resource {
  constructor(protected readonly api: Api) {}

  /** The path of the client's user. */
  protected get user(): string {
    return userPath(this.api.settings.user);
  }
}
