// The list of uploads made since the page was opened, with the status of each.

import { showComparison } from "./compare.js";
import { curlCommand } from "./curl.js";
import { copyText, find, listItem, setText } from "./dom.js";
import { formatBytes, formatSizeChange } from "./format.js";
import { refreshGallery } from "./gallery.js";
import { ImgpressError, MAX_MULTIPART_BYTES } from "./imgpress.min.js";
import { hasCode, runUserAction, showError, showNotice } from "./notice.js";
import { showFieldError } from "./options.js";
import { client } from "./session.js";
import { refreshStorage } from "./storage.js";

/** @import { Accepted, DoneJob, Job, Progress } from "./imgpress.min.js" */
/** @import { Fields } from "./options.js" */

// A browser opens at most six connections to one host, and the gallery needs some of them.
const MAX_AT_ONCE = 4;

const list = find("#uploads", HTMLElement);
/** @type {(() => Promise<void>)[]} */
const waiting = [];
let running = 0;
const totals = { done: 0, before: 0, after: 0 };

// A file that the service has accepted is safe, whatever becomes of the page.
addEventListener("beforeunload", (event) => {
  if (list.querySelector("[data-status=waiting], [data-status=uploading]")) event.preventDefault();
});

/**
 * @param {File[]} files
 * @param {Fields} fields
 */
export function addUploads(files, fields) {
  const rows = files.map((file) => {
    const controller = new AbortController();
    const row = newRow(file, fields, controller);
    waiting.push(() => runUpload(file, fields, row, controller.signal));
    return row;
  });
  list.prepend(...rows);
  find("#activity", HTMLElement).hidden = false;
  rows[0].scrollIntoView({ block: "nearest" });
  while (running < MAX_AT_ONCE && waiting.length > 0) void runWaitingUploads();
}

async function runWaitingUploads() {
  running += 1;
  for (let next = waiting.shift(); next; next = waiting.shift()) await next();
  running -= 1;
}

/**
 * @param {File} file
 * @param {Fields} fields
 * @param {AbortController} controller
 */
function newRow(file, fields, controller) {
  const row = listItem("#upload-row");
  setText(".name", file.name, row);
  setText(".facts", formatBytes(file.size) + uploadMethodLabel(file), row);
  setStatus(row, "waiting");
  const copy = find(".copy", HTMLButtonElement, row);
  copy.addEventListener("click", () => runUserAction(() => copyText(copy, curlCommand(file, fields))));
  find(".cancel", HTMLButtonElement, row).addEventListener("click", () => {
    controller.abort();
    setStatus(row, "cancelled");
  });
  return row;
}

/** @param {File} file */
function uploadMethodLabel(file) {
  return file.size > MAX_MULTIPART_BYTES ? " · direct upload" : "";
}

/**
 * @param {HTMLElement} row
 * @param {Job["status"] | "waiting" | "uploading" | "cancelled" | "deleted"} status
 */
function setStatus(row, status) {
  setText(".status", status, row);
  find(".status", HTMLElement, row).dataset.status = status;
  find("progress", HTMLProgressElement, row).hidden = status !== "uploading";
  find(".cancel", HTMLElement, row).hidden = !["waiting", "uploading", "pending", "processing"].includes(status);
  find(".show", HTMLElement, row).hidden = status !== "done";
}

function refreshFiles() {
  Promise.all([refreshStorage(), refreshGallery()]).catch(showNotice);
}

/**
 * @param {File} file
 * @param {Fields} fields
 * @param {HTMLElement} row
 * @param {AbortSignal} signal
 */
async function runUpload(file, fields, row, signal) {
  if (signal.aborted) return;
  const progress = find("progress", HTMLProgressElement, row);
  const onProgress = (/** @type {Progress} */ { loaded, total }) => (progress.value = total && loaded / total);
  const onStatus = (/** @type {Accepted | Job} */ { status }) => {
    if (signal.aborted || status === "done" || status === "failed") return;
    setStatus(row, status);
    if (status === "pending") refreshFiles();
  };
  try {
    setStatus(row, "uploading");
    showResult(row, file, await client.upload(file, { ...fields, onProgress, onStatus, signal }));
  } catch (error) {
    if (!signal.aborted) showFailure(row, error);
  }
  refreshFiles();
}

/**
 * @param {HTMLElement} row
 * @param {unknown} error
 */
function showFailure(row, error) {
  if (error instanceof ImgpressError && error.code === "not_found" && error.job) {
    setStatus(row, "deleted");
    setText(".facts", "Deleted before it was compressed", row);
    return;
  }
  setStatus(row, "failed");
  showError(error, find(".error", HTMLElement, row));
  showFieldError(error);
  if (hasCode(error, "quota_exceeded")) showNotice(error);
}

/**
 * @param {HTMLElement} row
 * @param {File} file
 * @param {DoneJob} job
 */
function showResult(row, file, job) {
  setStatus(row, "done");
  setText(".facts", formatSizeChange(job.original_size, job.compressed_size) + uploadMethodLabel(file), row);
  showComparison(file, job);

  find(".show", HTMLButtonElement, row).addEventListener("click", () =>
    runUserAction(async () => {
      // The job is fetched again because the URL of a private file expires.
      showComparison(file, await client.jobs.wait(job.job_id));
      find("#compare", HTMLElement).scrollIntoView({ block: "nearest" });
    }),
  );
  addEventListener("filedeleted", (event) => {
    if (event instanceof CustomEvent && event.detail === job.file_id) setStatus(row, "deleted");
  });

  totals.done += 1;
  totals.before += job.original_size;
  totals.after += job.compressed_size;
  setText("#totals", `${totals.done} done: ${formatSizeChange(totals.before, totals.after)}`);
}
