// Shows one photo, with its status and its buttons.

import { imageUrl } from "../index.js";
import { create, icon, setText } from "./dom.js";
import { messageFor, type Messages, type Say } from "./messages.js";
import type { Photo } from "./photo.js";

const ACTIONS = ["earlier", "later", "crop", "retry", "remove"] as const;
const PREVIEW_SIDE = 400;
const DOUBLE_CLICK_MILLISECONDS = 500;

export type Action = (typeof ACTIONS)[number];

export interface Place {
  index: number;
  count: number;
  offersCrop: boolean;
  isDisabled: boolean;
  say: Say;
}

export class Tile {
  /** The chosen file, once the browser has shown that it can draw it. Few can draw a HEIC. */
  original?: HTMLImageElement;
  /** It settles when `original` is known. */
  readonly loaded: Promise<void>;
  readonly element: HTMLLIElement;
  name = "";

  readonly #picture = create("div", { part: "preview" });
  readonly #name = create("span", { part: "name" });
  readonly #status = create("span", { part: "status" });
  readonly #progress = create("progress", { part: "progress" });
  readonly #buttons = ACTIONS.map((action) =>
    create("button", { type: "button", part: `action ${action}` }, icon(action)),
  );
  /** The URL of the result that is shown, or is about to be. */
  #resultUrl?: string | null;

  constructor(
    readonly photo: Photo,
    onAction: (action: Action) => void,
  ) {
    ACTIONS.forEach((action, index) => {
      this.#buttons[index]!.onclick = (click) => {
        if (action !== "remove" || !endsDoubleClick(click)) onAction(action);
      };
    });
    // The focus moves on to the next photo, which a key that is held down would remove too.
    this.button("remove").onkeydown = (event) => void (event.repeat && event.key === "Enter" && event.preventDefault());
    const actions = create("div", { part: "actions" }, ...this.#buttons);
    this.element = create("li", {}, this.#picture, this.#progress, this.#name, this.#status, actions);
    this.loaded = photo.file ? this.#showOriginal(photo.file) : Promise.resolve();
  }

  button(action: Action): HTMLButtonElement {
    return this.#buttons[ACTIONS.indexOf(action)]!;
  }

  update({ index, count, offersCrop, isDisabled, say }: Place): void {
    const { status, file, stored, isOnItsWay, progress, error } = this.photo;
    const name = (this.name = file?.name ?? stored?.filename ?? say("photo", { position: index + 1 }));
    const isLeaving = status === "removing" || status === "removed";
    this.element.setAttribute("part", `photo ${status}`);
    this.element.draggable = count > 1 && !isLeaving && !isDisabled;
    this.element.title = status === "failed" ? `${name}: ${say(messageFor(error))}` : name;
    setText(this.#name, name);
    setText(this.#status, say(statusWord(this.photo)));
    Object.assign(this.#progress, { hidden: !isOnItsWay, ariaLabel: name, value: progress });
    if (status === "processing") this.#progress.removeAttribute("value");

    const isOffered: Record<Action, boolean> = {
      earlier: count > 1,
      later: count > 1,
      crop: offersCrop && Boolean(this.original) && status !== "failed",
      retry: status === "failed",
      remove: true,
    };
    for (const action of ACTIONS) {
      const label = say(action, { name });
      // A button that is really disabled would lose the focus when its photo reaches the end.
      const ariaDisabled = String((action === "earlier" && index === 0) || (action === "later" && index === count - 1));
      const state = { hidden: isLeaving || !isOffered[action], disabled: isDisabled, ariaDisabled };
      Object.assign(this.button(action), state, { ariaLabel: label, title: label });
    }
    void this.#showResult();
  }

  /** Frees the chosen file. */
  dispose(): void {
    this.element.remove();
    void this.loaded.then(() => URL.revokeObjectURL(this.original?.src ?? ""));
  }

  async #showOriginal(file: File): Promise<void> {
    const url = URL.createObjectURL(file);
    this.original = await load(url);
    if (this.original) this.#picture.replaceChildren(this.original);
    else URL.revokeObjectURL(url);
  }

  /** It is fetched only if the chosen file does not already show it. */
  async #showResult(): Promise<void> {
    await this.loaded;
    const { job, stored, edit } = this.photo;
    const { url, render_url } = job ?? stored ?? {};
    if (!url || url === this.#resultUrl || (this.original && !edit.crop)) return;
    this.#resultUrl = url;
    // The operator may have turned renders off, or may not allow this size.
    const image =
      (render_url && (await load(imageUrl(render_url, { w: PREVIEW_SIDE, h: PREVIEW_SIDE })))) || (await load(url));
    if (image && url === this.#resultUrl) this.#picture.replaceChildren(image);
  }
}

function statusWord({ status, isDelayed, isOnItsWay }: Photo): keyof Messages {
  if (status === "removing" || status === "removed") return isDelayed ? "stillRemoving" : "removing";
  return isDelayed && isOnItsWay ? "reconnecting" : status;
}

let lastClick = { timeStamp: -Infinity, clientX: 0, clientY: 0 };

/**
 * The second click of a double-click on Remove lands on the next photo, which has moved up. A browser may then count it
 * as a single click, so its time and place are compared instead.
 */
function endsDoubleClick({ detail, timeStamp, clientX, clientY }: MouseEvent): boolean {
  const isNear = Math.hypot(clientX - lastClick.clientX, clientY - lastClick.clientY) < 16;
  if (detail > 0 && isNear && timeStamp - lastClick.timeStamp < DOUBLE_CLICK_MILLISECONDS) return true;
  lastClick = { timeStamp, clientX, clientY };
  return false;
}

function load(src: string): Promise<HTMLImageElement | undefined> {
  return new Promise((resolve) => {
    const image = create("img", { alt: "", draggable: "false", decoding: "async", src });
    image.onload = () => resolve(image);
    image.onerror = () => resolve(undefined);
  });
}
