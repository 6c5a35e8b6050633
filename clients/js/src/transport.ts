// Sends one HTTP request, by whichever means reports upload progress on this platform.

import { onAbort, throwIfAborted, unlessAborted } from "./abort.js";
import { ImgpressError } from "./error.js";

/** A connection that is silent for this long has been lost. The service answers every request within 25 s. */
const IDLE_MILLISECONDS = 60_000;
const CHUNK_BYTES = 128 * 1024;

export interface HttpRequest {
  method: string;
  url: string;
  headers: Record<string, string>;
  body?: string | Blob;
  /** Gets the share of a `Blob` that has been sent, from 0 to 1. */
  onProgress?: (fraction: number) => void;
  signal?: AbortSignal;
}

export interface HttpResponse {
  status: number;
  text: string;
  header(name: string): string | null;
}

type Transport = (request: Required<Omit<HttpRequest, "body">> & HttpRequest) => Promise<HttpResponse>;

export async function send(request: HttpRequest): Promise<HttpResponse> {
  throwIfAborted(request.signal);
  const isUpload = typeof request.body === "object";
  const transport = !isUpload ? byFetch : typeof XMLHttpRequest === "function" ? byXhr : isNode() ? byStream : byFetch;
  const controller = new AbortController();
  const stopListening = onAbort(request.signal, () => controller.abort());
  let timer: ReturnType<typeof setTimeout> | undefined;
  const restartTimer = (): void => {
    clearTimeout(timer);
    timer = setTimeout(() => controller.abort(), IDLE_MILLISECONDS);
  };
  const onProgress = (fraction: number): void => {
    if (controller.signal.aborted) return;
    restartTimer();
    request.onProgress?.(fraction);
  };
  // Without reports of progress, a slow upload cannot be told from a lost one.
  if (!isUpload || transport !== byFetch) restartTimer();
  try {
    // In Node 20 and 22, an abort does not always reach a response whose body is still being read.
    return await unlessAborted(transport({ ...request, onProgress, signal: controller.signal }), controller.signal);
  } catch (cause) {
    throwIfAborted(request.signal);
    throw new ImgpressError("network_error", "The service could not be reached. Check the connection.", { cause });
  } finally {
    clearTimeout(timer);
    stopListening();
    // A server may answer before it has read the whole body.
    controller.abort();
  }
}

function isNode(): boolean {
  return Boolean((globalThis as { process?: { versions?: { node?: string } } }).process?.versions?.node);
}

const byFetch: Transport = ({ url, method, headers, body, signal }) =>
  read(fetch(url, { method, headers, body, signal }));

const byXhr: Transport = ({ url, method, headers, body, onProgress, signal }) =>
  new Promise((resolve, reject) => {
    const xhr = new XMLHttpRequest();
    xhr.open(method, url);
    for (const [name, value] of Object.entries(headers)) xhr.setRequestHeader(name, value);
    xhr.upload.onprogress = ({ loaded, total }) => onProgress(total ? loaded / total : 0);
    xhr.onload = () =>
      resolve({ status: xhr.status, text: xhr.responseText, header: (name) => xhr.getResponseHeader(name) });
    xhr.onerror = xhr.onabort = xhr.ontimeout = () => reject(new Error("The request failed."));
    signal.addEventListener("abort", () => xhr.abort());
    xhr.send(body);
  });

/** Node asks for each chunk only when the socket has room for it, so counting the chunks gives the progress. */
const byStream: Transport = ({ url, method, headers, body, onProgress, signal }) => {
  const blob = body as Blob;
  let sent = 0;
  const pull = async (stream: ReadableStreamDefaultController): Promise<void> => {
    if (sent === blob.size) return stream.close();
    const end = Math.min(sent + CHUNK_BYTES, blob.size);
    stream.enqueue(new Uint8Array(await blob.slice(sent, end).arrayBuffer()));
    sent = end;
    onProgress(sent / blob.size);
  };
  const options = {
    method,
    // S3 refuses a body of unknown length.
    headers: { ...headers, "content-length": String(blob.size) },
    body: new ReadableStream({ pull }),
    duplex: "half",
    // Without these, fetch keeps the whole body in case of a redirect, and may report a 401 as a network error.
    redirect: "error",
    window: null,
    credentials: "omit",
    signal,
  } as const;
  return read(fetch(url, options));
};

async function read(pending: Promise<Response>): Promise<HttpResponse> {
  const response = await pending;
  return { status: response.status, text: await response.text(), header: (name) => response.headers.get(name) };
}
