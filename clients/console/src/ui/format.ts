export { formatBytes, formatSizeChange } from "../../../../cli/demo/format.js";

/** In the reader's time zone, which it names, since a colleague's may be another. */
export function formatTime(time: string): string {
  const date = { year: "numeric", month: "short", day: "numeric" } as const;
  return new Date(time).toLocaleString(undefined, {
    ...date,
    hour: "numeric",
    minute: "2-digit",
    timeZoneName: "short",
  });
}

export function formatCount(count: number): string {
  return count.toLocaleString("en");
}

export function formatSeconds(seconds: number): string {
  if (seconds < 120) return `${seconds} s`;
  return seconds < 7200 ? `${Math.round(seconds / 60)} minutes` : `${Math.round(seconds / 3600)} hours`;
}

/** Facts that are false or empty are left out. */
export function formatFacts(...facts: (string | number | boolean | null | undefined)[]): string {
  return facts.filter(Boolean).join(" · ");
}
