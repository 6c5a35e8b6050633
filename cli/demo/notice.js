// Shows errors to the user.

import { find } from "./dom.js";
import { formatBytes } from "./format.js";
import { ImgpressError } from "./imgpress.min.js";

const notice = find("#notice", HTMLElement);
let isOutOfTouch = false;

find("button", HTMLButtonElement, notice).addEventListener("click", () => (notice.hidden = true));

/**
 * @param {unknown} error
 * @param {HTMLElement} place
 */
export function showError(error, place) {
  // The API puts the names of fields in backticks.
  const parts = sentenceFor(error).split(/`([^`]*)`/);
  const code = (/** @type {string} */ textContent) => Object.assign(document.createElement("code"), { textContent });
  place.replaceChildren(...parts.map((text, index) => (index % 2 ? code(text) : text)));
  place.hidden = false;
}

/**
 * Shows an error in a box that stays in view, however the page is scrolled.
 * @param {unknown} error
 */
export function showNotice(error) {
  showError(error, find("p", HTMLElement, notice));
  notice.hidden = false;
}

/**
 * Says once that the page has lost touch with the server, and takes that back when it is in touch again.
 * @param {unknown} [error]
 */
export function showConnection(error) {
  if (error && !isOutOfTouch) showNotice(error);
  if (!error && isOutOfTouch) notice.hidden = true;
  isOutOfTouch = Boolean(error);
}

/**
 * Runs something that the user asked for, and shows a notice if it fails.
 * @param {() => Promise<unknown>} action
 */
export function runUserAction(action) {
  notice.hidden = true;
  action().catch(showNotice);
}

/**
 * @param {unknown} error
 * @param {import("./imgpress.min.js").ErrorCode} code
 */
export function hasCode(error, code) {
  return error instanceof ImgpressError && error.code === code;
}

/** @param {unknown} error */
function sentenceFor(error) {
  if (hasCode(error, "network_error") || (error instanceof Error && error.name === "TimeoutError")) {
    return "The server did not answer. Is imgpress dev still running?";
  }
  if (!(error instanceof ImgpressError)) return error instanceof Error ? error.message : String(error);
  const { size, storage_used: used, storage_limit: limit } = error.problem ?? {};
  if (size === undefined || used === undefined || limit === undefined) return error.message;
  return `${error.message} The file is ${formatBytes(size)}, and ${formatBytes(used)} of ${formatBytes(limit)} is in use.`;
}
