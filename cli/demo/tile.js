// One stored file in the gallery.

import { find, listItem, setText } from "./dom.js";
import { formatBytes } from "./format.js";
import { imageUrl } from "./imgpress.min.js";

/** @import { StoredFile } from "./imgpress.min.js" */

/** @param {StoredFile} file */
export function newTile(file) {
  const tile = listItem("#file-tile");
  tile.dataset.id = file.id;
  const picture = find("img", HTMLImageElement, tile);
  picture.addEventListener("error", () => (picture.hidden = true));
  return tile;
}

/**
 * Changes the tile in place, so that focus stays and its picture is not fetched again.
 * @param {HTMLElement} tile
 * @param {StoredFile} file
 */
export function fillTile(tile, file) {
  const { filename, status, visibility } = file;
  setText(".name", filename, tile);
  setText(".facts", formatBytes(file.size), tile);
  setText(".visibility", visibility, tile);
  const kind = status && status !== "done" ? status : file.mime_type;
  setText(".kind", kind, tile);
  find(".name", HTMLElement, tile).title = filename;
  find(".visibility", HTMLElement, tile).dataset.visibility = visibility;
  const link = find("a", HTMLAnchorElement, tile);
  const isFinished = status === null || status === "done";
  // A public file has nothing at its URL until its job is done.
  if (isFinished || visibility === "private") {
    Object.assign(link, { href: file.url, ariaLabel: `Open ${filename}, ${kind}`, tabIndex: 0 });
  } else {
    Object.assign(link, { ariaLabel: null, tabIndex: -1 }).removeAttribute("href");
  }
  const tags = file.tags.map((tag) => Object.assign(document.createElement("li"), { textContent: tag }));
  find(".tags", HTMLElement, tile).replaceChildren(...tags);

  const picture = find("img", HTMLImageElement, tile);
  const source = file.render_url
    ? imageUrl(file.render_url, { w: 400, h: 300, fit: "cover", format: "webp" })
    : file.url;
  const isViewable = file.mime_type.startsWith("image/") && isFinished;
  // A render can have failed because its signature expired, but a file in a format that the browser lacks always fails.
  const isDue = picture.src.split("?")[0] !== source?.split("?")[0] || (picture.hidden && file.render_url);
  if (isDue && isViewable && source) Object.assign(picture, { src: source, hidden: false });

  const isOffered = {
    sizes: file.render_url !== null,
    publish: visibility === "private" && isFinished,
    hide: visibility === "public",
    delete: true,
  };
  for (const [action, offered] of Object.entries(isOffered)) {
    const button = find(`[data-action=${action}]`, HTMLButtonElement, tile);
    Object.assign(button, { hidden: !offered, ariaLabel: `${button.textContent} ${filename}` });
  }
}
