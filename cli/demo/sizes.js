// A dialog that shows one picture at several render sizes, with the bytes of each and an <img> line that offers them.

import { copyText, find, listItem, setText } from "./dom.js";
import { formatBytes } from "./format.js";
import { imageProps, imageUrl, srcset } from "./imgpress.min.js";
import { runUserAction } from "./notice.js";

/** @import { SrcsetOptions, StoredFile } from "./imgpress.min.js" */

const WIDTHS = [160, 320, 640, 1280];
/** How wide the copied `<img>` is shown, unless the picture is narrower. */
const SHOWN_WIDTH = 640;
/** What a browser asks for when it loads an <img>. A bare `fetch` names no format, and would get a JPEG. */
const ACCEPT = "image/avif,image/webp,image/*";

const dialog = find("#sizes", HTMLDialogElement);
const form = find("form", HTMLFormElement, dialog);
const markup = find("#markup", HTMLElement);
const copy = find(".copy", HTMLButtonElement, dialog);

copy.addEventListener("click", () => runUserAction(() => copyText(copy, markup.textContent)));

/** @param {StoredFile} file */
export function showSizes(file) {
  setText("h2", `Sizes of ${file.filename}`, dialog);
  find("#expires", HTMLElement).hidden = file.visibility === "public";
  form.onchange = () => showRenders(file);
  showRenders(file);
  dialog.showModal();
}

/** @param {StoredFile} file */
function showRenders(file) {
  const options = readOptions();
  const urls = srcset(file, WIDTHS, options).match(/http\S+/g) ?? [];
  find("ul", HTMLElement, dialog).replaceChildren(...urls.map((url) => renderItem(url, file.filename)));
  const shown = Math.min(SHOWN_WIDTH, options.enlarge ? Infinity : imageProps(file, options).width);
  const { sizes, srcSet, src, width, height } = imageProps(file, { ...options, width: shown });
  const style = "max-width: 100%; height: auto";
  markup.textContent = imageMarkup({ src, srcset: srcSet, sizes, width, height, style, alt: "" });
}

/** @returns {SrcsetOptions} */
function readOptions() {
  const select = (/** @type {string} */ name) => find(`[name=${name}]`, HTMLSelectElement, form);
  const aspectRatio = Number(select("aspectRatio").value) || undefined;
  select("fit").disabled = !aspectRatio;
  const fit = aspectRatio ? select("fit").value : "";
  return {
    aspectRatio,
    ...(fit === "faces" ? { focus: "auto" } : fit && { fit: "pad", bg: fit }),
    blur: Number(select("blur").value) || undefined,
    enlarge: Boolean(select("enlarge").value) || undefined,
  };
}

/**
 * @param {string} url
 * @param {string} filename
 */
function renderItem(url, filename) {
  const item = listItem("#render-item");
  find("a", HTMLAnchorElement, item).href = imageUrl(url, { download: filename });
  loadRender(url, item).catch(() => setText(".facts", "It could not be rendered.", item));
  return item;
}

/**
 * @param {string} url
 * @param {HTMLElement} item
 */
async function loadRender(url, item) {
  const response = await fetch(url, { headers: { accept: ACCEPT } });
  if (response.redirected) {
    await response.body?.cancel();
    find("a", HTMLElement, item).hidden = true;
    return setText(".facts", "It was too slow or too large to render. The URL leads to the stored file instead.", item);
  }
  const blob = await response.blob();
  const picture = find("img", HTMLImageElement, item);
  picture.src = URL.createObjectURL(blob);
  await picture.decode().finally(() => URL.revokeObjectURL(picture.src));
  setText("strong", formatBytes(blob.size), item);
  setText(".facts", `${picture.naturalWidth} × ${picture.naturalHeight} · ${blob.type.replace("image/", "")}`, item);
}

/** @param {Record<string, string | number | undefined>} attributes */
function imageMarkup(attributes) {
  // A URL holds no quotation mark, but it can hold an ampersand.
  const pairs = Object.entries(attributes).map(
    ([name, value]) => `${name}="${String(value).replaceAll("&", "&amp;")}"`,
  );
  return `<img ${pairs.join(" ")}>`;
}
