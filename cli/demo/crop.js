// A dialog in which the user chooses a part of a picture, by dragging or by typing its numbers.

import { find, setText } from "./dom.js";

/** @import { Rectangle, StoredFile } from "./imgpress.min.js" */

const SIDES = /** @type {const} */ (["x", "y", "width", "height"]);

const dialog = find("#crop", HTMLDialogElement);
const form = find("form", HTMLFormElement, dialog);
const picture = find("img", HTMLImageElement, dialog);
/** @type {{ x: number, y: number } | undefined} */
let dragStart;
let isChoosing = false;

form.addEventListener("input", drawSelection);
picture.addEventListener("pointerdown", (event) => {
  dragStart = pixelAt(event);
  picture.setPointerCapture(event.pointerId);
});
picture.addEventListener("lostpointercapture", () => (dragStart = undefined));
picture.addEventListener("pointermove", (event) => {
  if (!dragStart) return;
  const { x, y } = pixelAt(event);
  const [width, height] = [Math.abs(x - dragStart.x), Math.abs(y - dragStart.y)];
  if (width && height) select({ x: Math.min(x, dragStart.x), y: Math.min(y, dragStart.y), width, height });
});

/**
 * Resolves with nothing if the user cancels.
 * @param {StoredFile} file
 * @returns {Promise<Rectangle | undefined>}
 */
export async function chooseCrop(file) {
  // Another tile can be clicked before the dialog opens, and one Save must not crop both.
  if (isChoosing) return undefined;
  isChoosing = true;
  return showDialog(file).finally(() => (isChoosing = false));
}

/** @param {StoredFile} file */
async function showDialog(file) {
  // A copy is made from the kept source if there is one, so the crop is measured on that.
  picture.src = file.variants.source?.url ?? file.url ?? "";
  await picture.decode().catch(() => Promise.reject(new Error("This browser cannot show the picture to crop.")));
  const { naturalWidth: width, naturalHeight: height } = picture;
  input("x").max = String(width - 1);
  input("y").max = String(height - 1);
  select({ x: width >> 2, y: height >> 2, width: Math.ceil(width / 2), height: Math.ceil(height / 2) });
  setText("h2", `Crop ${file.filename}`, dialog);
  dialog.returnValue = "";
  dialog.showModal();
  await new Promise((resolve) => dialog.addEventListener("close", resolve, { once: true }));
  return dialog.returnValue === "save" ? selection() : undefined;
}

/** @param {keyof Rectangle} side */
function input(side) {
  return find(`[name=${side}]`, HTMLInputElement, form);
}

/** @returns {Rectangle} */
function selection() {
  const [x, y, width, height] = SIDES.map((side) => Number(input(side).value));
  return { x, y, width, height };
}

/** @param {Rectangle} rectangle */
function select(rectangle) {
  for (const side of SIDES) input(side).value = String(rectangle[side]);
  drawSelection();
}

function drawSelection() {
  const { x, y, width, height } = selection();
  const [across, down] = [100 / picture.naturalWidth, 100 / picture.naturalHeight];
  const box = { left: `${x * across}%`, top: `${y * down}%`, width: `${width * across}%`, height: `${height * down}%` };
  Object.assign(find("#selection", HTMLElement).style, box);
}

/** @param {PointerEvent} event */
function pixelAt({ clientX, clientY }) {
  const { left, top, width, height } = picture.getBoundingClientRect();
  const within = (/** @type {number} */ share) => Math.min(1, Math.max(0, share));
  return {
    x: Math.round(within((clientX - left) / width) * picture.naturalWidth),
    y: Math.round(within((clientY - top) / height) * picture.naturalHeight),
  };
}
