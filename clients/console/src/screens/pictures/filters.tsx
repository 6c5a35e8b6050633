// The grid's filters, which live in its URL.

import type { Imgpress, Page, StoredFile, UserFilesQuery } from "imgpress";
import type { TargetedSubmitEvent, VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { useLocation } from "preact-iso/router";

import { nullIfMissing } from "../../service/errors.js";
import type { FileState } from "../../service/file-actions.js";
import { type Place, userRefs } from "../../service/lookups.js";
import { linkTo, useGo } from "../../ui/links.js";

const NAMES = ["owner", "folder", "tag", "classifier", "visibility", "from", "to"] as const;

type Given = Partial<Record<(typeof NAMES)[number], string>>;

export async function listFiltered(
  client: Imgpress,
  state: FileState,
  given: Given,
  place: Place,
): Promise<Page<StoredFile>> {
  const { owner, folder, tag, classifier, visibility, from, to } = given;
  const period = { created_after: from && midnight(from, 0), created_before: to && midnight(to, 1) };
  const query = { state, tag, classifier, visibility, ...period, ...place } as UserFilesQuery;
  if (!owner && folder) throw new Error("A folder belongs to one user, so give its owner too.");
  if (!owner) return client.files.find(query).page();
  for (const user of userRefs(owner)) {
    const page = await client
      .with({ user })
      .files.list({ ...query, folder })
      .page()
      .catch(nullIfMissing);
    if (page) return page;
  }
  throw new Error("No user has that id or external id.");
}

/** The start of a day in the reader's time zone. */
function midnight(date: string, daysLater: number): string {
  const time = new Date(`${date}T00:00`);
  if (Number.isNaN(time.setDate(time.getDate() + daysLater))) throw new Error(`${date} is not a date.`);
  return time.toISOString();
}

export function Filters(): VNode {
  const { url, path, query } = useLocation();
  const go = useGo();
  const form = useRef<HTMLFormElement>(null);
  const count = NAMES.filter((name) => query[name]).length;
  const [startsOpen] = useState(() => matchMedia("(width >= 56rem)").matches);
  useLayoutEffect(() => {
    for (const name of NAMES) form.current![name].value = query[name] ?? "";
  }, [url]);
  const submit = (event: TargetedSubmitEvent<HTMLFormElement>): void => {
    event.preventDefault();
    go(linkTo(path, Object.fromEntries(new FormData(event.currentTarget)) as Given));
  };
  const field = (label: string, name: string, type: "text" | "date" = "text", placeholder?: string): VNode => (
    <label>
      {label}
      <input {...{ name, type: type as "text", placeholder }} autocomplete="off" autocapitalize="none" />
    </label>
  );
  return (
    <details class="filters" open={startsOpen}>
      <summary>Filters{count > 0 && ` (${count})`} · newest uploads first</summary>
      <form ref={form} onSubmit={submit}>
        {field("Owner", "owner", "text", "Id or external id")}
        {field("Owner's folder", "folder")}
        {field("Tag", "tag")}
        {field("Classifier", "classifier")}
        <label>
          Visibility
          <select name="visibility">
            <option value="">Any</option>
            <option value="public">Public</option>
            <option value="private">Private</option>
          </select>
        </label>
        {field("Uploaded from", "from", "date")}
        {field("Uploaded until", "to", "date")}
        <div class="row">
          <button>Filter</button>
          <a href={path} onClick={() => form.current?.reset()}>
            Clear
          </a>
        </div>
      </form>
    </details>
  );
}
