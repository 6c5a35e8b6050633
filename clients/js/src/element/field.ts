// The photos of one element, in order, and what the user can do with them.

import type { Imgpress, SubmitOptions } from "../index.js";
import { askForCrop } from "./cropper.js";
import { create, icon, setText } from "./dom.js";
import type { Say } from "./messages.js";
import { type Owner, Photo } from "./photo.js";
import { Report } from "./report.js";
import { type Action, Tile } from "./tile.js";

export interface Settings {
  max: number;
  offersCrop: boolean;
  aspectRatio?: number;
  isDisabled: boolean;
  options: SubmitOptions;
  say: Say;
}

export interface Host {
  root: ShadowRoot;
  client(): Promise<Imgpress>;
  settings(): Settings;
  /** `photo` is given if its status has changed. */
  onChange(photo?: Photo): void;
}

export class Field {
  tiles: Tile[] = [];

  readonly #input = create("input", { type: "file", accept: "image/*,.heic,.heif,.tif,.tiff", hidden: "" });
  readonly #label = create("span", { part: "label" });
  readonly #hint = create("span", { part: "hint" });
  readonly #list = create("ul", { part: "list", role: "list" });
  readonly #report = new Report();
  readonly chooser = create("button", { type: "button", part: "chooser" }, icon("add"), this.#label, this.#hint);
  readonly #host: Host;
  readonly #owner: Owner;

  constructor(host: Host) {
    this.#host = host;
    this.#owner = {
      client: host.client,
      options: () => host.settings().options,
      onChange: (photo, hasNewStatus) => this.#onPhotoChange(photo, hasNewStatus),
      onLeftover: ({ file }) => (this.#report.note = host.settings().say("notDeleted", { name: file!.name })),
    };
    this.chooser.onclick = () => this.#input.click();
    this.#input.onchange = () => {
      this.add([...this.#input.files!]);
      // Otherwise the same file could not be chosen again.
      this.#input.value = "";
    };
    this.#report.retry.onclick = () => this.#forFailed("retry");
    this.#report.remove.onclick = () => this.#forFailed("remove");
    host.root.append(this.#input, this.chooser, this.#list, this.#report.element);
  }

  get photos(): Photo[] {
    return this.tiles.map(({ photo }) => photo);
  }

  get ids(): string[] {
    return this.photos.filter(({ status }) => status === "done").map(({ fileId }) => fileId!);
  }

  /** No file is deleted, and the photos that are not done stay. */
  set ids(ids: string[]) {
    if (ids.join() === this.ids.join()) return;
    const done = this.tiles.filter(({ photo }) => photo.status === "done");
    const given = ids.map(
      (id) => done.find(({ photo }) => photo.fileId === id) ?? this.#newTile(Photo.ofId(this.#owner, id)),
    );
    for (const tile of done) if (!given.includes(tile)) tile.dispose();
    this.tiles = [...given, ...this.tiles.filter((tile) => !done.includes(tile))];
    this.draw();
  }

  add(files: File[]): void {
    const { max, offersCrop, isDisabled, say } = this.#host.settings();
    if (isDisabled || files.length === 0) return;
    // In a field of one photo, a new one takes the place of the old once it is done.
    const room = max === 1 ? 1 : Math.max(0, max - this.#staying.length);
    const names = files.slice(room).map(({ name }) => name);
    this.#report.note = names.length > 0 ? say("tooMany", { max, names: names.join(", ") }) : "";
    const tiles = files.slice(0, room).map((file) => this.#newTile(new Photo(this.#owner, file)));
    if (max === 1) return void this.#replaceWith(tiles[0]!, offersCrop);
    this.tiles.push(...tiles);
    this.draw();
    for (const { photo } of tiles) photo.send();
    this.#host.onChange();
  }

  move(tile: Tile, index: number): void {
    if (!this.tiles[index] || !this.tiles.includes(tile)) return;
    this.tiles.splice(index, 0, ...this.tiles.splice(this.tiles.indexOf(tile), 1));
    const { say } = this.#host.settings();
    this.#report.speak(say("moved", { name: tile.name, position: index + 1, count: this.tiles.length }));
    this.draw();
    this.#host.onChange();
  }

  reset(ids: string[]): void {
    this.#report.note = "";
    this.ids = ids;
    this.#cancelUnfinished();
    this.draw();
  }

  /** `only` is the one tile that can have changed. */
  draw(only?: Tile): void {
    const { max, offersCrop, isDisabled, say } = this.#host.settings();
    const focused = this.#host.root.activeElement as HTMLElement | null;
    const focusedTile = this.tiles.find(({ element }) => element.contains(focused));
    // A field of one has two tiles only while one replaces the other, so it offers no order.
    const shared = { count: max > 1 ? this.tiles.length : 1, offersCrop, isDisabled, say };
    this.tiles.forEach((tile, index) => {
      if (!only || tile === only) tile.update({ ...shared, index });
      const inPlace = this.#list.children[index] ?? null;
      if (inPlace !== tile.element) this.#list.insertBefore(tile.element, inPlace);
    });
    this.#list.hidden = this.tiles.length === 0;
    this.#input.multiple = max > 1;
    this.chooser.disabled = isDisabled;
    setText(this.#label, say(max > 1 ? "choose" : "chooseOne"));
    setText(this.#hint, say("hint"));
    this.#report.update(this.tiles, say, isDisabled);
    if (focused) this.#keepFocus(focused, focusedTile);
  }

  get #staying(): Tile[] {
    return this.tiles.filter(({ photo }) => photo.status !== "removing");
  }

  #cancelUnfinished(): void {
    for (const { photo } of this.#staying) if (photo.status !== "done") photo.remove();
  }

  /** A button loses the focus when it is moved or hidden. */
  #keepFocus(focused: HTMLElement, tile: Tile | undefined): void {
    if (focused.closest("[hidden]")) this.#nearestButton(tile).focus({ preventScroll: true });
    else if (this.#host.root.activeElement !== focused) focused.focus();
  }

  /** Where the focus goes when a button of `tile` has been hidden. */
  #nearestButton(tile: Tile | undefined): HTMLElement {
    if (!tile) return this.chooser;
    const staying = this.#staying;
    // Not its Remove, or a key that is pressed twice would remove the photo that it has just retried.
    if (staying.includes(tile)) return tile.button("later").hidden ? this.chooser : tile.button("later");
    const next = staying.find((other) => this.tiles.indexOf(other) > this.tiles.indexOf(tile)) ?? staying.at(-1);
    return next?.button("remove") ?? this.chooser;
  }

  #newTile(photo: Photo): Tile {
    const tile: Tile = new Tile(photo, (action) => this.#act(tile, action));
    void tile.loaded.then(() => this.draw(tile));
    return tile;
  }

  #act(tile: Tile, action: Action): void {
    this.#report.note = "";
    const index = this.tiles.indexOf(tile);
    if (action === "earlier") this.move(tile, index - 1);
    else if (action === "later") this.move(tile, index + 1);
    else if (action !== "crop") tile.photo[action]();
    else void this.#askForCrop(tile).then((edit) => edit && this.#staying.includes(tile) && tile.photo.send(edit));
  }

  #forFailed(action: "retry" | "remove"): void {
    for (const tile of this.tiles.filter(({ photo }) => photo.status === "failed")) this.#act(tile, action);
  }

  /** The crop comes first, so that nothing is published or replaced before the user has chosen it. */
  async #replaceWith(tile: Tile, offersCrop: boolean): Promise<void> {
    if (offersCrop) await tile.loaded;
    const edit = offersCrop && tile.original ? await this.#askForCrop(tile) : {};
    if (!edit) return tile.dispose();
    this.#cancelUnfinished();
    this.tiles.unshift(tile);
    tile.photo.send(edit);
    this.draw();
    this.#host.onChange();
  }

  #askForCrop({ original, photo }: Tile): ReturnType<typeof askForCrop> {
    const { aspectRatio, say } = this.#host.settings();
    return askForCrop(this.#host.root, {
      image: original!,
      name: photo.file!.name,
      earlier: photo.edit,
      aspectRatio,
      say,
    });
  }

  #onPhotoChange(photo: Photo, hasNewStatus: boolean): void {
    const tile = this.tiles.find((tile) => tile.photo === photo);
    if (!tile) return;
    const { max, say } = this.#host.settings();
    if (max === 1 && hasNewStatus && photo.status === "done") {
      for (const other of this.#staying) if (other !== tile && other.photo.status === "done") other.photo.remove();
    }
    if (photo.status === "removed") {
      this.#report.speak(say("removed", { name: tile.name }));
      this.tiles = this.tiles.filter((other) => other !== tile);
      tile.dispose();
    }
    this.draw(photo.status === "removed" ? undefined : tile);
    if (hasNewStatus) this.#host.onChange(photo);
  }
}
