import { ImgpressError } from "./error.js";
import type { UserRef } from "./types.js";

/** A template tag that keeps each value within its own segment of the path. */
export function path(parts: TemplateStringsArray, ...values: string[]): string {
  return String.raw(parts, ...values.map(segment));
}

export function userPath(user: UserRef | undefined): string {
  if (user === undefined) throw new TypeError("This call needs a user. Give one to new Imgpress(), or to with().");
  return typeof user === "string" ? path`/project/users/${user}` : path`/project/users/ext/${user.externalId}`;
}

function segment(value: string): string {
  // A URL drops these even when they are percent-encoded, and the request would reach another route.
  if (["", ".", ".."].includes(value ?? "")) {
    throw new ImgpressError("invalid_request", `${JSON.stringify(value)} cannot be an id or a name in a URL.`);
  }
  return encodeURIComponent(value);
}
