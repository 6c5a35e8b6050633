// When and why a file was blocked or deleted, and by which key.

import { useQuery } from "@tanstack/preact-query";
import type { Schemas, StoredFile } from "imgpress";
import type { VNode } from "preact";

import { all } from "../service/reads.js";
import { client } from "../service/session.js";
import { formatTime } from "./format.js";

const CAUSES: Record<Schemas["DeletionCause"], string> = {
  request: "Deleted",
  expiry: "Expired as a draft",
  replacement: "Replaced by a later upload",
};

export function FileHistory({ file: { blocked, deleted } }: { file: StoredFile }): VNode {
  return (
    <>
      {blocked && (
        <p class="event">
          <strong>Blocked: {blocked.reason}</strong>
          <small>{formatTime(blocked.at)}</small>
          <small>{blocked.key_id ? <ByKey id={blocked.key_id} /> : "For looking like a blocked picture"}</small>
        </p>
      )}
      {deleted && (
        <p class="event">
          <strong>{CAUSES[deleted.cause] ?? "Deleted"}</strong>
          <small>{formatTime(deleted.at)}</small>
          {deleted.cause === "request" && (
            <small>{deleted.key_id ? <ByKey id={deleted.key_id} /> : "By its owner, or with its space"}</small>
          )}
        </p>
      )}
    </>
  );
}

/** Names need not be unique, so the id is a hover away. */
function ByKey({ id }: { id: string }): VNode {
  const { data: keys } = useQuery({
    queryKey: ["keys"],
    queryFn: ({ signal }) => all(client(signal).keys.list({ limit: 200 })),
    // Every tile asks, and a name never changes.
    refetchOnMount: ({ state }) => !state.data?.some((key) => key.id === id),
  });
  return <span title={id}>By the key “{keys?.find((key) => key.id === id)?.name ?? id}”</span>;
}
