// Every word that the element shows or speaks. The API's own sentences are for developers, and in English only.

import { type ErrorCode, ImgpressError } from "../index.js";

/** A word in braces is replaced by its value. */
export const ENGLISH = {
  choose: "Add photos",
  chooseOne: "Choose a photo",
  hint: "or drop or paste here",
  photo: "Photo {position}",

  waiting: "Waiting",
  sending: "Sending",
  reconnecting: "Reconnecting",
  processing: "Processing",
  done: "Added",
  failed: "Failed",
  removing: "Removing",
  stillRemoving: "Not removed yet",

  earlier: "Move {name} earlier",
  later: "Move {name} later",
  crop: "Crop {name}",
  retry: "Retry {name}",
  remove: "Remove {name}",
  retryAll: "Try again",
  removeFailed: "Remove these",

  cropHint: "Drag the frame or its corners.",
  left: "Left",
  top: "Top",
  width: "Width",
  height: "Height",
  rotate: "Rotate",
  cancel: "Cancel",
  save: "Save",

  summary: "{done} of {count} added.",
  summaryFailed: "{failed} failed.",
  moved: "{name} is now number {position} of {count}.",
  removed: "{name} was removed.",
  tooMany: "The limit is {max}, so these were left out: {names}.",
  takesRoom: "These still take up storage until you remove them.",
  cancelPending: "The cancellation has not got through yet. Keep this page open until it has.",
  notDeleted: "A copy of {name} may still be stored, because it could not be deleted.",
  busy: "Wait until every photo has been added.",
  required: "Add a photo.",

  errorNotPhoto: "This kind of file cannot be used. Choose a photo, such as a JPEG.",
  errorDamaged: "The file is damaged, or in a form that cannot be read. Choose another copy.",
  errorUnreadable: "The file could not be opened. It may be a folder, or may have been moved.",
  errorTooLarge: "The photo is too large. Choose a smaller one.",
  errorNoRoom: "There is not enough storage left. Remove a photo and try again.",
  errorConnection: "The service could not be reached. Check your connection and try again.",
  errorSignedOut: "You are signed out. Sign in and try again.",
  errorBlocked: "This photo is not allowed.",
  errorOther: "Something went wrong on our side. Try again later.",
};

export type Messages = typeof ENGLISH;
export type Say = (key: keyof Messages, values?: Record<string, string | number>) => string;

export function sayWith(messages: Partial<Messages>): Say {
  return (key, values = {}) =>
    (messages[key] ?? ENGLISH[key]).replace(/{(\w+)}/g, (whole, name: string) => String(values[name] ?? whole));
}

const BY_CODE: Partial<Record<ErrorCode, keyof Messages>> = {
  unsupported_media_type: "errorNotPhoto",
  undecodable: "errorDamaged",
  unreadable_file: "errorUnreadable",
  file_too_large: "errorTooLarge",
  too_many_pixels: "errorTooLarge",
  timeout: "errorTooLarge",
  quota_exceeded: "errorNoRoom",
  network_error: "errorConnection",
  unavailable: "errorConnection",
  unauthenticated: "errorSignedOut",
  token_expired: "errorSignedOut",
  token_revoked: "errorSignedOut",
  blocked: "errorBlocked",
};

export function messageFor(error: unknown): keyof Messages {
  return (error instanceof ImgpressError && BY_CODE[error.code]) || "errorOther";
}
