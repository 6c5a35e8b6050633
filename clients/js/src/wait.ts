import { sleep } from "./abort.js";
import type { Api } from "./api.js";
import { ImgpressError } from "./error.js";
import type { WaitOptions } from "./options.js";
import { path } from "./path.js";
import type { Accepted, DoneJob, Job } from "./types.js";

/** The job goes on whether or not anyone polls it, so polling outlasts a longer outage than other requests do. */
const RETRY_FACTOR = 10;
const LONG_POLL_SECONDS = 20;
const BUSY_PAUSE_MILLISECONDS = 1000;
const LONGEST_PAUSE_MILLISECONDS = 10_000;

/** `job` is the job's id, or what the upload returned. */
export async function waitUntilDone(
  api: Api,
  job: string | Accepted,
  onStatus: WaitOptions["onStatus"],
): Promise<DoneJob> {
  const jobPath = path`/project/jobs/${typeof job === "string" ? job : job.job_id}`;
  const seconds = api.settings.retrySeconds * RETRY_FACTOR;
  let seen: Accepted | Job | undefined = typeof job === "string" ? undefined : job;
  if (seen) onStatus?.(seen);
  try {
    for (let pause = 50; ; pause = Math.min(pause * 1.5, LONGEST_PAUSE_MILLISECONDS)) {
      // A long poll answers only when the job ends, so it would hide the moment when the job starts.
      const wait: number = onStatus && seen?.status !== "processing" ? 0 : LONG_POLL_SECONDS;
      const askedAt = Date.now();
      const now: Job = await api.call("GET", jobPath, { query: { wait }, seconds });
      if (now.status !== seen?.status) onStatus?.(now);
      seen = now;
      if (now.blocked) throw new ImgpressError("blocked", `The picture has been blocked: ${now.blocked.reason}`);
      if (now.status === "done") return now;
      if (now.status === "failed") throw new ImgpressError(now.error_code, now.error);
      // A service that is too busy to wait answers early.
      const isBusy = Date.now() - askedAt < (wait * 1000) / 2;
      if (isBusy) pause = Math.max(pause, BUSY_PAUSE_MILLISECONDS);
      if (isBusy || (wait === 0 && now.status === "pending")) {
        await sleep(pause * (1 + Math.random() / 2), api.settings.signal);
      }
    }
  } catch (error) {
    if (error instanceof ImgpressError) error.job = seen;
    throw error;
  }
}
