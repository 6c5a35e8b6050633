// The grid of live, trashed or blocked files, or of those that a search has found in any state.

import type { StoredFile } from "imgpress";
import type { VNode } from "preact";
import { useEffect } from "preact/hooks";
import { useLocation } from "preact-iso/router";

import { useFeed } from "../../service/feed.js";
import type { FileState } from "../../service/file-actions.js";
import { searchFiles, withoutSignature } from "../../service/lookups.js";
import { untilRenewal } from "../../service/reads.js";
import { linkTo, pictureLink, useGo } from "../../ui/links.js";
import { Screen } from "../../ui/screen.js";
import { Search } from "../../ui/search.js";
import { Filters, listFiltered } from "./filters.js";
import { Grid } from "./grid.js";

const TITLES = { live: "Pictures", trashed: "Trash", blocked: "Blocked" };

export function Pictures({ state }: { state: FileState }): VNode {
  const { url, query, route } = useLocation();
  const go = useGo();
  const text = query.find?.trim();
  const feed = useFeed<StoredFile>(
    (client, place) => (text ? searchFiles(client, text, place) : listFiltered(client, state, query, place)),
    untilRenewal,
  );
  const onlyMatch = text && feed.items?.length === 1 ? feed.items[0].id : undefined;
  useEffect(() => void (onlyMatch && route(pictureLink(onlyMatch), true)), [onlyMatch]);

  const search = (text: string): void => go(linkTo("/console/pictures", { find: withoutSignature(text.trim()) }));
  const empty = text ? "No file has that URL, id or external id." : "There are no such files.";
  return (
    <Screen title={TITLES[state]} aside={<Search label="URL, id or external id" text={text} onSearch={search} />}>
      {!text && <Filters />}
      <Grid key={url} feed={feed} empty={empty} />
    </Screen>
  );
}
