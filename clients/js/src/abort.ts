// Waiting that an `AbortSignal` can end. React Native has no `throwIfAborted`, `reason` or `AbortSignal.any`.

export function throwIfAborted(signal: AbortSignal | undefined): void {
  if (signal?.aborted) throw abortReason(signal);
}

export function abortReason(signal: AbortSignal): unknown {
  return signal.reason ?? Object.assign(new Error("The operation was aborted."), { name: "AbortError" });
}

/** A signal's listeners share one real one, because Node 20 warns of a leak if a batch of uploads adds more than ten. */
const listenersBySignal = new WeakMap<AbortSignal, Set<() => void>>();

function notifyAll(this: AbortSignal): void {
  listenersBySignal.get(this)?.forEach((notify) => notify());
}

/** Returns a function that removes the listener. */
export function onAbort(signal: AbortSignal | undefined, listener: (reason: unknown) => void): () => void {
  if (!signal) return () => {};
  const notify = (): void => listener(abortReason(signal));
  if (signal.aborted) notify();
  const listeners = listenersBySignal.get(signal) ?? new Set();
  listenersBySignal.set(signal, listeners.add(notify));
  if (listeners.size === 1) signal.addEventListener("abort", notifyAll);
  return () => {
    listeners.delete(notify);
    if (listeners.size === 0) signal.removeEventListener("abort", notifyAll);
  };
}

export async function sleep(milliseconds: number, signal: AbortSignal | undefined): Promise<void> {
  let timer: ReturnType<typeof setTimeout> | undefined;
  try {
    await unlessAborted(new Promise((resolve) => (timer = setTimeout(resolve, milliseconds))), signal);
  } finally {
    clearTimeout(timer);
  }
}

/** Settles as `work` does, but rejects if it is still running `graceMilliseconds` after an abort. `work` then runs on. */
export function unlessAborted<T>(work: Promise<T>, signal: AbortSignal | undefined, graceMilliseconds = 0): Promise<T> {
  return new Promise((resolve, reject) => {
    let timer: ReturnType<typeof setTimeout> | undefined;
    const stopListening = onAbort(signal, (reason) => (timer = setTimeout(() => reject(reason), graceMilliseconds)));
    void work.then(resolve, reject).finally(() => {
      stopListening();
      clearTimeout(timer);
    });
  });
}
