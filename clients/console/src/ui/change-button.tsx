import type { ComponentChildren, VNode } from "preact";

import { type Change, isChanging, outcome, perform } from "../service/changes.js";

interface Props {
  change: Change;
  /** Its name for a screen reader, where several have the same text. */
  label?: string;
  kind?: "primary";
  children: ComponentChildren;
}

export function ChangeButton({ change, label, kind, children }: Props): VNode {
  return (
    <button
      type="button"
      class={kind}
      aria-label={label}
      // A button that is really disabled loses the keyboard's focus.
      aria-disabled={isChanging.value}
      onKeyDown={(event) => event.repeat && event.key === "Enter" && event.preventDefault()}
      onClick={(event) => isDeliberate(event) && performKeepingFocus(change)}
    >
      {children}
    </button>
  );
}

/** The second click of a double-click can land on a button that has only just taken another's place. */
export function isDeliberate(click: MouseEvent): boolean {
  return click.detail < 2;
}

/** If the change takes away what had the keyboard's focus, its outcome gets that, and Undo is then one Tab away. */
export async function performKeepingFocus(change: Change): Promise<void> {
  await perform(change);
  requestAnimationFrame(() => {
    if (outcome.value && document.activeElement === document.body) document.getElementById("outcome")?.focus();
  });
}
