import type { WaitOptions } from "../options.js";
import { path } from "../path.js";
import type { DoneJob, Job, JobQuery, JobsQuery, List } from "../types.js";
import { waitUntilDone } from "../wait.js";
import { Resource } from "./resource.js";

export class Jobs extends Resource {
  list(query?: JobsQuery): List<Job> {
    return this.api.list("/project/jobs", query);
  }

  get(id: string, query?: JobQuery): Promise<Job> {
    return this.api.call("GET", path`/project/jobs/${id}`, { query });
  }

  /** Resolves when the job is done, and throws if it fails. Aborting it only stops the waiting. */
  wait(id: string, { signal, onStatus }: WaitOptions = {}): Promise<DoneJob> {
    return waitUntilDone(this.api.abortedBy(signal), id, onStatus);
  }
}
