// Shows a feed, and moves it on as it is scrolled.

import type { TargetedMouseEvent, VNode } from "preact";
import { useEffect, useLayoutEffect, useRef } from "preact/hooks";

import type { Feed } from "../service/feed.js";
import { Failure } from "./screen.js";

/** The link that was last followed from a list. Going back gives it the keyboard's focus again. */
let followed: { visit: number; href?: string } | undefined;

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

  useLayoutEffect(() => {
    const links = followed?.visit === feed.visit ? [...(list.current?.querySelectorAll("a") ?? [])] : [];
    links.find(({ href }) => href === followed?.href)?.focus({ preventScroll: true });
  }, []);
  const remember = ({ target }: TargetedMouseEvent<HTMLElement>): void => {
    followed = { visit: feed.visit, href: (target as HTMLElement).closest("a")?.href };
  };

  const isIdle = !feed.isFetching && !feed.error;
  return (
    <div class="feed">
      {feed.loadEarlier && <Edge onNear={isIdle ? feed.loadEarlier : undefined} />}
      <ul ref={list} class={className} onClick={remember}>
        {feed.items?.map(children)}
      </ul>
      {feed.items?.length === 0 && !feed.loadEarlier && !feed.searchFurther && <p class="quiet">{empty}</p>}
      {feed.searchFurther && (
        <p class="row quiet">
          Older files have not been searched yet.
          <button onClick={() => isIdle && feed.searchFurther?.()}>{isIdle ? "Search further" : "Searching…"}</button>
        </p>
      )}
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
