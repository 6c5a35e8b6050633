import { imageUrl, placeholderUrl, type RenderOptions, type StoredFile } from "imgpress";
import type { CSSProperties, VNode } from "preact";
import { useMemo, useState } from "preact/hooks";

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

/**
 * The best URL for the file that has not failed yet, and the handler for its failure. The stored picture comes after the
 * render, which can be turned off, throttled or of a size that is not allowed.
 */
export function useSource(file: StoredFile, render: RenderOptions): [source: string | undefined, onError: () => void] {
  const [failed, setFailed] = useState<string[]>([]);
  const isViewable = file.mime_type.startsWith("image/") && file.size <= MAX_UNRENDERED_BYTES;
  // The default could be AVIF, which is slower to render.
  const rendered = file.render_url && imageUrl(file.render_url, { ...render, format: "webp" });
  const sources = [rendered, isViewable && file.url].filter((url) => typeof url === "string");
  const index = sources.findIndex((url) => !failed.includes(url));
  return [sources[index], () => setFailed(sources.slice(0, index + 1))];
}

/** Shows the file's placeholder until its picture comes, and its type or status if none does. */
export function FileImage({ file, render, alt = "", style }: Props): VNode {
  const [source, onError] = useSource(file, render);
  const { width, height, placeholder } = file;
  // Each click on a tick box renders every tile again.
  const preview = useMemo(
    () => placeholder && width && height && placeholderUrl(placeholder, width / height),
    [placeholder, width, height],
  );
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
      onError={onError}
    />
  );
}
