import { abortReason, throwIfAborted, unlessAborted } from "./abort.js";
import type { Api } from "./api.js";
import { ImgpressError } from "./error.js";
import type { SubmitOptions } from "./options.js";
import { path } from "./path.js";
import type { Accepted, StoredFile } from "./types.js";

/** How long a cancelled call waits for the quota to be freed. After that it rejects, and the clean-up goes on. */
const CLEAN_UP_MILLISECONDS = 2000;

/** Runs `store` and then `finish`. If the signal is aborted before both have ended, it purges what was stored. */
export function deletingIfCancelled<Stored extends Accepted | StoredFile, Result>(
  api: Api,
  { onCancelled }: Pick<SubmitOptions, "onCancelled">,
  store: () => Promise<Stored>,
  finish: (stored: Stored) => Result | Promise<Result>,
): Promise<Result> {
  const { signal } = api.settings;
  const run = async (): Promise<Result> => {
    let stored: Stored | undefined;
    try {
      stored = await store();
      throwIfAborted(signal);
      const result = await finish(stored);
      throwIfAborted(signal);
      return result;
    } catch (error) {
      if (!signal?.aborted) throw error;
      const obstacle: unknown = stored ? await deleteFile(api, stored).catch((error) => error) : error;
      onCancelled?.(mayHaveLeftFile(obstacle, Boolean(stored)) ? obstacle : undefined);
      throw abortReason(signal);
    }
  };
  return unlessAborted(run(), signal, CLEAN_UP_MILLISECONDS);
}

/** If the file `wasStored`, `error` comes from the request to delete it. Otherwise it comes from the request to store it. */
function mayHaveLeftFile(error: unknown, wasStored: boolean): error is ImgpressError {
  if (!(error instanceof ImgpressError)) return false;
  return wasStored ? error.code !== "not_found" : (error.status ?? 500) >= 500 && error.code !== "unreadable_file";
}

function deleteFile(api: Api, stored: Accepted | StoredFile): Promise<void> {
  const id = "id" in stored ? stored.id : stored.file_id;
  return api.with({ signal: undefined }).call("DELETE", path`/project/files/${id}`, { query: { purge: true } });
}
