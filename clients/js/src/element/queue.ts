// Gives uploads their turns. All the elements of a page share it, as they share a quota and the browser's connections.

import { hasCode } from "../error.js";

/** A browser opens six connections to one host, and the page needs some of them. */
const MAX_RUNNING = 4;

const waiting: (() => void)[] = [];
let running = 0;
let limit = MAX_RUNNING;
/** How many uploads have ended, and so may have given back room. */
let ended = 0;

/** Gives up the turn while `wait` runs, and then waits for another. */
export type StepAside = (wait: () => Promise<void>) => Promise<void>;

/**
 * An upload is charged in full until it is compressed. So one that finds no room is run again once another has ended. It
 * fails if no other was running, or if it is larger than the whole quota.
 */
export async function inTurn(upload: (stepAside: StepAside) => Promise<void>, signal: AbortSignal): Promise<void> {
  const stepAside: StepAside = async (wait) => {
    running--;
    startNext();
    await wait();
    // A cancelled upload goes on at once, to clean up.
    await turn(signal, false).catch(() => running++);
  };
  for (let isRepeat = false; ; isRepeat = true) {
    await turn(signal, isRepeat);
    const endedBefore = ended;
    try {
      await upload(stepAside);
      ended++;
      return;
    } catch (error) {
      if (!hasCode(error, "quota_exceeded")) {
        ended++;
        throw error;
      }
      const { size = 0, storage_limit: whole = Infinity } = error.problem ?? {};
      if (size > whole || (running === 1 && ended === endedBefore)) throw error;
      // No more fit at once than are running beside this one.
      limit = Math.max(1, running - 1);
    } finally {
      running--;
      // A repeat takes its place at the front first.
      queueMicrotask(startNext);
    }
  }
}

function turn(signal: AbortSignal, isRepeat: boolean): Promise<void> {
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    const leave = (): void => {
      waiting.splice(waiting.indexOf(start), 1);
      reject(signal.reason);
    };
    const start = (): void => {
      signal.removeEventListener("abort", leave);
      running++;
      resolve();
    };
    signal.addEventListener("abort", leave);
    if (isRepeat) waiting.unshift(start);
    else waiting.push(start);
    startNext();
  });
}

function startNext(): void {
  while (running < limit && waiting.length > 0) waiting.shift()!();
  if (running === 0) limit = MAX_RUNNING;
}
