// Gets a file's bytes into the service: in one request if they fit, and otherwise straight to the bucket.

import type { Api } from "./api.js";
import { ImgpressError } from "./error.js";
import { fieldsOf, idempotencyHeader, randomText, type SubmitOptions, type Upload } from "./options.js";
import { path, userPath } from "./path.js";
import { errorOf } from "./response.js";
import { send } from "./transport.js";
import type { Schemas } from "./types.js";

/** A larger file goes straight to the bucket. */
export const MAX_MULTIPART_BYTES = 4 * 1024 * 1024;

/** A `File` is a `Blob`, and Node's `Buffer` is an `ArrayBufferView`. */
export type Uploadable = Blob | ArrayBuffer | ArrayBufferView;

interface Transfer extends Upload {
  kind: "image" | "file";
  headers: Record<string, string>;
  onProgress: (fraction: number) => void;
}

/** After an abort, it either throws and has stored nothing, or returns what the caller must delete. */
export async function transfer<T>(
  api: Api,
  file: Uploadable,
  kind: Transfer["kind"],
  options: SubmitOptions,
): Promise<T> {
  const given = { blob: asBlob(file), fields: { filename: (file as File).name || kind, ...fieldsOf(options) } };
  await checkReadable(given.blob);
  const { blob, fields } = options.shrink && kind === "image" ? await shrunk(api, given) : given;
  const total = blob.size;
  const onProgress = (fraction: number): void => {
    try {
      if (!api.settings.signal?.aborted) options.onProgress?.({ loaded: Math.round(fraction * total), total });
    } catch (error) {
      // As with an event's listener, the error is reported as uncaught, and is not the upload's.
      setTimeout(() => {
        throw error;
      });
    }
  };
  const route = total > MAX_MULTIPART_BYTES ? sendDirectly : sendAsForm;
  const idempotencyKey = options.idempotencyKey || randomText();
  try {
    onProgress(0);
    const stored = await route<T>(api, { blob, kind, fields, headers: idempotencyHeader(idempotencyKey), onProgress });
    onProgress(1);
    return stored;
  } catch (error) {
    throw error instanceof ImgpressError ? withKey(error, idempotencyKey) : error;
  }
}

/** The code is fetched only by a page that uses it. Without it, the original is sent. */
async function shrunk(api: Api, upload: Upload): Promise<Upload> {
  const module = typeof OffscreenCanvas === "function" && (await import("./shrink/index.js").catch(() => {}));
  return module ? module.shrink(api, upload) : upload;
}

/** It makes a copy, since uploads that waited for the same token share that token's error. */
function withKey(error: ImgpressError, idempotencyKey: string): ImgpressError {
  return new ImgpressError(error.code, error.message, { ...error, idempotencyKey });
}

function asBlob(file: Uploadable): Blob {
  // `instanceof` would fail for a file that comes from another frame.
  if (typeof (file as Blob | undefined)?.size === "number") return file as Blob;
  if (typeof (file as ArrayBuffer | undefined)?.byteLength === "number") return new Blob([file as BlobPart]);
  throw new TypeError("The file must be a File, a Blob or bytes. In Node, fs.openAsBlob(path) gives a Blob.");
}

/** A dropped folder looks like a file until it is read, and sending it would look like a network error. */
async function checkReadable(blob: Blob): Promise<void> {
  try {
    // React Native's blobs have no `arrayBuffer`.
    await blob.slice(0, 1).arrayBuffer?.();
  } catch (cause) {
    const message = "The file cannot be read. It may be a folder, or may have changed since it was chosen.";
    throw new ImgpressError("unreadable_file", message, { cause });
  }
}

/** The form is written here, because `FormData` has no length in Node and takes no `Blob` in React Native. */
function sendAsForm<T>(api: Api, { blob, kind, fields, headers, onProgress }: Transfer): Promise<T> {
  const boundary = randomText();
  const start = (name: string): string => `--${boundary}\r\nContent-Disposition: form-data; name="${encodeURI(name)}"`;
  const parts = Object.entries(fields).map(
    ([name, value]) => `${start(name)}\r\n\r\n${typeof value === "string" ? value : JSON.stringify(value)}\r\n`,
  );
  const type = `multipart/form-data; boundary=${boundary}`;
  const body = [...parts, `${start(kind)}; filename="${kind}"\r\n\r\n`, blob, `\r\n--${boundary}--\r\n`];
  // An abort does not cut this request off. The service may already have stored the file, and only its answer says where.
  const call = {
    blob: new Blob(body, { type }),
    headers: { ...headers, "content-type": type },
    onProgress,
    resolvesDoubt: true,
  };
  const { user } = api.settings;
  return api.retrying({ resolvesDoubt: true }, async (isInDoubt) => {
    await checkReadable(blob);
    return api.callOnce<T>("POST", `${userPath(user)}/${kind}s`, call, isInDoubt);
  });
}

async function sendDirectly<T>(api: Api, { blob, kind, fields, headers, onProgress }: Transfer): Promise<T> {
  const { user, signal, retrySeconds: seconds } = api.settings;
  // A limited token may not send `compress` at all.
  const json = { ...fields, size: blob.size, ...(kind === "file" && { compress: false }) };
  let reservation: string | undefined;
  // A reservation would otherwise count against the quota for a day.
  const onPageHide = (): void => void (reservation && api.callWhileUnloading("DELETE", reservation));
  globalThis.addEventListener?.("pagehide", onPageHide);
  try {
    // Each attempt repeats the first request too, which gives a URL that has not expired.
    await api.retrying({ resolvesDoubt: true }, async (isInDoubt) => {
      const call = { json, headers, resolvesDoubt: true };
      const target = await api.callOnce<Schemas["Upload"]>("POST", `${userPath(user)}/uploads`, call, isInDoubt);
      reservation = path`/project/uploads/${target.upload_id}`;
      if (target.completed) return;
      await checkReadable(blob);
      // A script may not set it, and each transport sends it by itself.
      delete target.headers["content-length"];
      const response = await send({ ...target, body: blob, onProgress, signal });
      if (response.status >= 300) throw errorOf(response);
    });
    return await api.call("POST", `${reservation}/complete`, { resolvesDoubt: true });
  } catch (error) {
    // If the service has not answered for a whole round of retries, one more try is enough.
    const call = { seconds: signal?.aborted ? seconds : 0 };
    if (reservation)
      await api
        .with({ signal: undefined })
        .call("DELETE", reservation, call)
        .catch(() => {});
    throw error;
  } finally {
    globalThis.removeEventListener?.("pagehide", onPageHide);
  }
}
