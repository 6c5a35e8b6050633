// Shows how the last change went, in a box that stays in view until the next change.

import type { VNode } from "preact";

import { outcome, progress } from "../service/changes.js";
import { ChangeButton } from "./change-button.js";

export function Notices(): VNode {
  const shown = outcome.value;
  const dismiss = (): void => {
    outcome.value = undefined;
    const places = [...document.querySelectorAll<HTMLElement>("h1, .feed a")];
    (places.find((place) => place.getBoundingClientRect().top >= 0) ?? places[0]).focus({ preventScroll: true });
  };
  return (
    <div class="notices" role="status">
      {progress.value !== undefined ? (
        <div class="notice">
          Working… <progress value={progress.value} aria-hidden="true" />
        </div>
      ) : (
        shown && (
          <div id="outcome" class={shown.isFailure ? "notice error" : "notice"} tabIndex={-1}>
            <p>{shown.message}</p>
            {shown.undo && <ChangeButton change={shown.undo}>Undo</ChangeButton>}
            <button onClick={dismiss}>Dismiss</button>
          </div>
        )
      )}
    </div>
  );
}
