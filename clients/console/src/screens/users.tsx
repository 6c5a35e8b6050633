import type { User, UsersQuery } from "imgpress";
import type { VNode } from "preact";
import { useLocation } from "preact-iso/router";

import { useFeed } from "../service/feed.js";
import { searchUsers } from "../service/lookups.js";
import { FeedList } from "../ui/feed-list.js";
import { formatBytes } from "../ui/format.js";
import { linkTo, useGo, userLink } from "../ui/links.js";
import { Screen } from "../ui/screen.js";
import { Search } from "../ui/search.js";

export function Users(): VNode {
  const { path, query } = useLocation();
  const go = useGo();
  const text = query.find?.trim() && query.find;
  const sort: UsersQuery["sort"] = query.sort === "created_at" ? "created_at" : "storage_used";
  const feed = useFeed(async (client, place) =>
    text ? { items: await searchUsers(client, text), next_cursor: null } : client.users.list({ sort, ...place }).page(),
  );
  const search = <Search label="Id or external id" text={text} onSearch={(find) => go(linkTo(path, { find }))} />;
  return (
    <Screen title="Users" aside={search}>
      {!text && (
        <label class="row">
          Order
          <select value={sort} onChange={(event) => go(linkTo(path, { sort: event.currentTarget.value }))}>
            <option value="storage_used">Most stored first</option>
            <option value="created_at">Newest first</option>
          </select>
        </label>
      )}
      <FeedList
        feed={feed}
        class="rows card"
        empty={text ? "No user has that id or external id." : "There are no users."}
      >
        {(user) => (
          <li key={user.id} class="user">
            <a class="name" href={userLink(user.id)}>
              {user.external_id}
            </a>
            <span class="badge name">{user.plan}</span>
            <Usage user={user} />
          </li>
        )}
      </FeedList>
    </Screen>
  );
}

export function Usage({ user: { storage_used: used, storage_limit: limit } }: { user: User }): VNode {
  return (
    <span class="usage">
      {formatBytes(used)} {limit === null ? "with no limit" : `of ${formatBytes(limit)}`}
      <progress value={limit === null ? 0 : used / Math.max(limit, 1)} aria-hidden="true" />
    </span>
  );
}
