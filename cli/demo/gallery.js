// The user's stored files, newest first.

import { asUser, session } from "./api.js";
import { find, listItem, runUserAction, setText, showError } from "./dom.js";
import { formatBytes } from "./format.js";
import { refreshStorage } from "./storage.js";

/** @import { FilePage, StoredFile } from "./types.js" */

const PAGE_SIZE = 20;

const list = find("#files", HTMLUListElement);
const more = find("#more", HTMLButtonElement);
/** @type {Map<string, HTMLLIElement>} */
let tiles = new Map();
let pagesShown = 1;
let latestRefresh = 0;
let timer = 0;

more.addEventListener("click", () => {
  pagesShown += 1;
  runUserAction(refreshGallery);
});

export async function refreshGallery() {
  const refresh = ++latestRefresh;
  /** @type {StoredFile[]} */
  const files = [];
  let cursor = null;
  do {
    const query = new URLSearchParams({ limit: String(PAGE_SIZE), ...(cursor && { cursor }) });
    /** @type {FilePage} */
    const page = await asUser("GET", `${session.userPath}/files?${query}`);
    files.push(...page.items);
    cursor = page.next_cursor;
  } while (cursor && files.length < pagesShown * PAGE_SIZE);
  // A newer refresh started while this one was waiting, so this list may be out of date.
  if (refresh !== latestRefresh) return;

  showFiles(files);
  more.hidden = !cursor;
  clearTimeout(timer);
  if (files.some(isUnfinished)) {
    timer = setTimeout(() => refreshGallery().then(refreshStorage).catch(showError), 2000);
  }
}

/** @param {StoredFile} file */
function isUnfinished(file) {
  return file.status === "pending" || file.status === "processing";
}

/**
 * Leaves unchanged tiles in place, so that focus stays and pictures are not fetched again.
 * @param {StoredFile[]} files
 */
function showFiles(files) {
  const earlier = tiles;
  tiles = new Map();
  for (const file of files) {
    const key = `${file.id} ${file.status}`;
    const tile = earlier.get(key) ?? newTile(file);
    find("a", HTMLAnchorElement, tile).href = file.url;
    tiles.set(key, tile);
  }
  for (const [key, tile] of earlier) if (!tiles.has(key)) tile.remove();
  [...tiles.values()].forEach((tile, index) => {
    if (list.children[index] !== tile) list.insertBefore(tile, list.children[index] ?? null);
  });
  find("#no-files", HTMLElement).hidden = files.length > 0;
}

/** @param {StoredFile} file */
function newTile(file) {
  const tile = listItem("#file-tile");
  setText(".name", file.filename, tile);
  setText(".facts", formatBytes(file.size), tile);
  setText(".kind", file.status && file.status !== "done" ? file.status : file.mime_type, tile);
  find(".name", HTMLElement, tile).title = file.filename;
  find("a", HTMLAnchorElement, tile).ariaLabel = `Open ${file.filename}`;
  const tags = file.tags.map((tag) => Object.assign(document.createElement("li"), { textContent: tag }));
  find(".tags", HTMLElement, tile).append(...tags);

  if (file.mime_type.startsWith("image/") && !isUnfinished(file) && file.status !== "failed") {
    const picture = find("img", HTMLImageElement, tile);
    picture.addEventListener("error", () => picture.remove());
    picture.src = file.url;
    picture.hidden = false;
  }

  const button = find("button", HTMLButtonElement, tile);
  button.ariaLabel = `Delete ${file.filename}`;
  button.addEventListener("click", () => runUserAction(() => deleteFile(file, tile)));
  return tile;
}

/**
 * @param {StoredFile} file
 * @param {HTMLLIElement} tile
 */
async function deleteFile(file, tile) {
  const neighbour = tile.nextElementSibling ?? tile.previousElementSibling;
  (neighbour?.querySelector("a") ?? find("#gallery-title", HTMLElement)).focus({ preventScroll: true });
  await asUser("DELETE", `/project/files/${file.id}`);
  dispatchEvent(new CustomEvent("filedeleted", { detail: file.id }));
  await Promise.all([refreshGallery(), refreshStorage()]);
}
