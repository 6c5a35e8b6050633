// What the screens read from the service, and when they read it again.

import { focusManager, QueryClient, useQuery, type UseQueryResult } from "@tanstack/preact-query";
import type { Imgpress, StoredFile } from "imgpress";

import { client } from "./session.js";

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

/**
 * The milliseconds until the files should be read again, which is half the life of their signed URLs. That life is taken
 * from a URL, since `url_expires_at` would give a wrong answer on a computer whose clock is wrong.
 */
export function untilRenewal(files: StoredFile[]): number | false {
  // A public file's kept source is private.
  const urls = files.flatMap((file) => [file.url, file.variants.source?.url]);
  const seconds = urls.map((url) => /[?&]X-Amz-Expires=(\d+)/.exec(url ?? "")?.[1]).find(Boolean);
  return seconds !== undefined && (Number(seconds) * 1000) / 2;
}

export async function all<T>(list: AsyncIterable<T>): Promise<T[]> {
  const items = [];
  for await (const item of list) items.push(item);
  return items;
}
