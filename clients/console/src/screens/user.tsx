import type { UnfinishedUpload, User as Account } from "imgpress";
import type { VNode } from "preact";
import { useState } from "preact/hooks";

import { type Change, type Outcome, undoing } from "../service/changes.js";
import { nullIfMissing } from "../service/errors.js";
import { isConfirmed } from "../service/questions.js";
import { all, useRead } from "../service/reads.js";
import { can, client } from "../service/session.js";
import { ChangeButton, performKeepingFocus } from "../ui/change-button.js";
import { formatBytes, formatTime } from "../ui/format.js";
import { linkTo, picturesOfLink } from "../ui/links.js";
import { Card, Facts, Loaded, Screen } from "../ui/screen.js";
import { Usage } from "./users.js";

const UPLOADS_SHOWN = 200;

export function User({ id }: { id: string }): VNode {
  const read = useRead(["user", id], (client) => client.users.get(id).catch(nullIfMissing));
  const { data: user } = read;
  const button = user && can("users:write") && <ChangeButton change={() => erase(user)}>Erase</ChangeButton>;
  return (
    <Screen title={user?.external_id ?? "User"} aside={button}>
      <Loaded read={read}>
        {(user) =>
          user ? (
            <div key={user.id} class="columns">
              <Account user={user} />
              {can("files:read") && <UnfinishedUploads user={user.id} />}
            </div>
          ) : (
            <p>There is no such user. They may have been erased.</p>
          )
        }
      </Loaded>
    </Screen>
  );
}

function Account({ user }: { user: Account }): VNode {
  const links = can("files:read") && (
    <span class="row">
      <a href={picturesOfLink(user.id)}>Their pictures</a>
      <a href={linkTo("/console/trash", { owner: user.id })}>Their trash</a>
      <a href={linkTo("/console/blocked", { owner: user.id })}>Their blocked files</a>
    </span>
  );
  return (
    <Card title="Account">
      <Facts
        of={{
          Storage: <Usage user={user} />,
          Plan: can("users:write") ? <PlanForm user={user} /> : user.plan,
          Files: links,
          Created: formatTime(user.created_at),
          Id: <code>{user.id}</code>,
        }}
      />
    </Card>
  );
}

function PlanForm({ user }: { user: Account }): VNode {
  const plans = useRead(["plans"], (client) => all(client.plans.list({ limit: 200 })), {
    enabled: can("project:admin"),
  });
  // A choice is dropped once the saved plan has changed, here or elsewhere.
  const [choice, setChoice] = useState({ plan: user.plan, savedPlan: user.plan });
  if (choice.savedPlan !== user.plan) setChoice({ plan: user.plan, savedPlan: user.plan });
  const field = {
    "aria-label": "Plan",
    value: choice.plan,
    onInput: (event: Event) => setChoice({ ...choice, plan: (event.target as HTMLInputElement).value }),
  };
  const save: Change = async () => {
    const read = async (): Promise<string> => (await client().users.get(user.id)).plan;
    const before = await read();
    const { plan } = await client().users.update(user.id, { plan: choice.plan });
    // The form was sent twice, and the first outcome has the undo.
    if (plan === before) return undefined;
    const undo = undoing(plan, read, () => client().users.update(user.id, { plan: before }));
    return { message: `Put “${user.external_id}” on the plan “${plan}”.`, undo };
  };
  return (
    <form
      class="row"
      onSubmit={(event) => {
        event.preventDefault();
        void performKeepingFocus(save);
      }}
    >
      {can("project:admin") ? (
        <select {...field}>
          {(plans.data ?? [{ name: user.plan }]).map(({ name }) => (
            <option key={name} value={name}>
              {name}
            </option>
          ))}
        </select>
      ) : (
        // This key may not list the plans.
        <input {...field} required autocomplete="off" />
      )}
      <button>Change the plan</button>
    </form>
  );
}

function UnfinishedUploads({ user }: { user: string }): VNode {
  const read = useRead(["uploads", user], (client) =>
    client.with({ user }).uploads.list({ limit: UPLOADS_SHOWN }).page(),
  );
  return (
    <Card
      title="Unfinished uploads"
      aside={read.data?.next_cursor && <small>The newest {UPLOADS_SHOWN}, of more</small>}
    >
      <Loaded read={read}>
        {({ items }) => (
          <ul class="rows">
            {items.length === 0 && <li class="quiet">None holds any storage.</li>}
            {items.map((upload) => (
              <li key={upload.upload_id}>
                <span>
                  <span class="name">{upload.filename}</span>
                  <small>
                    Holds {formatBytes(upload.size)} since {formatTime(upload.created_at)}
                  </small>
                </span>
                {can("files:write") && (
                  <ChangeButton change={() => cancel(upload)} label={`Cancel ${upload.filename}`}>
                    Cancel
                  </ChangeButton>
                )}
              </li>
            ))}
          </ul>
        )}
      </Loaded>
    </Card>
  );
}

async function cancel({ upload_id, filename, size }: UnfinishedUpload): Promise<Outcome | undefined> {
  const detail = `That frees ${formatBytes(size)}. If it is still being sent, it fails, and must be sent again.`;
  if (!(await isConfirmed({ title: `Cancel the upload of “${filename}”`, detail, action: "Cancel the upload" })))
    return;
  await client().uploads.cancel(upload_id);
  return { message: `Cancelled the upload of “${filename}”.` };
}

async function erase({ id, external_id, storage_used }: Account): Promise<Outcome | undefined> {
  const isTheirs = (text: string): boolean => text === external_id.trim() || text.toLowerCase() === id;
  const confirmed = await isConfirmed({
    title: `Erase “${external_id}”`,
    detail: `The user and all their files go for good: ${formatBytes(storage_used)}, and their trash and blocked files too.`,
    action: "Erase",
    field: {
      label: "Type their id or external id",
      problemWith: (text) => (isTheirs(text) ? "" : "That is not this user's id."),
    },
  });
  if (!confirmed) return;
  await client().users.delete(id);
  return { message: `Erased “${external_id}”. Their files will be gone within two hours.` };
}
