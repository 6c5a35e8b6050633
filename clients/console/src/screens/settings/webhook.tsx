import type { Delivery } from "imgpress";
import type { VNode } from "preact";

import type { Outcome } from "../../service/changes.js";
import { nullIfMissing } from "../../service/errors.js";
import { useFeed } from "../../service/feed.js";
import { isConfirmed } from "../../service/questions.js";
import { useRead } from "../../service/reads.js";
import { can, client } from "../../service/session.js";
import { ChangeButton } from "../../ui/change-button.js";
import { FeedList } from "../../ui/feed-list.js";
import { formatFacts, formatTime } from "../../ui/format.js";
import { userLink } from "../../ui/links.js";
import { Card, Facts, Loaded } from "../../ui/screen.js";

const POLL_MILLISECONDS = 3000;
const BADGES = { pending: "badge", delivered: "badge good", failed: "badge bad" };

export function Webhook(): VNode {
  const webhook = useRead(["webhook"], (client) => client.webhook.get().catch(nullIfMissing));
  const feed = useFeed(
    (client, place) => client.webhook.deliveries(place).page(),
    (deliveries, readAt) => deliveries.some((delivery) => isUnderWay(delivery, readAt)) && POLL_MILLISECONDS,
  );
  return (
    <>
      <Card title="Webhook">
        <Loaded read={webhook}>
          {(set) =>
            set ? <Facts of={{ URL: set.url, Events: set.events.join(", ") }} /> : <p>The project has none.</p>
          }
        </Loaded>
      </Card>
      <h2>Deliveries of the last 7 days</h2>
      <FeedList feed={feed} class="rows card" empty="There were none.">
        {(delivery) => <Row key={delivery.id} delivery={delivery} mayResend={Boolean(webhook.data)} />}
      </FeedList>
    </>
  );
}

/** One that waits for a later retry is not worth polling for. */
function isUnderWay({ status, next_attempt_at }: Delivery, now: number): boolean {
  return status === "pending" && Date.parse(next_attempt_at ?? "") < now + 60_000;
}

function Row({ delivery, mayResend }: { delivery: Delivery; mayResend: boolean }): VNode {
  const { type, status, attempts, response_status, error, next_attempt_at } = delivery;
  const facts = [
    formatTime(delivery.created_at),
    attempts === 1 ? "1 attempt" : `${attempts} attempts`,
    error ?? (response_status && `answered ${response_status}`),
    status === "pending" && next_attempt_at && `next at ${formatTime(next_attempt_at)}`,
  ];
  return (
    <li>
      <span>
        <span class="row">
          <strong>{type}</strong>
          <span class={BADGES[status]}>{status}</span>
          {can("users:read") && <a href={userLink(delivery.user_id)}>User</a>}
          <code>{delivery.id}</code>
        </span>
        <small>{formatFacts(...facts)}</small>
      </span>
      {mayResend && (
        <ChangeButton change={() => resend(delivery)} label={`Resend ${type} of ${formatTime(delivery.created_at)}`}>
          Resend
        </ChangeButton>
      )}
    </li>
  );
}

async function resend({ id, type }: Delivery): Promise<Outcome | undefined> {
  const detail = "The receiver gets it with the same webhook-id, and may act on it a second time.";
  if (!(await isConfirmed({ title: `Resend this ${type} event`, detail, action: "Resend" }))) return;
  await client().webhook.resend(id);
  return { message: "The event is being sent again." };
}
