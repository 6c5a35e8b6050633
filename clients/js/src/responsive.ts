// Attributes that let a browser choose a picture's size.

import { placeholderUrl } from "./placeholder.js";
import { imageUrl, MAX_SIDE, type RenderOptions } from "./render.js";
import type { Schemas } from "./types.js";

/** A file, a job that is done, or as much of one as your app has saved. */
export interface Picture {
  render_url: string | null;
  width: number | null;
  height: number | null;
  placeholder?: string | null;
  style_limit?: Schemas["StyleLimit"];
}

export interface SrcsetOptions extends Omit<RenderOptions, "w" | "h" | "fit"> {
  /** Gives every size this width divided by height. */
  aspectRatio?: number;
  /** How it gets that shape. The default is to crop. */
  fit?: "cover" | "pad";
}

export interface ImageOptions extends SrcsetOptions {
  /** How wide it is shown, in CSS pixels. The default is the picture's own width. */
  width?: number;
  /** The default is `width`, or the whole screen if that is narrower. */
  sizes?: string;
  /** The widths to offer. The default is from half of `width` to three times it. */
  widths?: readonly number[];
}

export interface ImageProps {
  src: string;
  srcSet: string;
  sizes: string;
  width: number;
  height: number;
  style: { background?: string };
}

interface Candidate {
  url: string;
  width: number;
}

const DENSITIES = [0.5, 1, 1.5, 2, 3];

/** The value for an `<img>` element's `srcset`. Given only a `render_url`, it cannot know which widths the picture has. */
export function srcset(
  picture: Picture | string | null,
  widths: readonly number[],
  options: SrcsetOptions = {},
): string {
  const known = typeof picture === "object" && picture ? picture : { render_url: picture, width: null, height: null };
  return asSrcset(candidates(known, widths, options));
}

/** The properties of an `<img>` that is sharp on any screen, keeps its place in the layout, and has a preview. */
export function imageProps(picture: Picture, options: ImageOptions = {}): ImageProps {
  const { width: shown, sizes, widths, ...rest } = options;
  if (!picture.width || !picture.height)
    throw new TypeError("The picture has no size. A file has a width and a height only once its job is done.");
  const ownRatio = picture.width / picture.height;
  const width = Math.max(1, Math.round(shown ?? fullWidth(picture, { ...rest, enlarge: false })));
  const all = candidates(picture, widths ?? DENSITIES.map((density) => width * density), rest);
  // A preview would show through padding that is transparent.
  const preview = picture.placeholder && rest.fit !== "pad" && placeholderUrl(picture.placeholder, ownRatio);
  return {
    sizes: sizes ?? `(max-width: ${width}px) 100vw, ${width}px`,
    srcSet: asSrcset(all),
    src: (all.find((candidate) => candidate.width >= width) ?? all.at(-1))?.url ?? imageUrl(picture.render_url),
    width,
    height: Math.max(1, Math.round(width / (rest.aspectRatio ?? ownRatio))),
    style: preview ? { background: `url(${preview}) center / cover no-repeat` } : {},
  };
}

function asSrcset(candidates: Candidate[]): string {
  return candidates.map(({ url, width }) => `${url} ${width}w`).join(", ");
}

/** Narrowest first. The last stands for every width that the picture cannot fill. */
function candidates(picture: Picture, widths: readonly number[], options: SrcsetOptions): Candidate[] {
  const { aspectRatio, fit = "cover", ...rest } = options;
  // A render has at most as many pixels as a square of the longest side, and `h` has the same limit as `w`.
  const tallness = aspectRatio ?? Math.sqrt((picture.width ?? 1) / (picture.height ?? 1));
  const limit = Math.max(1, Math.floor(MAX_SIDE * Math.min(1, tallness)));
  const full = fullWidth(picture, options);
  const found: Candidate[] = [];
  for (const wanted of [...widths].sort((a, b) => a - b)) {
    const width = Math.min(Math.ceil(wanted), limit, full);
    if (width === found.at(-1)?.width) continue;
    // The URL keeps the width that was asked for, since an operator may allow only some widths. The service then gives
    // the most that the picture has. Padding is the exception: it would fill that width, and the picture would look smaller.
    const w = aspectRatio && fit === "pad" ? width : Math.min(Math.ceil(wanted), limit);
    const shape = aspectRatio ? { h: Math.max(1, Math.round(w / aspectRatio)), fit } : {};
    found.push({ url: imageUrl(picture.render_url, { ...rest, ...shape, w }), width });
  }
  return found;
}

/** The width of the largest render that the picture fills. A style's limit holds even against `enlarge`. */
function fullWidth(picture: Picture, { aspectRatio, fit, enlarge }: SrcsetOptions): number {
  const { max_width, max_height } = picture.style_limit ?? {};
  if (!picture.width || !picture.height) return Infinity;
  const allowed = Math.min((max_width ?? Infinity) / picture.width, (max_height ?? Infinity) / picture.height);
  // With no `h`, enlarging stops when the height reaches the longest side.
  const enlarged = aspectRatio ? Infinity : Math.max(1, MAX_SIDE / picture.height);
  const scale = Math.min(allowed, enlarge ? enlarged : 1);
  const [width, height] = [Math.round(picture.width * scale), Math.round(picture.height * scale)];
  const byHeight = aspectRatio ? Math.round(height * aspectRatio) : width;
  return Math.max(1, aspectRatio && fit === "pad" ? Math.max(width, byHeight) : Math.min(width, byHeight));
}
