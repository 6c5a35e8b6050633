import { deletingIfCancelled } from "../cancel.js";
import { type CopyOptions, fieldsOf, type FileChanges, idempotencyHeader, pointText } from "../options.js";
import { path } from "../path.js";
import type {
  Accepted,
  DoneJob,
  FileQuery,
  List,
  PageQuery,
  ProjectFilesQuery,
  SimilarFile,
  StoredFile,
  UrlQuery,
  UserFilesQuery,
} from "../types.js";
import { waitUntilDone } from "../wait.js";
import { Resource } from "./resource.js";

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

  /** Changes its names, labels, focus or style, keeps a draft, or hides or publishes it. */
  update(id: string, changes: FileChanges, query?: UrlQuery): Promise<StoredFile> {
    const json = { ...changes, focus: pointText(changes.focus) };
    return this.api.call("PATCH", path`/project/files/${id}`, { json, query });
  }

  /** Makes a new picture from a stored one, and resolves when its job is done. */
  copy(id: string, options: CopyOptions = {}): Promise<DoneJob> {
    const api = this.api.abortedBy(options.signal);
    const call = { json: fieldsOf(options), headers: idempotencyHeader(options.idempotencyKey), resolvesDoubt: true };
    const start = (): Promise<Accepted> => api.call("POST", path`/project/files/${id}/copy`, call);
    return deletingIfCancelled(api, options, start, (job) => waitUntilDone(api, job, options.onStatus));
  }

  /** Moves it to the trash. With `purge`, it is gone for good, even if it was in the trash. */
  delete(id: string, query?: { purge?: boolean }): Promise<void> {
    return this.api.call("DELETE", path`/project/files/${id}`, { query });
  }

  /** Brings it back from the trash. It needs an API key. */
  restore(id: string, query?: UrlQuery): Promise<StoredFile> {
    return this.api.call("POST", path`/project/files/${id}/restore`, { query });
  }

  /** Ends its URLs, and keeps it from its owner. It needs an API key with `files:moderate`, as the next two do. */
  block(id: string, reason: string, query?: UrlQuery): Promise<StoredFile> {
    return this.api.call("PUT", path`/project/files/${id}/block`, { json: { reason }, query });
  }

  unblock(id: string, query?: UrlQuery): Promise<StoredFile> {
    return this.api.call("DELETE", path`/project/files/${id}/block`, { query });
  }

  /** Lists the project's other pictures that look the same, nearest first. */
  similar(id: string, query?: PageQuery & UrlQuery): List<SimilarFile> {
    return this.api.list(path`/project/files/${id}/similar`, query);
  }

  /** Makes a file that was stored unchanged into the picture's kept source. It needs an API key. */
  attachSource(id: string, sourceId: string, query?: UrlQuery): Promise<StoredFile> {
    const call = { json: { file_id: sourceId }, query, isRepeatable: false };
    return this.api.call("PUT", path`/project/files/${id}/source`, call);
  }
}
