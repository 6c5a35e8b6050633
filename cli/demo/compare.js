// Shows one picture before and after compression, with a slider between the two.

import { find, setText } from "./dom.js";
import { formatBytes, formatSaving } from "./format.js";

/** @import { DoneJob, SubmitOptions } from "./imgpress.min.js" */

const frame = find("#frame", HTMLElement);
const before = find("#before", HTMLImageElement);
const split = find("#split", HTMLInputElement);

split.addEventListener("input", () => frame.style.setProperty("--split", `${split.value}%`));
before.addEventListener("load", () => showBefore());
before.addEventListener("error", () => showBefore("This browser cannot show the original's format."));

/** @param {string} obstacle Why the original cannot be shown. Few browsers can decode HEIC or TIFF. */
function showBefore(obstacle = "") {
  for (const part of [before, split, find("#divider", HTMLElement)]) part.hidden = Boolean(obstacle);
  setText("#no-before", obstacle);
}

/**
 * @param {File} file
 * @param {SubmitOptions} options
 * @param {DoneJob} job
 */
export function showComparison(file, options, job) {
  URL.revokeObjectURL(before.src);
  if (options.crop) {
    before.removeAttribute("src");
    showBefore("It was cropped or rotated, so only the result is shown.");
  } else {
    before.src = URL.createObjectURL(file);
  }
  find("#after", HTMLImageElement).src = job.url;
  frame.style.setProperty("--ratio", String(job.width / job.height));
  frame.style.setProperty("--pixels", `${job.width}px`);

  const facts = [job.format, `${job.width} × ${job.height}`];
  if (job.frames > 1) facts.push(`${job.frames} frames`);
  if (job.quality) facts.push(`auto chose quality ${job.quality}, scoring ${job.quality_score?.toFixed(1)}`);
  setText("#before-size", `Before ${formatBytes(file.size)}`);
  setText("#after-size", `After ${formatBytes(job.compressed_size)}`);
  setText("#compared-name", file.name);
  setText("#compared-facts", facts.join(" · "));
  setText("#compared-saving", formatSaving(file.size, job.compressed_size));
  find("#compared-saving", HTMLElement).classList.toggle("larger", job.compressed_size > file.size);
  find("#invitation", HTMLElement).hidden = true;
  find("#comparison", HTMLElement).hidden = false;
}
