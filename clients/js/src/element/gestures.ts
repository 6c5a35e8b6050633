// Takes files that are dropped or pasted, and lets tiles be dragged into another order.

import type { Tile } from "./tile.js";

export interface Target {
  host: HTMLElement;
  dropZone: HTMLElement;
  tiles(): readonly Tile[];
  add(files: File[]): void;
  move(tile: Tile, index: number): void;
}

/** It listens until `signal` is aborted. */
export function listenForGestures({ host, dropZone, tiles, add, move }: Target, signal: AbortSignal): void {
  const tileOf = (event: Event): Tile | undefined =>
    tiles().find(({ element }) => event.composedPath().includes(element));
  // A browser offers any picture that is dragged within the page as a file, though nobody meant to upload it.
  let drag: { start: DragEvent; tile?: Tile } | undefined;
  const bringsFiles = ({ dataTransfer }: DragEvent): boolean =>
    (!drag || drag.start.defaultPrevented) && Boolean(dataTransfer?.types.includes("Files"));

  const onDragStart = (start: DragEvent): void => {
    drag = { start, tile: tileOf(start) };
    // The source hears of the end even if it has left the page by then.
    start.composedPath()[0]!.addEventListener("dragend", () => (drag = undefined), { once: true });
    if (drag.tile) start.dataTransfer?.setData("application/x-imgpress-photo", "");
  };
  const onDragOver = (event: DragEvent): void => {
    const hasFiles = bringsFiles(event);
    dropZone.part.toggle("over", hasFiles);
    if (hasFiles || drag?.tile) event.preventDefault();
  };
  const onDrop = (event: DragEvent): void => {
    event.preventDefault();
    dropZone.part.remove("over");
    const over = tileOf(event);
    if (bringsFiles(event)) add([...event.dataTransfer!.files]);
    else if (drag?.tile && over) move(drag.tile, tiles().indexOf(over));
  };
  const onPaste = (event: ClipboardEvent): void => {
    const files = [...(event.clipboardData?.files ?? [])];
    if (files.length === 0 || event.defaultPrevented || !isPasteFor(host, event)) return;
    event.preventDefault();
    add(files);
  };

  addEventListener("dragstart", onDragStart, { signal, capture: true });
  host.addEventListener("dragenter", onDragOver, { signal });
  host.addEventListener("dragover", onDragOver, { signal });
  host.addEventListener("dragleave", () => dropZone.part.remove("over"), { signal });
  host.addEventListener("drop", onDrop, { signal });
  document.addEventListener("paste", onPaste, { signal });
}

/** A paste belongs to the field that has the focus, or else to the page's only photo field. */
function isPasteFor(host: HTMLElement, event: Event): boolean {
  if (host.matches(":focus-within")) return true;
  const target = event.composedPath()[0] as HTMLElement;
  if (target.matches?.(":read-write")) return false;
  const shown = [...document.querySelectorAll(host.localName)].filter((field) => field.getClientRects().length > 0);
  return shown.length === 1 && shown[0] === host;
}
