// Decides whether to try again, and how long to wait first.

import { sleep, throwIfAborted, unlessAborted } from "./abort.js";
import { hasCode, type ImgpressError } from "./error.js";

const FIRST_PAUSE_SECONDS = 0.25;
const LONGEST_PAUSE_SECONDS = 5;

export interface RetryPolicy {
  /** The most that the pauses may add up to. */
  seconds: number;
  /** False if a repeat could do the work twice. The request is then repeated only if it was surely refused. */
  isRepeatable?: boolean;
  signal?: AbortSignal;
  /** Goes on after an abort while an attempt may have had an effect, so that the caller learns what to undo. */
  resolvesDoubt?: boolean;
  onRetry?: (error: ImgpressError) => unknown;
}

/** `attempt` is told whether an earlier attempt may have had its effect, though no answer said so. */
export async function retrying<T>(policy: RetryPolicy, attempt: (isInDoubt: boolean) => Promise<T>): Promise<T> {
  const { seconds, isRepeatable = true, resolvesDoubt } = policy;
  let isInDoubt = false;
  throwIfAborted(policy.signal);
  for (let retries = 0, waited = 0; ; retries++) {
    try {
      return await attempt(isInDoubt);
    } catch (error) {
      if (error === policy.signal?.reason) throw error;
      const wasRefused = hasCode(error, "rate_limited") || neverConnected(error);
      const wasInterrupted = hasCode(error, "network_error") || hasCode(error, "unavailable");
      if (!(wasRefused || (wasInterrupted && isRepeatable))) throw error;
      isInDoubt ||= !wasRefused;

      // Jitter only lengthens a pause, so that a retry never comes sooner than `Retry-After` asked.
      const backoff = Math.min(FIRST_PAUSE_SECONDS * 2 ** retries, LONGEST_PAUSE_SECONDS);
      const pause = Math.max((error as ImgpressError).retryAfter ?? 0, backoff);
      waited += pause;
      if (waited > seconds) throw error;
      const signal = resolvesDoubt && isInDoubt ? undefined : policy.signal;
      const held = unlessAborted(Promise.resolve(policy.onRetry?.(error as ImgpressError)), signal);
      await Promise.all([held, sleep((pause + (Math.random() * backoff) / 2) * 1000, signal)]);
    }
  }
}

/** Only Node says why a request failed. */
function neverConnected(error: unknown): boolean {
  if (!hasCode(error, "network_error")) return false;
  const { cause } = (error.cause ?? {}) as { cause?: { code?: string } };
  return ["ECONNREFUSED", "ENOTFOUND", "EAI_AGAIN"].includes(cause?.code ?? "");
}
