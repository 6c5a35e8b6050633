// One photo's way from being chosen to being stored, or removed.

import { hasCode } from "../error.js";
import type { Accepted, DoneJob, Imgpress, ImgpressError, Progress, StoredFile, SubmitOptions } from "../index.js";
import { inTurn, type StepAside } from "./queue.js";

/** After this many retries, about a minute's worth, an upload waits for the user so that it does not use up a phone's data. */
const RETRIES_BEFORE_HOLD = 15;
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
  /** The file of its latest upload, even if the job has failed. A removed photo has one only if that is left to the app. */
  readonly fileId?: string;
  readonly job?: DoneJob;
  /** Why it failed. */
  readonly error?: unknown;
}

export interface Owner {
  client(): Promise<Imgpress>;
  options(): SubmitOptions;
  onChange(photo: Photo, hasNewStatus: boolean): void;
  /** A file that should have been deleted may still be stored. */
  onLeftover(photo: Photo): void;
}

type Report = (changes: Partial<Photo>) => void;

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

  readonly #owner: Owner;
  #controller = new AbortController();
  #work: Promise<unknown> = Promise.resolve();
  #resume?: () => void;
  /** The last finished file, unless the app may have saved its id. It stays until another has taken its place. */
  #ownResult?: string;
  /** Finds the file of an upload that has not ended in `done`. */
  #findUnfinished?: () => Promise<string>;

  constructor(
    owner: Owner,
    readonly file?: File,
  ) {
    this.#owner = owner;
  }

  static ofId(owner: Owner, fileId: string): Photo {
    const photo = Object.assign(new Photo(owner), { fileId, status: "done" });
    const load = async (): Promise<void> => photo.#update({ stored: await (await owner.client()).files.get(fileId) });
    // It stays in the value without its preview, so that saving the form does not drop it.
    load().catch(() => {});
    return photo;
  }

  get isOnItsWay(): boolean {
    return this.status === "waiting" || this.status === "sending" || this.status === "processing";
  }

  /** Closing the page now would lose it, or leave a file that nobody knows of. */
  get needsPage(): boolean {
    return ["waiting", "sending", "removing"].includes(this.status) || Boolean(this.#resume);
  }

  markSaved(): void {
    if (this.status === "done") this.#ownResult = undefined;
  }

  /** Uploads it, in place of whatever was uploaded before. */
  send(edit = this.edit): void {
    const options = { ...this.#owner.options(), ...edit };
    this.#begin({ status: "waiting", options, edit, fileId: undefined }, async (signal) => {
      // A field that has no client must not take the turns of the page's other fields.
      await this.#owner.client();
      await inTurn((stepAside) => this.#upload(signal, stepAside), signal);
    });
  }

  retry(): void {
    if (this.#resume) this.#resume();
    else this.send();
  }

  remove(): void {
    const isLeftToApp = this.status === "done" && !this.#ownResult;
    const timer = setTimeout(() => this.#update({ isDelayed: true }), REMOVAL_MILLISECONDS);
    this.#begin({ status: "removing" }, async () => {
      await this.#deleteUnfinished();
      await this.#deleteResult();
      clearTimeout(timer);
      this.#update({ status: "removed", fileId: isLeftToApp ? this.fileId : undefined });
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

  async #upload(signal: AbortSignal, stepAside: StepAside): Promise<void> {
    const report: Report = (changes) => void (signal.aborted || this.#update(changes));
    await this.#deleteUnfinished();
    report({ status: "sending", isDelayed: false, fileId: undefined });
    let accepted: Accepted | undefined;
    try {
      const { job_id, file_id } = (accepted = await this.#submit(signal, report, stepAside));
      this.#findUnfinished = async () => file_id;
      report({ status: "processing", isDelayed: false, fileId: file_id });
      const job = await (await this.#client()).jobs.wait(job_id, { signal });
      await this.#deleteResult();
      [this.#ownResult, this.#findUnfinished] = [file_id, undefined];
      report({ status: "done", job, isDelayed: false });
    } catch (error) {
      // Its file has been deleted elsewhere.
      if (accepted && hasCode(error, "not_found") && !signal.aborted) return this.remove();
      if (hasCode(error, "quota_exceeded")) report({ status: "waiting", progress: 0 });
      throw error;
    }
  }

  async #submit(signal: AbortSignal, report: Report, stepAside: StepAside): Promise<Accepted> {
    const [file, options] = [this.file!, this.options];
    let [retries, wasSentWhole] = [0, false];
    // The call is held and not ended, since it can still find out whether an unanswered request has stored the file.
    const client = await this.#client(async (error) => {
      if (signal.aborted || ++retries % RETRIES_BEFORE_HOLD !== 0) return;
      const resumed = new Promise<void>((resume) => (this.#resume = resume));
      report({ status: "failed", error });
      await stepAside(async () => {
        await resumed;
        this.#resume = undefined;
        report({ status: "waiting", error: undefined });
      });
      report({ status: "sending" });
    });
    const onProgress = ({ loaded, total }: Progress): void => {
      wasSentWhole ||= loaded === total;
      report({ progress: total && loaded / total, isDelayed: this.isDelayed && loaded === 0 });
    };
    let onCancelled!: (error?: ImgpressError) => void;
    const cleanUp = new Promise<unknown>((resolve) => (onCancelled = resolve));
    try {
      return await client.submit(file, { ...options, signal, onProgress, onCancelled, idempotencyKey: undefined });
    } catch (error) {
      const { idempotencyKey, status = 500 } = error as ImgpressError;
      if (signal.aborted) this.#noteLeftover(await cleanUp);
      // An earlier try may have stored the file, and this error does not say. Repeating the upload under its key finds out.
      else if (retries > 0 && wasSentWhole && (status === 401 || status >= 500)) {
        this.#findUnfinished = async () =>
          (await (await this.#client()).submit(file, { ...options, idempotencyKey })).file_id;
      }
      throw error;
    }
  }

  async #deleteUnfinished(): Promise<void> {
    const find = this.#findUnfinished;
    this.#findUnfinished = undefined;
    if (find) await this.#delete(find(), true);
  }

  /** It goes to the trash, in case the app has saved its id after all. */
  async #deleteResult(): Promise<void> {
    const id = this.#ownResult;
    this.#ownResult = undefined;
    if (id) await this.#delete(id, false);
  }

  async #delete(id: string | Promise<string>, purge: boolean): Promise<void> {
    try {
      const [known, { files }] = await Promise.all([id, this.#client()]);
      await files.delete(known, { purge });
    } catch (error) {
      this.#noteLeftover(error);
    }
  }

  /** An app whose tokens cannot delete has chosen to clean up by itself. */
  #noteLeftover(error: unknown): void {
    const isHarmless = (["not_found", "upload_expired", "forbidden"] as const).some((code) => hasCode(error, code));
    if (error && !isHarmless) this.#owner.onLeftover(this);
  }

  /** It never gives up retrying, though `hold` can make a retry wait. */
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
