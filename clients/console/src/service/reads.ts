// What the screens read from the service, and when they read it again.

import { focusManager, QueryClient, useQuery, type UseQueryResult } from "@tanstack/preact-query";
import type { Imgpress, StoredFile } from "imgpress";

import { client } from "./session.js";

/** The bounds keep a wrong clock from making renewals endless or late. */
const SOONEST_RENEWAL_MILLISECONDS = 2000;
const LATEST_RENEWAL_MILLISECONDS = 20 * 60_000;

// The package has retried already. A read is tried even offline, so that it fails and does not wait in silence.
export const queries = new QueryClient({ defaultOptions: { queries: { retry: false, networkMode: "always" } } });

// By default only a change of tabs counts, and not a change of windows that stand side by side.
focusManager.setEventListener((announce) => {
  for (const type of ["visibilitychange", "focus"]) addEventListener(type, () => announce());
  return undefined;
});

/** How many milliseconds after `readAt` a value must be read again. */
export type Lifetime<T> = (value: T, readAt: number) => number | false;

export type Read<T> = UseQueryResult<T>;

export function useRead<T>(
  key: unknown[],
  read: (client: Imgpress) => Promise<T>,
  { enabled, lifetime }: { enabled?: boolean; lifetime?: Lifetime<T> } = {},
): Read<T> {
  return useQuery({
    queryKey: key,
    queryFn: ({ signal }) => read(client(signal)),
    enabled,
    refetchInterval: ({ state }) => state.data !== undefined && lifetime?.(state.data, state.dataUpdatedAt),
  });
}

/** Until the first of the files' URLs is halfway to its expiry. */
export function untilRenewal(files: (StoredFile | null)[], readAt: number): number | false {
  const expiries = files.flatMap((file) => (file?.url_expires_at ? [Date.parse(file.url_expires_at)] : []));
  if (expiries.length === 0) return false;
  const half = (Math.min(...expiries) - readAt) / 2;
  return Math.min(Math.max(half, SOONEST_RENEWAL_MILLISECONDS), LATEST_RENEWAL_MILLISECONDS);
}

export async function all<T>(list: AsyncIterable<T>): Promise<T[]> {
  const items = [];
  for await (const item of list) items.push(item);
  return items;
}
