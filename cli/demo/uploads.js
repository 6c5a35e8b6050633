// The list of uploads made since the page was opened, with the status of each.

import { showComparison } from "./compare.js";
import { curlCommand } from "./curl.js";
import { find, listItem, runUserAction, setText, showError } from "./dom.js";
import { formatBytes, formatSizeChange } from "./format.js";
import { refreshGallery } from "./gallery.js";
import { refreshStorage } from "./storage.js";
import { needsDirectUpload, upload, waitForJob } from "./transfer.js";

/** @import { DoneJob, Fields } from "./types.js" */

// A browser opens at most six connections to one host, and the gallery needs some of them.
const MAX_AT_ONCE = 4;

/** @type {(() => Promise<void>)[]} */
const waiting = [];
let running = 0;
const totals = { done: 0, before: 0, after: 0 };

/**
 * @param {File[]} files
 * @param {Fields} fields
 */
export function addUploads(files, fields) {
  if (files.length === 0) return;
  const rows = files.map((file) => {
    const row = newRow(file, fields);
    waiting.push(() => runUpload(file, fields, row));
    return row;
  });
  find("#uploads", HTMLElement).prepend(...rows);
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
 */
function newRow(file, fields) {
  const row = listItem("#upload-row");
  setText(".name", file.name, row);
  setText(".facts", formatBytes(file.size) + uploadMethodLabel(file), row);
  setStatus(row, "waiting");
  const copy = find(".copy", HTMLButtonElement, row);
  copy.addEventListener("click", () =>
    runUserAction(async () => {
      await navigator.clipboard.writeText(curlCommand(file, fields));
      copy.textContent = "Copied";
      setTimeout(() => (copy.textContent = "Copy as curl"), 1500);
    }),
  );
  return row;
}

/** @param {File} file */
function uploadMethodLabel(file) {
  return needsDirectUpload(file) ? " · direct upload" : "";
}

/**
 * @param {HTMLElement} row
 * @param {string} status
 */
function setStatus(row, status) {
  setText(".status", status, row);
  find(".status", HTMLElement, row).dataset.status = status;
  find("progress", HTMLProgressElement, row).hidden = status !== "uploading";
}

/**
 * @param {File} file
 * @param {Fields} fields
 * @param {HTMLElement} row
 */
async function runUpload(file, fields, row) {
  const progress = find("progress", HTMLProgressElement, row);
  const refresh = () => Promise.all([refreshStorage(), refreshGallery()]).catch(showError);
  try {
    setStatus(row, "uploading");
    const { job_id } = await upload(file, fields, (fraction) => (progress.value = fraction));
    setStatus(row, "pending");
    await refresh();
    showResult(row, file, await waitForJob(job_id, (status) => setStatus(row, status)));
  } catch (error) {
    setStatus(row, "failed");
    showError(error, find(".error", HTMLElement, row));
  }
  await refresh();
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

  const show = find(".show", HTMLButtonElement, row);
  show.hidden = false;
  show.addEventListener("click", () =>
    runUserAction(async () => {
      // The job is fetched again because the URL of a private file expires.
      showComparison(file, await waitForJob(job.job_id, () => {}));
      find("#compare", HTMLElement).scrollIntoView({ block: "nearest" });
    }),
  );
  addEventListener("filedeleted", (event) => {
    if (!(event instanceof CustomEvent && event.detail === job.file_id)) return;
    setStatus(row, "deleted");
    show.hidden = true;
  });

  totals.done += 1;
  totals.before += job.original_size;
  totals.after += job.compressed_size;
  setText("#totals", `${totals.done} done: ${formatSizeChange(totals.before, totals.after)}`);
}
