import { type ErrorCode, ImgpressError } from "imgpress";

export function hasCode(error: unknown, ...codes: ErrorCode[]): boolean {
  return error instanceof ImgpressError && codes.includes(error.code);
}

export function isOutage(error: unknown): boolean {
  return hasCode(error, "network_error", "unavailable") || (error instanceof Error && error.name === "TimeoutError");
}

export function sentenceFor(error: unknown): string {
  if (isOutage(error)) return "The service is not answering.";
  // The API puts the names of fields in backticks.
  return error instanceof ImgpressError ? error.message.replaceAll("`", "") : (error as Error).message;
}

/** For `catch`, where a missing thing is an answer and not a failure. */
export function nullIfMissing(error: unknown): null {
  if (hasCode(error, "not_found")) return null;
  throw error;
}
