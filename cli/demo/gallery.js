// The user's stored files, newest first, and what the user can do with each.

import { find } from "./dom.js";
import { hasCode, runUserAction, showNotice } from "./notice.js";
import { client } from "./session.js";
import { showSizes } from "./sizes.js";
import { refreshStorage } from "./storage.js";
import { fillTile, newTile } from "./tile.js";

/** @import { StoredFile } from "./imgpress.min.js" */

const PAGE_SIZE = 20;
/** The longest gap between the clicks of a double-click, in most systems' settings. */
const DOUBLE_CLICK_MILLISECONDS = 500;

const list = find("#files", HTMLUListElement);
const more = find("#more", HTMLButtonElement);
/** @type {Map<string, HTMLLIElement>} */
let tiles = new Map();
let filesWanted = PAGE_SIZE;
let latestRefresh = 0;
let latestDrawing = Promise.resolve();
/** The gallery stays as it is until then, so that a second click cannot land on another tile or button. */
let doubleClickEnded = Promise.resolve();

/** @type {Record<string, (id: string, tile: HTMLElement) => Promise<unknown>>} */
const actions = {
  sizes: async (id) => showSizes(await client().files.get(id)),
  publish: (id) => client().files.update(id, { visibility: "public" }),
  hide: (id) => client().files.update(id, { visibility: "private" }).then(explainCache),
  delete: deleteFile,
};

more.addEventListener("click", () => {
  filesWanted += PAGE_SIZE;
  runUserAction(refreshGallery);
});

list.addEventListener("click", ({ target }) => {
  if (!(target instanceof HTMLButtonElement)) return;
  const tile = target.closest("li");
  if (tile && !tile.ariaBusy) runUserAction(() => runAction(target, tile));
});

/**
 * @param {HTMLButtonElement} button
 * @param {HTMLElement} tile
 */
async function runAction(button, tile) {
  tile.ariaBusy = "true";
  doubleClickEnded = new Promise((resolve) => setTimeout(resolve, DOUBLE_CLICK_MILLISECONDS));
  try {
    await actions[button.dataset.action ?? ""](tile.dataset.id ?? "", tile).catch((error) => {
      // The file was deleted elsewhere, and the refresh removes its tile.
      if (!hasCode(error, "not_found")) throw error;
      announceDeletion(tile.dataset.id);
    });
    const hadFocus = button === document.activeElement;
    await Promise.all([refreshGallery(), refreshStorage()]);
    // Publish and Hide take each other's place.
    if (hadFocus && button.hidden) find("a", HTMLElement, tile).focus({ preventScroll: true });
  } finally {
    tile.ariaBusy = null;
  }
}

/** It resolves only once the gallery has been redrawn, even if a newer refresh is the one that does that. */
export function refreshGallery() {
  return (latestDrawing = drawGallery(++latestRefresh));
}

/**
 * @param {number} refresh
 * @returns {Promise<void>}
 */
async function drawGallery(refresh) {
  /** @type {StoredFile[]} */
  const files = [];
  // One more than is shown tells whether to offer more.
  for await (const file of client().files.list({ limit: filesWanted + 1 })) {
    if (files.push(file) > filesWanted) break;
  }
  for (let awaited; awaited !== doubleClickEnded;) await (awaited = doubleClickEnded);
  // A newer refresh started while this one was waiting, so this list may be out of date.
  if (refresh !== latestRefresh) return latestDrawing;

  showFiles(files.slice(0, filesWanted));
  more.hidden = files.length <= filesWanted;
}

/** @param {StoredFile[]} files */
function showFiles(files) {
  const earlier = tiles;
  tiles = new Map();
  for (const file of files) {
    const tile = earlier.get(file.id) ?? newTile(file);
    fillTile(tile, file);
    tiles.set(file.id, tile);
  }
  for (const [id, tile] of earlier) if (!tiles.has(id)) tile.remove();
  [...tiles.values()].forEach((tile, index) => {
    if (list.children[index] !== tile) list.insertBefore(tile, list.children[index] ?? null);
  });
  find("#no-files", HTMLElement).hidden = files.length > 0;
}

function explainCache() {
  showNotice(
    "Its public URL has ended. A browser that has already opened it, as this one may have, can still show its own " +
      "cached copy. Try the URL in a private window.",
  );
}

/**
 * @param {string} id
 * @param {HTMLElement} tile
 */
async function deleteFile(id, tile) {
  const neighbour = tile.nextElementSibling ?? tile.previousElementSibling;
  (neighbour?.querySelector("a") ?? find("#gallery-title", HTMLElement)).focus({ preventScroll: true });
  await client().files.delete(id);
  if (tile.querySelector("[data-visibility=public]")) explainCache();
  announceDeletion(id);
}

/** @param {string | undefined} id */
function announceDeletion(id) {
  dispatchEvent(new CustomEvent("filedeleted", { detail: id }));
}
