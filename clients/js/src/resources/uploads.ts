import { path } from "../path.js";
import type { List, PageQuery, UnfinishedUpload } from "../types.js";
import { Resource } from "./resource.js";

export class Uploads extends Resource {
  /** Lists the unfinished direct uploads that hold quota of the client's user. */
  list(query?: PageQuery): List<UnfinishedUpload> {
    return this.api.list(`${this.user}/uploads`, query);
  }

  /** Gives one up, which frees its quota. */
  cancel(id: string): Promise<void> {
    return this.api.call("DELETE", path`/project/uploads/${id}`);
  }
}
