// What a caller can give to an upload or a copy, and how that becomes the API's fields.

import type { ImgpressError } from "./error.js";
import type { Accepted, CopyFields, FilePatch, Job, Schemas } from "./types.js";

export interface Rectangle {
  x: number;
  y: number;
  width: number;
  height: number;
}

/** Each of `x` and `y` runs from 0 to 1. */
export interface Point {
  x: number;
  y: number;
}

export interface Progress {
  /** The bytes of the file that have been sent. It starts again from 0 when a request is retried. */
  loaded: number;
  total: number;
}

export interface WaitOptions {
  /** It gets the job whenever its status changes. */
  onStatus?: (job: Accepted | Job) => void;
  signal?: AbortSignal;
}

interface RequestOptions {
  /** Aborting it cancels the upload and frees its quota. Once the file is stored, that needs `files:delete`. */
  signal?: AbortSignal;
  /** After an abort, it is called when the clean-up has ended. It gets an error if the file may still be stored. */
  onCancelled?: (error?: ImgpressError) => void;
  /** Each call makes its own. Give one to make a later call, such as after a crash, a repeat of this one. */
  idempotencyKey?: string;
}

interface TransferOptions extends RequestOptions {
  onProgress?: (progress: Progress) => void;
}

type ImageFields = Omit<CopyFields, "crop" | "focus"> & {
  /** It is measured in pixels of the upright picture. */
  crop?: Rectangle | string | null;
  /** The point that `fit: "cover"` keeps nearest the centre, or `"auto"` to keep faces in the frame. */
  focus?: Point | string | null;
};

interface ShrinkOption {
  /** In a browser, it scales a JPEG photo down to what the other options need, before sending it. */
  shrink?: boolean;
}

export type SubmitOptions = ImageFields & TransferOptions & ShrinkOption;
export type UploadOptions = SubmitOptions & WaitOptions;
export type StoreOptions = Schemas["Naming"] & Schemas["Filing"] & TransferOptions;
export type CopyOptions = ImageFields & RequestOptions & WaitOptions;
export type FileChanges = Omit<FilePatch, "focus"> & Pick<ImageFields, "focus">;

export type Fields = Record<string, unknown>;

/** What is sent. */
export interface Upload {
  blob: Blob;
  fields: Fields;
}

const OWN_OPTIONS = ["signal", "idempotencyKey", "onCancelled", "onProgress", "onStatus", "shrink"];

/** Unknown options are sent too, so that the service names a misspelt one. */
export function fieldsOf(options: UploadOptions): Fields {
  const { crop } = options;
  const fields = {
    ...options,
    crop: crop && typeof crop === "object" ? [crop.x, crop.y, crop.width, crop.height].join() : crop,
    focus: pointText(options.focus),
  };
  const isGiven = ([name, value]: [string, unknown]): boolean => (value ?? "") !== "" && !OWN_OPTIONS.includes(name);
  return Object.fromEntries(Object.entries(fields).filter(isGiven));
}

export function pointText(point: Point | string | null | undefined): string | null | undefined {
  return point && typeof point === "object" ? `${point.x},${point.y}` : point;
}

export function idempotencyHeader(key: string | undefined): Record<string, string> {
  // A header holds only ASCII.
  return { "idempotency-key": encodeURI(key || randomText()) };
}

/** `crypto.randomUUID` is missing from pages that are served over plain HTTP. */
export function randomText(): string {
  return Array.from(crypto.getRandomValues(new Uint32Array(4)), (word) => word.toString(36)).join("-");
}
