// One photo's way from being chosen to being stored, or removed.

import { hasCode } from "../error.js";
import type { Accepted, DoneJob, Imgpress, ImgpressError, Progress, StoredFile, SubmitOptions } from "../index.js";
import { inTurn } from "./queue.js";

/** That takes about a minute. The upload then waits to be told to go on, so that it does not use up a phone's data. */
const RETRIES_UNASKED = 15;
/** A removal that takes longer is said not to have got through. */
const REMOVAL_MILLISECONDS = 2000;

export type Status = "waiting" | "sending" | "processing" | "done" | "failed" | "removing" | "removed";
export type Edit = Pick<SubmitOptions, "crop" | "rotate">;

/** What the event `status` tells of a photo. It is the same object each time. */
export interface PhotoState {
  /** A photo that was given in `value` has none. */
  readonly file?: File;
  readonly status: Status;
  /** Those of its latest upload. */
  readonly options: SubmitOptions;
  /** It is set while the service holds a file for the photo, even one whose job has failed. */
  readonly fileId?: string;
  readonly job?: DoneJob;
  /** Why it failed, or why a removed photo may still be stored. */
  readonly error?: unknown;
}

export interface Owner {
  client(): Promise<Imgpress>;
  options(): SubmitOptions;
  onChange(photo: Photo, hasNewStatus: boolean): void;
}

export class Photo implements PhotoState {
  status: Status = "waiting";
  options: SubmitOptions = {};
  fileId?: string;
  job?: DoneJob;
  error?: unknown;
  /** The file of a photo that was given by its id. */
  stored?: StoredFile;
  edit: Edit = {};
  progress = 0;
  /** The service is not answering. */
  isDelayed = false;
  /** The app may have saved its id, so only the app may delete its file. */
  isSaved = false;

  readonly #owner: Owner;
  #controller = new AbortController();
  #work: Promise<unknown> = Promise.resolve();
  #resume?: () => void;

  constructor(
    owner: Owner,
    readonly file?: File,
  ) {
    this.#owner = owner;
  }

  static ofId(owner: Owner, fileId: string): Photo {
    const photo = Object.assign(new Photo(owner), { fileId, status: "done", isSaved: true });
    const load = async (): Promise<void> => photo.#update({ stored: await (await owner.client()).files.get(fileId) });
    // It stays in the value without its preview, so that saving the form does not drop it.
    load().catch(() => {});
    return photo;
  }

  get isOnItsWay(): boolean {
    return this.status === "waiting" || this.status === "sending" || this.status === "processing";
  }

  /** Uploads it, in place of whatever was uploaded before. */
  send(edit = this.edit): void {
    const options = { ...this.#owner.options(), ...edit };
    this.#begin({ status: "waiting", options, edit }, (signal) => inTurn(() => this.#upload(signal), signal));
  }

  retry(): void {
    if (this.#resume) this.#resume();
    else this.send();
  }

  remove(): void {
    // A photo that was shown as added goes to the trash, from which it can be restored.
    const purge = this.status !== "done";
    const timer = setTimeout(() => this.#update({ isDelayed: true }), REMOVAL_MILLISECONDS);
    this.#begin({ status: "removing" }, async () => {
      await this.#deleteFile(purge);
      clearTimeout(timer);
      this.#update({ status: "removed" });
    });
  }

  /** Cancels what is being done, and runs `task` once that has been undone. */
  #begin(changes: Partial<Photo>, task: (signal: AbortSignal) => Promise<void>): void {
    this.#controller.abort();
    this.#resume?.();
    const { signal } = (this.#controller = new AbortController());
    this.#work = this.#work
      .then(() => task(signal))
      .catch((error: unknown) => signal.aborted || this.#update({ status: "failed", error, isDelayed: false }));
    this.#update({ job: undefined, error: undefined, progress: 0, ...changes });
  }

  async #upload(signal: AbortSignal): Promise<void> {
    const report = (changes: Partial<Photo>): void => void (signal.aborted || this.#update(changes));
    await this.#deleteFile(true);
    report({ status: "sending", isDelayed: false });
    try {
      const accepted = await this.#submit(signal, report);
      this.fileId = accepted.file_id;
      report({ status: "processing", isDelayed: false });
      const job = await (await this.#client()).jobs.wait(accepted.job_id, { signal });
      report({ status: "done", job, isDelayed: false });
    } catch (error) {
      // Its file has been deleted elsewhere.
      if (hasCode(error, "not_found") && this.fileId) return report({ status: "removed", fileId: undefined });
      if (hasCode(error, "quota_exceeded")) report({ status: "waiting", progress: 0 });
      throw error;
    }
  }

  async #submit(signal: AbortSignal, report: (changes: Partial<Photo>) => void): Promise<Accepted> {
    let retries = 0;
    // The call is held and not ended, since only it can find out whether an unanswered request has stored the file.
    const client = await this.#client(async (error) => {
      if (signal.aborted || ++retries % RETRIES_UNASKED !== 0) return;
      await new Promise<void>((resume) => {
        this.#resume = resume;
        report({ status: "failed", error });
      });
      this.#resume = undefined;
      report({ status: "sending", error: undefined });
    });
    const onProgress = ({ loaded, total }: Progress): void =>
      report({ progress: total && loaded / total, isDelayed: this.isDelayed && loaded === 0 });
    let onCancelled!: (error?: ImgpressError) => void;
    const cleanUp = new Promise((resolve) => (onCancelled = resolve));
    const own = { signal, onProgress, onCancelled, idempotencyKey: undefined };
    try {
      return await client.submit(this.file!, { ...this.options, ...own });
    } catch (error) {
      if (signal.aborted) this.#noteLeftover(await cleanUp);
      throw error;
    }
  }

  async #deleteFile(purge: boolean): Promise<void> {
    if (this.fileId && !this.isSaved) {
      const { files } = await this.#client();
      await files.delete(this.fileId, { purge }).catch((error: unknown) => this.#noteLeftover(error));
    }
    [this.fileId, this.isSaved] = [undefined, false];
  }

  /** An app whose tokens cannot delete has chosen to clean up by itself. */
  #noteLeftover(error: unknown): void {
    if (this.status === "removing" && !hasCode(error, "not_found") && !hasCode(error, "forbidden"))
      this.error ??= error;
  }

  /** It retries for as long as the page is open. */
  async #client(hold?: (error: ImgpressError) => Promise<void>): Promise<Imgpress> {
    const onRetry = (error: ImgpressError): unknown => {
      this.#update({ isDelayed: true });
      return hold?.(error);
    };
    return (await this.#owner.client()).with({ retrySeconds: Infinity, onRetry });
  }

  #update(changes: Partial<Photo>): void {
    const { status } = this;
    Object.assign(this, changes);
    this.#owner.onChange(this, this.status !== status);
  }
}
