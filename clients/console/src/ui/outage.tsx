// Checks on the service while the tab is in view, so that nobody takes an old screen for the present state.

import type { VNode } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { useQuery } from "@tanstack/preact-query";

import { hasCode, sentenceFor } from "../service/errors.js";
import { queries } from "../service/reads.js";
import { briefly, client, session, signOut } from "../service/session.js";

const CHECK_MILLISECONDS = 5000;

export function Outage(): VNode {
  const { error } = useQuery({
    queryKey: ["identity"],
    queryFn: () => briefly(client()).tokens.me(),
    initialData: session.value?.identity,
    refetchOnMount: false,
    refetchInterval: CHECK_MILLISECONDS,
  });
  const wasDown = useRef(false);
  useEffect(() => {
    // The key has been revoked.
    if (hasCode(error, "unauthenticated")) signOut();
    if (wasDown.current && !error) void queries.invalidateQueries();
    wasDown.current = Boolean(error);
  }, [error]);
  return (
    <div class="outage" role="alert">
      {error && <p class="error">{sentenceFor(error)} What you see may be out of date.</p>}
    </div>
  );
}
