import { path } from "../path.js";
import type { List, PageQuery, Space, SpaceFields } from "../types.js";
import { Resource } from "./resource.js";

/** The spaces of the client's user. */
export class Spaces extends Resource {
  list(query?: PageQuery): List<Space> {
    return this.api.list(`${this.user}/spaces`, query);
  }

  create(space: SpaceFields & { name: string }): Promise<Space> {
    return this.api.call("POST", `${this.user}/spaces`, { json: space, isRepeatable: false });
  }

  get(id: string): Promise<Space> {
    return this.api.call("GET", this.user + path`/spaces/${id}`);
  }

  update(id: string, changes: SpaceFields): Promise<Space> {
    return this.api.call("PATCH", this.user + path`/spaces/${id}`, { json: changes });
  }

  /** A space that has files is deleted only with `{ files: "delete" }`. */
  delete(id: string, query?: { files?: "delete" }): Promise<void> {
    return this.api.call("DELETE", this.user + path`/spaces/${id}`, { query });
  }
}
