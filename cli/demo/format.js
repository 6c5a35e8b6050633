/** @param {number} count */
export function formatBytes(count) {
  const units = ["B", "kB", "MB", "GB", "TB"];
  const rounded = Number(count.toPrecision(3));
  const power = Math.min(Math.floor((String(rounded).length - 1) / 3), units.length - 1);
  return `${rounded / 1000 ** power} ${units[power]}`;
}

/**
 * @param {number} before
 * @param {number} after
 */
export function formatSaving(before, after) {
  // The percentage is rounded down, so that a file is never reported as 100% smaller.
  const percent = Math.floor((Math.abs(before - after) * 1000) / before) / 10;
  return `${percent}% ${after > before ? "larger" : "smaller"}`;
}

/**
 * @param {number} before
 * @param {number} after
 */
export function formatSizeChange(before, after) {
  return `${formatBytes(before)} → ${formatBytes(after)}, ${formatSaving(before, after)}`;
}
