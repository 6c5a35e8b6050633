// A list that loads as it is scrolled, in either direction, and holds only the pages around the reader.

import { type InfiniteData, useInfiniteQuery } from "@tanstack/preact-query";
import type { Imgpress, Page } from "imgpress";
import type { VNode } from "preact";
import { useEffect, useLayoutEffect, useMemo, useRef } from "preact/hooks";
import { useLocation } from "preact-iso/router";

import type { Place } from "../service/lookups.js";
import type { Lifetime } from "../service/reads.js";
import { client } from "../service/session.js";
import { Failure } from "./screen.js";

/** It fills whole rows of a grid of up to six columns, so dropping a page moves no tile sideways. */
const PAGE_SIZE = 60;
const PAGES_HELD = 4;

type PageReader<T> = (client: Imgpress, place: Place) => Promise<Page<T>>;
/** The cursors that have led to a page. The API's cursors only go forward, so this is the way back. */
type Trail = string[];

export interface Feed<T> {
  /** Undefined until the first page has come. */
  items?: T[];
  /** How many pages lie before those that are held. */
  pagesBefore: number;
  isFetching: boolean;
  error: Error | null;
  retry(): unknown;
  loadEarlier?(): unknown;
  loadLater?(): unknown;
}

/** What it lists must follow from the URL. */
export function useFeed<T extends { id: string }>(read: PageReader<T>, lifetime?: Lifetime<T[]>): Feed<T> {
  const { url } = useLocation();
  // Going back finds the list where it was left, and a link to it starts at the top.
  const visit = useMemo(visitId, [url]);
  const query = useInfiniteQuery({
    queryKey: ["feed", url, visit],
    queryFn: ({ pageParam, signal }) => fullPage(read, pageParam.at(-1), signal),
    initialPageParam: [] as Trail,
    getNextPageParam: ({ next_cursor }, _, trail) => (next_cursor === null ? null : [...trail, next_cursor]),
    getPreviousPageParam: (_, __, trail) => (trail.length > 0 ? trail.slice(0, -1) : null),
    maxPages: PAGES_HELD,
    refetchInterval: ({ state }) => state.data && lifetime?.(itemsOf(state.data), state.dataUpdatedAt),
  });
  const loadEarlier = async (): Promise<void> => {
    const { data } = await query.fetchPreviousPage();
    // Items have come or gone since that page was first read, so it no longer ends where the next begins.
    if (data && data.pages[0].next_cursor !== (data.pageParams[1] as Trail | undefined)?.at(-1)) await query.refetch();
  };
  return {
    items: useMemo(() => query.data && itemsOf(query.data), [query.data]),
    pagesBefore: (query.data?.pageParams[0] as Trail | undefined)?.length ?? 0,
    isFetching: query.isFetching,
    error: query.error,
    retry: query.refetch,
    loadEarlier: query.hasPreviousPage ? loadEarlier : undefined,
    loadLater: query.hasNextPage ? query.fetchNextPage : undefined,
  };
}

interface ListProps<T> {
  feed: Feed<T>;
  class: string;
  empty: string;
  /** It returns an `<li>` with a key. */
  children: (item: T) => VNode;
}

export function FeedList<T>({ feed, class: className, empty, children }: ListProps<T>): VNode {
  const list = useRef<HTMLUListElement>(null);
  // When a page comes or goes above, what the reader sees stays in its place. Not every browser does that by itself.
  const anchor = [...(list.current?.children ?? [])].find((item) => item.getBoundingClientRect().bottom > 0);
  const top = anchor?.getBoundingClientRect().top ?? 0;
  useLayoutEffect(() => {
    if (anchor?.isConnected) scrollBy(0, anchor.getBoundingClientRect().top - top);
  }, [feed.pagesBefore]);

  const isIdle = !feed.isFetching && !feed.error;
  return (
    <div class="feed">
      {feed.loadEarlier && <Edge onNear={isIdle ? feed.loadEarlier : undefined} />}
      <ul ref={list} class={className}>
        {feed.items?.map(children)}
      </ul>
      {feed.items?.length === 0 && !feed.loadEarlier && <p class="quiet">{empty}</p>}
      {feed.error ? (
        <Failure error={feed.error} retry={feed.retry} />
      ) : (
        (feed.loadLater || !feed.items) && <Edge onNear={isIdle ? feed.loadLater : undefined} />
      )}
    </div>
  );
}

function Edge({ onNear }: { onNear?: () => unknown }): VNode {
  const edge = useRef<HTMLParagraphElement>(null);
  useEffect(() => {
    if (!onNear || !edge.current) return;
    const observer = new IntersectionObserver((seen) => seen.at(-1)?.isIntersecting && onNear(), {
      rootMargin: "600px",
    });
    observer.observe(edge.current);
    return () => observer.disconnect();
  }, [onNear]);
  return (
    <p ref={edge} class="quiet loading">
      Loading…
    </p>
  );
}

/** The API cuts a page short when a filter matches few items. */
async function fullPage<T>(read: PageReader<T>, cursor: string | undefined, signal: AbortSignal): Promise<Page<T>> {
  for (const items: T[] = []; ;) {
    const page = await read(client(signal), { cursor, limit: PAGE_SIZE - items.length });
    items.push(...page.items);
    if (page.next_cursor === null || items.length >= PAGE_SIZE) return { ...page, items };
    cursor = page.next_cursor;
  }
}

/** An item that has moved can be on two pages. */
function itemsOf<T extends { id: string }>({ pages }: InfiniteData<Page<T>>): T[] {
  return [...new Map(pages.flatMap((page) => page.items).map((item) => [item.id, item])).values()];
}

function visitId(): number {
  if (history.state === null) history.replaceState(Math.random(), "");
  return history.state;
}
