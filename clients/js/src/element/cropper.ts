// The dialog in which a photo is cropped and rotated.

import type { Point, Rectangle } from "../index.js";
import { create } from "./dom.js";
import type { Say } from "./messages.js";
import type { Edit } from "./photo.js";
import { moved, resized, type Size, turned, widest } from "./selection.js";

const PREVIEW_SIDE = 1400;
const SLIDERS = [
  { side: "x", label: "left", along: "width" },
  { side: "y", label: "top", along: "height" },
  { side: "width", label: "width", along: "width" },
  { side: "height", label: "height", along: "height" },
] as const;
const CORNERS = [0, 1].flatMap((y) => [0, 1].map((x): Point => ({ x, y })));

export interface CropRequest {
  /** The upright picture, already loaded. */
  image: HTMLImageElement;
  name: string;
  earlier: Edit;
  aspectRatio?: number;
  say: Say;
}

/** Resolves with nothing if the user cancels. */
export async function askForCrop(within: ParentNode, request: CropRequest): Promise<Edit | undefined> {
  const { name, say } = request;
  const editor = new Editor(request);
  const button = (key: "rotate" | "cancel" | "save", onclick: () => void): HTMLElement =>
    Object.assign(create("button", { type: "button", part: `button ${key}` }, say(key)), { onclick });
  const dialog: HTMLDialogElement = create(
    "dialog",
    { part: "dialog", "aria-labelledby": "crop-title" },
    create("h2", { id: "crop-title" }, say("crop", { name })),
    create("p", {}, say("cropHint")),
    editor.stage,
    editor.sliders,
    create(
      "div",
      { class: "buttons" },
      button("rotate", () => editor.rotate()),
      button("cancel", () => dialog.close()),
      button("save", () => dialog.close("save")),
    ),
  );
  within.append(dialog);
  dialog.showModal();
  await new Promise((resolve) => dialog.addEventListener("close", resolve));
  dialog.remove();
  return dialog.returnValue === "save" ? editor.edit : undefined;
}

class Editor {
  readonly #canvas = create("canvas", { "aria-hidden": "true" });
  readonly #shade = create("div", { class: "shade" }, create("div"));
  readonly #box = create("div", { part: "frame" });
  readonly #inputs = SLIDERS.map(() => create("input", { type: "range" }));
  readonly stage = create("div", { class: "stage" }, this.#canvas, this.#shade, this.#box);
  /** They serve a keyboard, a screen reader, and whoever cannot drag. */
  readonly sliders = create("div", { class: "sliders" });
  readonly #request: CropRequest;
  #turns: number;
  #frame: Rectangle;

  constructor(request: CropRequest) {
    const { earlier, aspectRatio, say } = (this.#request = request);
    this.#turns = Number(earlier.rotate ?? 0) / 90;
    const crop = earlier.crop as Rectangle | undefined;
    this.#frame = crop ? turned(crop, this.#sizeAfter(0), this.#turns) : widest(this.#size, aspectRatio);

    this.#onDrag(this.#box, (start, by) => moved(start, { x: start.x + by.x, y: start.y + by.y }, this.#size));
    for (const corner of CORNERS) {
      const handle = this.#box.appendChild(create("span", { part: "handle" }));
      Object.assign(handle.style, { left: `${corner.x * 100}%`, top: `${corner.y * 100}%` });
      this.#onDrag(handle, (start, by) => {
        const to = { x: start.x + corner.x * start.width + by.x, y: start.y + corner.y * start.height + by.y };
        return resized(start, corner, to, this.#size, aspectRatio);
      });
    }
    SLIDERS.forEach(({ side, label, along }, index) => {
      const input = this.#inputs[index]!;
      input.oninput = () => this.#set(side, (input.valueAsNumber / 100) * this.#size[along]);
      this.sliders.append(create("label", {}, say(label), input));
    });
    this.#draw();
  }

  /** The service crops first and then rotates, so the frame is turned back. */
  get edit(): Edit {
    const { x, y, width, height } = turned(this.#frame, this.#size, (4 - this.#turns) % 4);
    const [left, top, across, down] = [x, y, width, height].map(Math.round) as [number, number, number, number];
    const crop = { x: left, y: top, width: Math.max(1, across), height: Math.max(1, down) };
    return { crop, rotate: (this.#turns * 90 || undefined) as Edit["rotate"] };
  }

  rotate(): void {
    const { aspectRatio } = this.#request;
    const frame = turned(this.#frame, this.#size, 1);
    this.#turns = (this.#turns + 1) % 4;
    this.#frame = aspectRatio && aspectRatio !== 1 ? widest(this.#size, aspectRatio) : frame;
    this.#draw();
  }

  get #size(): Size {
    return this.#sizeAfter(this.#turns);
  }

  #sizeAfter(turns: number): Size {
    const { naturalWidth: width, naturalHeight: height } = this.#request.image;
    return turns % 2 ? { width: height, height: width } : { width, height };
  }

  #set(side: keyof Rectangle, value: number): void {
    const { aspectRatio } = this.#request;
    const wanted = { ...this.#frame, [side]: value };
    if (aspectRatio && side === "width") wanted.height = value / aspectRatio;
    if (aspectRatio && side === "height") wanted.width = value * aspectRatio;
    // It is sized from the picture's corner, so that it can grow wherever it lies.
    const [origin, far] = [
      { ...wanted, x: 0, y: 0 },
      { x: wanted.width, y: wanted.height },
    ];
    this.#select(moved(resized(origin, { x: 1, y: 1 }, far, this.#size, aspectRatio), wanted, this.#size));
  }

  #onDrag(target: HTMLElement, frameAfter: (start: Rectangle, by: Point) => Rectangle): void {
    target.onpointerdown = (down) => {
      down.stopPropagation();
      const [start, scale] = [this.#frame, this.#size.width / this.#canvas.getBoundingClientRect().width];
      target.setPointerCapture(down.pointerId);
      target.onpointermove = ({ pointerId, clientX, clientY }) => {
        const by = { x: (clientX - down.clientX) * scale, y: (clientY - down.clientY) * scale };
        if (pointerId === down.pointerId) this.#select(frameAfter(start, by));
      };
    };
    target.onlostpointercapture = () => (target.onpointermove = null);
  }

  #draw(): void {
    const [{ image }, { width, height }] = [this.#request, this.#size];
    const scale = PREVIEW_SIDE / Math.max(width, height);
    Object.assign(this.#canvas, { width: Math.ceil(width * scale), height: Math.ceil(height * scale) });
    this.stage.style.setProperty("--ratio", String(width / height));
    const context = this.#canvas.getContext("2d")!;
    context.imageSmoothingQuality = "high";
    context.setTransform(scale, 0, 0, scale, this.#canvas.width / 2, this.#canvas.height / 2);
    context.rotate((this.#turns * Math.PI) / 2);
    context.drawImage(image, -image.naturalWidth / 2, -image.naturalHeight / 2);
    this.#select(this.#frame);
  }

  #select(frame: Rectangle): void {
    this.#frame = frame;
    SLIDERS.forEach(({ side, label, along }, index) => {
      const percent = (100 * frame[side]) / this.#size[along];
      this.stage.style.setProperty(`--${label}`, `${percent}%`);
      Object.assign(this.#inputs[index]!, { value: percent, ariaValueText: `${Math.round(percent)}%` });
    });
  }
}
