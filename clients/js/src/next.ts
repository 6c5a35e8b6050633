// The directive lets a Server Component pass `loader` to Next.js's `<Image>`.
"use client";

import { imageUrl, type RenderOptions } from "./index.js";

export interface LoaderProps {
  /** A file's or a job's `render_url`. Its own parameters stay, and a `w` and an `h` give every size their shape. */
  src: string;
  width: number;
  quality?: number;
}

export function loader({ src, width, quality }: LoaderProps): string {
  const query = new URL(src).searchParams;
  const aspectRatio = Number(query.get("w")) / Number(query.get("h"));
  const hasShape = aspectRatio > 0 && aspectRatio < Infinity;
  const h = hasShape ? Math.max(1, Math.round(width / aspectRatio)) : undefined;
  return imageUrl(src, { w: width, h, fit: query.get("fit") as RenderOptions["fit"], q: quality });
}
