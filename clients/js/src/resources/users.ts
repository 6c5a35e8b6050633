import { path, userPath } from "../path.js";
import type { List, NewUser, User, UserPatch, UserRef, UsersQuery } from "../types.js";
import { Resource } from "./resource.js";

export class Users extends Resource {
  list(query?: UsersQuery): List<User> {
    return this.api.list("/project/users", query);
  }

  /** Throws `conflict` if the external id is taken. */
  create(user: NewUser): Promise<User> {
    return this.api.call("POST", "/project/users", { json: user, isRepeatable: false });
  }

  /** Creates the user unless it is there, and sets the fields that you give. It is safe to call at every sign-in. */
  put(externalId: string, fields: UserPatch = {}): Promise<User> {
    return this.api.call("PUT", path`/project/users/ext/${externalId}`, { json: fields });
  }

  /** Returns that user, or else the client's. */
  get(user: UserRef | undefined = this.api.settings.user): Promise<User> {
    return this.api.call("GET", userPath(user));
  }

  update(user: UserRef, changes: UserPatch): Promise<User> {
    return this.api.call("PATCH", userPath(user), { json: changes });
  }

  /** Ends the user's access at once. The user's files are then deleted in the background. */
  delete(user: UserRef): Promise<void> {
    return this.api.call("DELETE", userPath(user));
  }
}
