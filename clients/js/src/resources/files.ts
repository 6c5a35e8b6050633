import { deletingIfCancelled } from "../cancel.js";
import { type CopyOptions, fieldsOf, idempotencyHeader } from "../options.js";
import { path } from "../path.js";
import type {
  Accepted,
  DoneJob,
  FilePatch,
  FileQuery,
  ProjectFilesQuery,
  StoredFile,
  UserFilesQuery,
} from "../types.js";
import { waitUntilDone } from "../wait.js";
import { type List, Resource } from "./resource.js";

export class Files extends Resource {
  /** Lists the files of the client's user. */
  list(query?: UserFilesQuery): List<StoredFile> {
    return this.api.list(`${this.user}/files`, query);
  }

  /** Searches every file that the credential can reach, which for an API key is the whole project. */
  find(query?: ProjectFilesQuery): List<StoredFile> {
    return this.api.list("/project/files", query);
  }

  /** Returns the file, with fresh URLs. To get its bytes, fetch its `url`. */
  get(id: string, query?: FileQuery): Promise<StoredFile> {
    return this.api.call("GET", path`/project/files/${id}`, { query });
  }

  /** Changes its name or its labels, or hides or publishes it. */
  update(id: string, changes: FilePatch, query?: FileQuery): Promise<StoredFile> {
    return this.api.call("PATCH", path`/project/files/${id}`, { json: changes, query });
  }

  /** Makes a new picture from a stored one, and resolves when its job is done. */
  copy(id: string, options: CopyOptions = {}): Promise<DoneJob> {
    const api = this.api.abortedBy(options.signal);
    const call = { json: fieldsOf(options), headers: idempotencyHeader(options.idempotencyKey), resolvesDoubt: true };
    const start = (): Promise<Accepted> => api.call("POST", path`/project/files/${id}/copy`, call);
    return deletingIfCancelled(api, start, (job) => waitUntilDone(api, job, options.onStatus));
  }

  delete(id: string): Promise<void> {
    return this.api.call("DELETE", path`/project/files/${id}`);
  }
}
