// What became of each upload since the page was opened, in the API's own figures and words.

import { showComparison } from "./compare.js";
import { curlCommand } from "./curl.js";
import { copyText, find, listItem, setText } from "./dom.js";
import { formatBytes, formatSizeChange } from "./format.js";
import { MAX_MULTIPART_BYTES } from "./imgpress.min.js";
import { runUserAction, showError } from "./notice.js";
import { fieldAtFault } from "./options.js";
import { client } from "./session.js";
import { showSizes } from "./sizes.js";

/** @import { DoneJob, PhotoState } from "./imgpress.min.js" */

const list = find("#results", HTMLElement);
/** @type {Map<PhotoState, HTMLElement>} */
const rows = new Map();

/** @param {PhotoState} photo */
export function showOutcome(photo) {
  removeRow(photo);
  // The options' form shows an error of its own once, however many files have met it.
  const hasEnded = photo.status === "done" || (photo.status === "failed" && !fieldAtFault(photo.error));
  if (photo.file && hasEnded) {
    const row = newRow(photo.file, photo);
    rows.set(photo, row);
    list.prepend(row);
  }
  showTotals();
}

/** @param {PhotoState} photo */
function removeRow(photo) {
  rows.get(photo)?.remove();
  rows.delete(photo);
}

/**
 * @param {File} file
 * @param {PhotoState} photo
 */
function newRow(file, { status, options, fileId, job, error }) {
  const row = listItem("#result-row");
  setText(".name", file.name, row);
  setText(".facts", job ? factsOf(file, job) : formatBytes(file.size), row);
  setText(".status", status, row);
  find(".status", HTMLElement, row).dataset.status = status;
  const copy = find(".copy", HTMLButtonElement, row);
  copy.addEventListener("click", () => runUserAction(() => copyText(copy, curlCommand(file, options))));
  if (fileId) Object.assign(find("a", HTMLElement, row), { href: `/console/pictures/${fileId}`, hidden: false });
  if (!job) {
    showError(error, find(".error", HTMLElement, row));
    return row;
  }
  showComparison(file, options, job);
  const compare = Object.assign(find(".show", HTMLButtonElement, row), { hidden: false });
  compare.addEventListener("click", () =>
    runUserAction(async () => {
      // The job is fetched again because the URL of a private file expires.
      showComparison(file, options, await client().jobs.wait(job.job_id));
      find("#compare", HTMLElement).scrollIntoView({ block: "nearest" });
    }),
  );
  const sizes = Object.assign(find(".sizes", HTMLButtonElement, row), { hidden: !job.render_url });
  sizes.addEventListener("click", () => runUserAction(async () => showSizes(await client().files.get(job.file_id))));
  return row;
}

/**
 * @param {File} file
 * @param {DoneJob} job
 */
function factsOf(file, { original_size: sent, compressed_size: stored }) {
  const facts = [formatSizeChange(file.size, stored)];
  if (sent !== file.size) facts.push(`shrunk to ${formatBytes(sent)} before sending`);
  if (sent > MAX_MULTIPART_BYTES) facts.push("direct upload");
  return facts.join(" · ");
}

function showTotals() {
  const photos = [...rows.keys()];
  const [done, failed] = [photos.filter(({ job }) => job), photos.filter(({ job }) => !job)];
  const before = done.reduce((sum, { file }) => sum + (file?.size ?? 0), 0);
  const after = done.reduce((sum, { job }) => sum + (job?.compressed_size ?? 0), 0);
  const totals = [];
  if (done.length > 0) totals.push(`${done.length} done: ${formatSizeChange(before, after)}`);
  if (failed.length > 0) totals.push(`${failed.length} failed`);
  setText("#totals", totals.join(" · "));
  find("#activity", HTMLElement).hidden = photos.length === 0;
}
