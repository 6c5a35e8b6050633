// URLs of a stored picture at other sizes.

import { type Point, pointText } from "./options.js";
import type { Schemas } from "./types.js";

export const MAX_SIDE = 4096;

export interface RenderOptions {
  /** The largest width that the picture may have. More than 4,096 is taken as that. */
  w?: number;
  h?: number;
  fit?: Schemas["Fit"];
  /** A point, or `"auto"` to keep faces in the frame. The default is the file's own focus. */
  focus?: Point | string;
  /** What shows around a padded picture: 6 or 8 hex digits, or `"blur"`. The default is white. */
  bg?: string;
  /** Scales a small picture up to the size asked for. */
  enlarge?: boolean;
  /** From 1 to 100, in thousandths of the longer side. A viewer can take it off, unlike a style's. */
  blur?: number;
  /** Makes the answer an attachment of this name, with the format's extension. */
  download?: string;
  /** The default, `auto`, is the best format that the browser can show. */
  format?: Schemas["Format"] | "auto";
  /** The quality, from 1 to 100. The default is 75. */
  q?: number;
}

/** `renderUrl` is a file's or a job's `render_url`. A private one keeps its signature. */
export function imageUrl(renderUrl: string | null, options: RenderOptions = {}): string {
  if (!renderUrl) {
    throw new TypeError("There is no render_url. Only a compressed picture has one, and only if rendering is on.");
  }
  const url = new URL(renderUrl);
  const { w, h, fit, bg, enlarge, blur, format, q, download } = options;
  // For `cover` and `pad`, `w` and `h` give a shape, so both shrink by one factor. Otherwise each is capped by itself.
  const excess = w && h && fit && fit !== "inside" ? Math.max(1, w / MAX_SIDE, h / MAX_SIDE) : 1;
  const side = (length: number | undefined): number | undefined =>
    length && Math.min(Math.ceil(length / excess), MAX_SIDE);
  // The order is fixed, so that caches keep one copy. Sizes are rounded, since layouts and screens give fractions.
  const size = { w: side(w), h: side(h), fit };
  const values = { ...size, focus: pointText(options.focus), bg, enlarge, blur, format, q, download };
  for (const [name, value] of Object.entries(values)) {
    if (value !== undefined && value !== null) url.searchParams.set(name, String(value));
  }
  return url.href;
}
