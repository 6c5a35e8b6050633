// The words under the photos: how many are added, and what has gone wrong, with each cause given once.

import { create, setText } from "./dom.js";
import { messageFor, type Messages, type Say } from "./messages.js";
import type { Tile } from "./tile.js";

export class Report {
  readonly retry = create("button", { type: "button", part: "button retry-all" });
  readonly remove = create("button", { type: "button", part: "button remove-failed" });
  /** What the last action could not do. The next one clears it. */
  note = "";

  readonly #summary = create("p", { part: "summary", role: "status" });
  readonly #errors = create("div", { part: "errors", role: "alert" });
  readonly #buttons = create("div", { class: "buttons" }, this.retry, this.remove);
  readonly #spoken = create("p", { class: "unseen", role: "status" });
  readonly element = create("div", {}, this.#summary, this.#errors, this.#buttons, this.#spoken);

  /** Tells a screen reader of a change that others can see. */
  speak(text: string): void {
    this.#spoken.textContent = text;
  }

  update(tiles: readonly Tile[], say: Say, isDisabled: boolean): void {
    const having = (status: string): Tile[] => tiles.filter(({ photo }) => photo.status === status);
    const [done, failed, removing] = [having("done"), having("failed"), having("removing")];
    const counts = { done: done.length, failed: failed.length, count: tiles.length - removing.length };
    const summary = [counts.count && say("summary", counts), counts.failed && say("summaryFailed", counts)];
    setText(this.#summary, summary.filter(Boolean).join(" "));

    const causeOf = ({ photo }: Tile): keyof Messages => messageFor(photo.error);
    const groups: [keyof Messages, Tile[]][] = [...new Set(failed.map(causeOf))].map((cause) => [
      cause,
      failed.filter((tile) => causeOf(tile) === cause),
    ]);
    groups.push(["takesRoom", failed.filter(({ photo }) => photo.fileId)]);
    groups.push(["cancelPending", removing.filter(({ photo }) => photo.isDelayed)]);
    const lines = groups
      .filter(([, about]) => about.length > 0)
      .map(([key, about]) => line(say(key), create("small", {}, about.map(({ name }) => name).join(", "))));
    if (this.note) lines.push(line(this.note));
    if (lines.map((line) => line.textContent).join("") !== this.#errors.textContent)
      this.#errors.replaceChildren(...lines);

    this.#buttons.hidden = failed.length === 0;
    Object.assign(this.retry, { disabled: isDisabled, textContent: say("retryAll") });
    Object.assign(this.remove, { disabled: isDisabled, textContent: say("removeFailed") });
  }
}

function line(...children: (Node | string)[]): HTMLElement {
  return create("p", { part: "error" }, ...children);
}
