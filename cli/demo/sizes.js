// A dialog that shows one picture at several render sizes, with the bytes of each and an <img> line that offers them.

import { copyText, find, listItem, setText } from "./dom.js";
import { formatBytes } from "./format.js";
import { imageUrl, srcset } from "./imgpress.min.js";
import { runUserAction } from "./notice.js";

/** @import { StoredFile } from "./imgpress.min.js" */

const WIDTHS = [160, 320, 640, 1280];
/** What a browser asks for when it loads an <img>. A bare `fetch` names no format, and would get a JPEG. */
const ACCEPT = "image/avif,image/webp,image/*";

const dialog = find("#sizes", HTMLDialogElement);
const markup = find("#markup", HTMLElement);
const copy = find(".copy", HTMLButtonElement, dialog);

copy.addEventListener("click", () => runUserAction(() => copyText(copy, markup.textContent)));

/** @param {StoredFile} file */
export function showSizes(file) {
  // A render is never larger than the stored picture.
  const widths = [...new Set(WIDTHS.map((width) => Math.min(width, file.width ?? width)))];
  setText("h2", `Sizes of ${file.filename}`, dialog);
  find("ul", HTMLElement, dialog).replaceChildren(...widths.map((w) => renderItem(imageUrl(file.render_url, { w }))));
  markup.textContent = imageMarkup(file, widths);
  find("#expires", HTMLElement).hidden = file.visibility === "public";
  dialog.showModal();
}

/** @param {string} url */
function renderItem(url) {
  const item = listItem("#render-item");
  loadRender(url, item).catch(() => setText(".facts", "It could not be rendered.", item));
  return item;
}

/**
 * @param {string} url
 * @param {HTMLElement} item
 */
async function loadRender(url, item) {
  const blob = await (await fetch(url, { headers: { accept: ACCEPT } })).blob();
  const picture = find("img", HTMLImageElement, item);
  picture.src = URL.createObjectURL(blob);
  await picture.decode().finally(() => URL.revokeObjectURL(picture.src));
  setText("strong", formatBytes(blob.size), item);
  setText(".facts", `${picture.naturalWidth} × ${picture.naturalHeight} · ${blob.type.replace("image/", "")}`, item);
}

/**
 * @param {StoredFile} file
 * @param {number[]} widths
 */
function imageMarkup({ render_url, width, height }, widths) {
  const attributes = {
    src: imageUrl(render_url, { w: widths.at(-1) }),
    srcset: srcset(render_url, widths),
    sizes: "100vw",
    width,
    height,
    alt: "",
  };
  // A URL holds no quotation mark, but it can hold an ampersand.
  const pairs = Object.entries(attributes).map(
    ([name, value]) => `${name}="${String(value).replaceAll("&", "&amp;")}"`,
  );
  return `<img ${pairs.join(" ")}>`;
}
