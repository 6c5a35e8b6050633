import { Api } from "./api.js";
import { deletingIfCancelled } from "./cancel.js";
import { Credential, type TokenSource } from "./credential.js";
import type { ImgpressError } from "./error.js";
import type { StoreOptions, SubmitOptions, UploadOptions } from "./options.js";
import { Files } from "./resources/files.js";
import { Jobs } from "./resources/jobs.js";
import { Keys, Plans, Presets, Styles } from "./resources/project.js";
import { Spaces } from "./resources/spaces.js";
import { Tokens } from "./resources/tokens.js";
import { Uploads } from "./resources/uploads.js";
import { Users } from "./resources/users.js";
import { Webhooks } from "./resources/webhook.js";
import { transfer, type Uploadable } from "./transfer.js";
import type { Accepted, DoneJob, Stats, StoredFile, UserRef } from "./types.js";
import { waitUntilDone } from "./wait.js";

export interface ClientOptions {
  /** The address of your deployment, such as `https://api.example.com`. */
  baseUrl: string;
  /** If it is a function, it is called when a token is first needed, and again whenever that token is refused. */
  token?: TokenSource;
  /** The user whose files, spaces and tokens the client works with. */
  user?: UserRef;
  /** The most that one request may wait between its retries, in all. The default is 60, and 0 turns retries off. */
  retrySeconds?: number;
  /** It gets each error that is about to be retried. If it returns a promise, the retry waits for that too. */
  onRetry?: (error: ImgpressError) => unknown;
  /** It aborts every call of this client that has no signal of its own. */
  signal?: AbortSignal;
}

export class Imgpress {
  #api: Api;

  constructor({ baseUrl, token, user, retrySeconds = 60, onRetry, signal }: ClientOptions) {
    baseUrl = String(baseUrl).trim().replace(/\/+$/, "");
    // Any other address would fail as a lost connection does, and only after every retry.
    if (!/^https?:\/\/[^\s?#]+$/i.test(baseUrl)) {
      throw new TypeError("baseUrl must be an address such as https://api.example.com.");
    }
    this.#api = new Api({ baseUrl, credential: new Credential(token), user, retrySeconds, onRetry, signal });
  }

  /** Vue does not wrap an object that has a tag of its own in a reactive proxy, which could not reach the private fields. */
  get [Symbol.toStringTag](): string {
    return "Imgpress";
  }

  /** Returns a client that shares this one's token, but has another user or signal, or retries differently. */
  with(changes: Pick<ClientOptions, "user" | "signal" | "retrySeconds" | "onRetry">): Imgpress {
    const client = new Imgpress(this.#api.settings);
    client.#api = this.#api.with({ ...changes, retrySeconds: changes.retrySeconds ?? this.#api.settings.retrySeconds });
    return client;
  }

  /** Uploads an image, and resolves when it has been compressed. */
  upload(file: Uploadable, options: UploadOptions = {}): Promise<DoneJob> {
    const api = this.#api.abortedBy(options.signal);
    const store = (): Promise<Accepted> => transfer(api, file, "image", options);
    return deletingIfCancelled(api, options, store, (job) => waitUntilDone(api, job, options.onStatus));
  }

  /** Uploads an image, and resolves as soon as it is stored. A webhook or `jobs.wait` then gives the result. */
  submit(file: Uploadable, options: SubmitOptions = {}): Promise<Accepted> {
    return this.#store(file, "image", options);
  }

  /** Stores a file of any type, unchanged. */
  store(file: Uploadable, options: StoreOptions = {}): Promise<StoredFile> {
    return this.#store(file, "file", options);
  }

  /** It needs an API key with `project:admin`. */
  stats(): Promise<Stats> {
    return this.#api.call("GET", "/project/stats");
  }

  get files(): Files {
    return new Files(this.#api);
  }

  get jobs(): Jobs {
    return new Jobs(this.#api);
  }

  get uploads(): Uploads {
    return new Uploads(this.#api);
  }

  get users(): Users {
    return new Users(this.#api);
  }

  get spaces(): Spaces {
    return new Spaces(this.#api);
  }

  get tokens(): Tokens {
    return new Tokens(this.#api);
  }

  get plans(): Plans {
    return new Plans(this.#api);
  }

  get presets(): Presets {
    return new Presets(this.#api);
  }

  get styles(): Styles {
    return new Styles(this.#api);
  }

  get keys(): Keys {
    return new Keys(this.#api);
  }

  get webhook(): Webhooks {
    return new Webhooks(this.#api);
  }

  #store<T extends Accepted | StoredFile>(
    file: Uploadable,
    kind: "image" | "file",
    options: SubmitOptions,
  ): Promise<T> {
    const api = this.#api.abortedBy(options.signal);
    const store = (): Promise<T> => transfer(api, file, kind, options);
    return deletingIfCancelled(api, options, store, (stored) => stored);
  }
}
