// Shows one picture before and after compression, with a slider between the two.

import { find, setText } from "./dom.js";
import { formatBytes, formatSaving } from "./format.js";

/** @import { DoneJob } from "./imgpress.min.js" */

const frame = find("#frame", HTMLElement);
const before = find("#before", HTMLImageElement);
const split = find("#split", HTMLInputElement);

split.addEventListener("input", () => frame.style.setProperty("--split", `${split.value}%`));
before.addEventListener("load", () => showBefore(true));
before.addEventListener("error", () => showBefore(false));

/** @param {boolean} decoded Whether the browser could decode the original. Few can decode HEIC or TIFF. */
function showBefore(decoded) {
  for (const part of [before, split, find("#divider", HTMLElement)]) part.hidden = !decoded;
  find("#no-before", HTMLElement).hidden = decoded;
}

/**
 * @param {File} file
 * @param {DoneJob} job
 */
export function showComparison(file, job) {
  URL.revokeObjectURL(before.src);
  before.src = URL.createObjectURL(file);
  find("#after", HTMLImageElement).src = job.url;
  frame.style.setProperty("--ratio", String(job.width / job.height));
  frame.style.setProperty("--pixels", `${job.width}px`);

  const facts = [job.format, `${job.width} × ${job.height}`];
  if (job.frames > 1) facts.push(`${job.frames} frames`);
  if (job.quality) facts.push(`auto chose quality ${job.quality}, scoring ${job.quality_score?.toFixed(1)}`);
  setText("#before-size", `Before ${formatBytes(job.original_size)}`);
  setText("#after-size", `After ${formatBytes(job.compressed_size)}`);
  setText("#compared-name", file.name);
  setText("#compared-facts", facts.join(" · "));
  setText("#compared-saving", formatSaving(job.original_size, job.compressed_size));
  find("#invitation", HTMLElement).hidden = true;
  find("#comparison", HTMLElement).hidden = false;
}
