// The parts that every screen is made of.

import type { ComponentChildren, VNode } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { useLocation } from "preact-iso/router";

import { sentenceFor } from "../service/errors.js";
import type { Read } from "../service/reads.js";

interface Titled {
  title: string;
  /** What stands beside the title. */
  aside?: ComponentChildren;
  children?: ComponentChildren;
}

export function Screen({ title, aside, children }: Titled): VNode {
  const [heading, { path }] = [useRef<HTMLHeadingElement>(null), useLocation()];
  useEffect(() => void (document.title = `${title} · imgpress`), [title]);
  // No page is loaded, so nothing else tells a screen reader, or the Tab key, where the new screen begins.
  useEffect(() => {
    if (!document.activeElement?.closest("main")) heading.current?.focus({ preventScroll: true });
  }, [path]);
  return (
    <>
      <div class="heading">
        <h1 ref={heading} tabIndex={-1}>
          {title}
        </h1>
        {aside}
      </div>
      {children}
    </>
  );
}

export function Card({ title, aside, children }: Titled): VNode {
  return (
    <section class="card" aria-label={title}>
      <div class="heading">
        <h2>{title}</h2>
        {aside}
      </div>
      {children}
    </section>
  );
}

export function Tabs({ label, links }: { label: string; links: { label: string; href: string }[] }): VNode {
  const { path } = useLocation();
  return (
    <nav aria-label={label}>
      {links.map(({ label, href }) => (
        <a key={href} href={href} aria-current={path.startsWith(href) ? "page" : undefined}>
          {label}
        </a>
      ))}
    </nav>
  );
}

/** Shows what has been read, and says so if it could not be read or refreshed. */
export function Loaded<T>({ read, children }: { read: Read<T>; children: (value: T) => ComponentChildren }): VNode {
  return (
    <>
      {read.error && <Failure error={read.error} retry={read.refetch} />}
      {read.data === undefined ? !read.error && <p class="quiet loading">Loading…</p> : children(read.data)}
    </>
  );
}

export function Failure({ error, retry }: { error: unknown; retry: () => unknown }): VNode {
  return (
    <p class="error row" role="alert">
      {sentenceFor(error)}
      <button onClick={() => retry()}>Try again</button>
    </p>
  );
}

/** A fact with no value is left out. */
export function Facts({ of }: { of: Record<string, ComponentChildren> }): VNode {
  const known = Object.entries(of).filter(([, value]) => value || value === 0);
  return (
    <dl>
      {known.map(([name, value]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}
