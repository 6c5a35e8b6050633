import { imageUrl, placeholderUrl, type RenderOptions, type StoredFile } from "imgpress";
import type { CSSProperties, VNode } from "preact";
import { useState } from "preact/hooks";

/** The render for a picture that fills much of the screen. */
export const LARGE = { w: 1280, h: 1280 };
/** A larger file is only linked to, since a grid would fetch many. */
const MAX_UNRENDERED_BYTES = 10_000_000;

interface Props {
  file: StoredFile;
  render: RenderOptions;
  alt?: string;
  style?: CSSProperties;
}

/** The URLs that may show the file, best first. A render can be turned off, throttled or of a size that is not allowed. */
export function sourcesOf(file: StoredFile, render: RenderOptions): string[] {
  const isViewable = file.mime_type.startsWith("image/") && file.size <= MAX_UNRENDERED_BYTES;
  // WebP is the quickest to render.
  const rendered = file.render_url && imageUrl(file.render_url, { ...render, format: "webp" });
  return [rendered, isViewable && file.url].filter((url) => typeof url === "string");
}

/** Shows the file's placeholder until its picture comes, and its type or status if none does. */
export function FileImage({ file, render, alt = "", style }: Props): VNode {
  const [failed, setFailed] = useState<string[]>([]);
  const sources = sourcesOf(file, render);
  const source = sources.find((url) => !failed.includes(url));
  const { width, height, placeholder } = file;
  const preview = placeholder && width && height && placeholderUrl(placeholder, width / height);
  const background = preview ? `url(${preview}) center / cover no-repeat` : undefined;
  if (!source) {
    return (
      <span class="no-image" style={{ background }}>
        <span class="badge">{file.status && file.status !== "done" ? file.status : file.mime_type}</span>
      </span>
    );
  }
  return (
    <img
      loading="lazy"
      src={source}
      alt={alt}
      style={{ background, "--shape": width && height ? String(width / height) : undefined, ...style }}
      onError={() => setFailed(sources.slice(0, sources.indexOf(source) + 1))}
    />
  );
}
