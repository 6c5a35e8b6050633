// A list that is read page by page, in either direction, and holds only the pages around the reader.

import { type InfiniteData, useInfiniteQuery } from "@tanstack/preact-query";
import type { Imgpress, Page } from "imgpress";
import { useMemo } from "preact/hooks";
import { useLocation } from "preact-iso/router";

import type { Place } from "./lookups.js";
import type { Lifetime } from "./reads.js";
import { client } from "./session.js";

/** It fills whole rows of a grid of up to six columns, so dropping a page moves no tile sideways. */
const PAGE_SIZE = 60;
const PAGES_HELD = 4;
/** Each looks through 5,000 files at most, so filters that few files match can take any number. */
const REQUESTS_PER_PAGE = 4;

/** By visit, so that what a longer search has found is still there after a look at one of its files. */
const raisedLimits = new Map<number, number>();

type PageReader<T> = (client: Imgpress, place: Place) => Promise<Page<T>>;
/** The cursors that have led to a page. The API's cursors only go forward, so this is the way back. */
type Trail = string[];

export interface Feed<T> {
  /** It differs for each entry of the browser's history. */
  visit: number;
  /** Undefined until the first page has come. */
  items?: T[];
  /** How many pages lie before those that are held. */
  pagesBefore: number;
  isFetching: boolean;
  error: Error | null;
  retry(): unknown;
  loadEarlier?(): unknown;
  loadLater?(): unknown;
  /** It is there if the search has paused before it could fill a page. */
  searchFurther?(): unknown;
}

/** What it lists must follow from the URL. */
export function useFeed<T extends { id: string }>(read: PageReader<T>, lifetime?: Lifetime<T[]>): Feed<T> {
  const { url } = useLocation();
  // Going back finds the list where it was left, and a link to it starts at the top.
  const visit = useMemo(visitId, [url]);
  const requests = (): number => raisedLimits.get(visit) ?? REQUESTS_PER_PAGE;
  const query = useInfiniteQuery({
    queryKey: ["feed", url, visit],
    queryFn: ({ pageParam, signal }) => fullPage(read, pageParam.at(-1), requests(), signal),
    initialPageParam: [] as Trail,
    getNextPageParam: (page, _, trail) =>
      page.next_cursor === null || isShort(page) ? null : [...trail, page.next_cursor],
    getPreviousPageParam: (_, __, trail) => (trail.length > 0 ? trail.slice(0, -1) : null),
    maxPages: PAGES_HELD,
    refetchInterval: ({ state }) => state.data && lifetime?.(itemsOf(state.data), state.dataUpdatedAt),
  });
  const loadEarlier = async (): Promise<void> => {
    const { data } = await query.fetchPreviousPage();
    // Items have come or gone since that page was first read, so it no longer ends where the next begins.
    if (data && data.pages[0].next_cursor !== (data.pageParams[1] as Trail | undefined)?.at(-1)) await query.refetch();
  };
  const last = query.data?.pages.at(-1);
  const searchFurther = (): unknown => {
    raisedLimits.set(visit, requests() * 5);
    return query.refetch();
  };
  return {
    visit,
    searchFurther: last && isShort(last) ? searchFurther : undefined,
    items: useMemo(() => query.data && itemsOf(query.data), [query.data]),
    pagesBefore: (query.data?.pageParams[0] as Trail | undefined)?.length ?? 0,
    isFetching: query.isFetching,
    error: query.error,
    retry: query.refetch,
    loadEarlier: query.hasPreviousPage ? loadEarlier : undefined,
    loadLater: query.hasNextPage ? query.fetchNextPage : undefined,
  };
}

async function fullPage<T>(
  read: PageReader<T>,
  cursor: string | undefined,
  requests: number,
  signal: AbortSignal,
): Promise<Page<T>> {
  for (const items: T[] = []; ;) {
    const { items: more, next_cursor } = await read(client(signal), { cursor, limit: PAGE_SIZE - items.length });
    items.push(...more);
    if (!isShort({ items, next_cursor }) || --requests === 0) return { items, next_cursor };
    cursor = next_cursor ?? undefined;
  }
}

function isShort<T>({ items, next_cursor }: Page<T>): boolean {
  return items.length < PAGE_SIZE && next_cursor !== null;
}

/** An item that has moved can be on two pages. */
function itemsOf<T extends { id: string }>({ pages }: InfiniteData<Page<T>>): T[] {
  return [...new Map(pages.flatMap((page) => page.items).map((item) => [item.id, item])).values()];
}

function visitId(): number {
  if (history.state === null) history.replaceState(Math.random(), "");
  return history.state;
}
