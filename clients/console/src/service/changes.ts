// Makes one change at a time, and keeps its outcome for the person to read and undo.

import { signal } from "@preact/signals";

import { isOutage, sentenceFor } from "./errors.js";
import { queries } from "./reads.js";

export interface Outcome {
  message: string;
  isFailure?: boolean;
  undo?: Change;
}

/** It gives no outcome if it has been called off, or has shown its own error. */
export type Change = () => Promise<Outcome | undefined>;

export const outcome = signal<Outcome | undefined>();
export const isChanging = signal(false);
/** While files are being changed, the share of them that is done. */
export const progress = signal<number | undefined>();

// Each file takes a request of its own, so leaving would drop the rest.
addEventListener("beforeunload", (event) => progress.value !== undefined && event.preventDefault());

export async function perform(change: Change): Promise<void> {
  if (isChanging.value) return;
  isChanging.value = true;
  const result = await change().catch((error) => ({ message: failureSentence(error), isFailure: true }));
  outcome.value = result ?? outcome.value;
  progress.value = undefined;
  isChanging.value = false;
  if (result) await queries.invalidateQueries();
}

export function failureSentence(error: unknown): string {
  return sentenceFor(error) + (isOutage(error) ? " The change may not have been made." : "");
}

/** An undo that calls `revert` only if `read` still gives `expected`. If a request fails, it is offered again. */
export function undoing<T>(expected: T, read: () => Promise<T>, revert: () => Promise<unknown>): Change {
  const undo: Change = async () => {
    try {
      if (JSON.stringify(await read()) !== JSON.stringify(expected)) {
        return { message: "It has been changed again since, so nothing was undone.", isFailure: true };
      }
      await revert();
      return { message: "Undone." };
    } catch (error) {
      return { message: failureSentence(error), isFailure: true, undo };
    }
  };
  return undo;
}
