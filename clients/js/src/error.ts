import type { Accepted, FailureCode, Job, Problem, ProblemCode } from "./types.js";

/** The codes of the API's errors, those of failed jobs, and four of the package's own. Later releases may add more. */
export type ErrorCode =
  ProblemCode | FailureCode | "blocked" | "network_error" | "unexpected_response" | "unreadable_file";

/** Its `message` is a sentence that you can show to the user. */
export class ImgpressError extends Error {
  override readonly name = "ImgpressError";
  readonly code: ErrorCode;
  /** The field at fault, if there is one. */
  field?: string;
  /** The HTTP status, if a response caused the error. */
  status?: number;
  /** The API's whole error. For `quota_exceeded`, it has `storage_limit`, `storage_used` and `size`. */
  problem?: Problem;
  /** It finds the request in the service's logs. */
  requestId?: string;
  /** The seconds that the service asked you to wait. */
  retryAfter?: number;
  /** The job as it was last seen, if the upload had been accepted. Its file is then stored, unless it has been deleted. */
  job?: Accepted | Job;
  /** An upload that got no answer may be stored all the same. Give this key to the next try, and it is stored once. */
  idempotencyKey?: string;

  constructor(code: ErrorCode, message: string, details: ErrorDetails = {}) {
    super(message);
    this.code = code;
    Object.assign(this, details);
  }
}

type ErrorDetails = Partial<Omit<ImgpressError, "name" | "message" | "code">>;

export function hasCode(error: unknown, code: ErrorCode): error is ImgpressError {
  return error instanceof ImgpressError && error.code === code;
}
