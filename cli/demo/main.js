// Connects the photo field to the rest of the page, and keeps the page true to the server.

import { find } from "./dom.js";
import { hasCode, showConnection, showNotice } from "./notice.js";
import { readOptions, showFieldError } from "./options.js";
import { showOutcome } from "./results.js";
import { uploader } from "./session.js";
import { refreshStorage } from "./storage.js";

/** @import { PhotoState } from "./imgpress.min.js" */

/** Files can be added and deleted from elsewhere. */
const REFRESH_MILLISECONDS = 3000;

const field = /** @type {HTMLElementTagNameMap["imgpress-upload"]} */ (find("imgpress-upload", HTMLElement));

field.options = readOptions();
field.client = uploader;
find("#options", HTMLFormElement).addEventListener("input", () => (field.options = readOptions()));
field.addEventListener("status", (event) => {
  const photo = /** @type {CustomEvent<PhotoState>} */ (event).detail;
  showOutcome(photo);
  showFieldError(photo);
  if (hasCode(photo.error, "quota_exceeded")) showNotice(photo.error);
  if (["processing", "done", "failed", "removed"].includes(photo.status)) void refresh();
});

async function refresh() {
  if (document.hidden) return;
  await refreshStorage().then(() => showConnection(), showConnection);
}

async function keepRefreshing() {
  await refresh();
  setTimeout(keepRefreshing, REFRESH_MILLISECONDS);
}

document.addEventListener("visibilitychange", refresh);
void keepRefreshing();
