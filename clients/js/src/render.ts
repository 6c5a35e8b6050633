// URLs of a stored picture at other sizes.

import { type Point, pointText } from "./options.js";
import type { Schemas } from "./types.js";

export interface RenderOptions {
  /** The largest width that the picture may have, from 1 to 4,096. It is never enlarged. */
  w?: number;
  h?: number;
  fit?: Schemas["Fit"];
  focus?: Point | string;
  /** The default, `auto`, is the best format that the browser can show. */
  format?: Schemas["Format"] | "auto";
  /** The quality, from 1 to 100. The default is 75. */
  q?: number;
}

export interface SrcsetOptions extends Omit<RenderOptions, "w" | "h" | "fit"> {
  /** Crops every size to this width divided by height. */
  aspectRatio?: number;
}

/** `renderUrl` is a file's or a job's `render_url`. A private one keeps its signature. */
export function imageUrl(renderUrl: string | null, options: RenderOptions = {}): string {
  if (!renderUrl) {
    throw new TypeError("There is no render_url. Only a compressed picture has one, and only if rendering is on.");
  }
  const url = new URL(renderUrl);
  const { w, h, fit, format, q } = options;
  // The order is fixed, so that caches keep one copy. Sizes are rounded, since layouts and screens give fractions.
  const values = { w: w && Math.ceil(w), h: h && Math.ceil(h), fit, focus: pointText(options.focus), format, q };
  for (const [name, value] of Object.entries(values)) {
    if (value !== undefined && value !== null) url.searchParams.set(name, String(value));
  }
  return url.href;
}

/** The value for an `<img>` element's `srcset`. */
export function srcset(renderUrl: string | null, widths: readonly number[], options: SrcsetOptions = {}): string {
  const { aspectRatio } = options;
  const candidate = (w: number): string => {
    const shape = aspectRatio ? ({ h: Math.max(1, Math.round(w / aspectRatio)), fit: "cover" } as const) : {};
    return `${imageUrl(renderUrl, { ...options, ...shape, w })} ${w}w`;
  };
  return [...new Set(widths.map(Math.ceil))].map(candidate).join(", ");
}
