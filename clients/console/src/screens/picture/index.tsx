import type { StoredFile } from "imgpress";
import type { VNode } from "preact";

import { STATE_ACTIONS, stateOf, VISIBILITY_ACTIONS } from "../../service/file-actions.js";
import { filesWithIds } from "../../service/lookups.js";
import { untilRenewal, useRead } from "../../service/reads.js";
import { can } from "../../service/session.js";
import { FileButtons } from "../../ui/file-buttons.js";
import { FileHistory } from "../../ui/file-history.js";
import { Card, Loaded, Screen } from "../../ui/screen.js";
import { Tile } from "../../ui/tile.js";
import { FileFacts, JobFacts, Labels, Variants } from "./facts.js";
import { Viewer } from "./viewer.js";

const POLL_MILLISECONDS = 2000;
const LOOK_ALIKES_SHOWN = 24;

export function Picture({ id }: { id: string }): VNode {
  const read = useRead(["file", id], (client) => filesWithIds(client, [id]), {
    lifetime: (files) => (files.some(isRunning) ? POLL_MILLISECONDS : untilRenewal(files)),
  });
  const file = read.data?.at(0);
  const buttons = file && (
    <div class="row">
      <FileButtons actions={[...VISIBILITY_ACTIONS, ...STATE_ACTIONS]} files={[file]} />
    </div>
  );
  return (
    <Screen title={file?.filename ?? "Picture"} aside={buttons}>
      <Loaded read={read}>
        {() =>
          file ? (
            <Details key={file.id} file={file} />
          ) : (
            <p>There is no such file. It may have been deleted for good.</p>
          )
        }
      </Loaded>
    </Screen>
  );
}

function isRunning(file: StoredFile): boolean {
  return stateOf(file) !== "trashed" && (file.status === "pending" || file.status === "processing");
}

function Details({ file }: { file: StoredFile }): VNode {
  return (
    <>
      {stateOf(file) !== "live" && (
        <div class="card caution">
          <FileHistory file={file} />
        </div>
      )}
      <div class="columns wide-first">
        <div class="column">
          <Viewer file={file} />
          {can("files:moderate") && <LookAlikes file={file} />}
        </div>
        <div class="column">
          <FileFacts file={file} />
          <Labels file={file} />
          <JobFacts file={file} />
          <Variants file={file} />
        </div>
      </div>
    </>
  );
}

function LookAlikes({ file: { id, status } }: { file: StoredFile }): VNode {
  const read = useRead(
    ["similar", id, status],
    (client) => client.files.similar(id, { limit: LOOK_ALIKES_SHOWN }).page(),
    {
      lifetime: ({ items }) => untilRenewal(items),
    },
  );
  return (
    <Card title="Look-alikes" aside={read.data?.next_cursor && <small>The nearest {LOOK_ALIKES_SHOWN}, of more</small>}>
      <Loaded read={read}>
        {({ items }) =>
          items.length === 0 ? (
            <p class="quiet">No other picture looks the same.</p>
          ) : (
            <ul class="grid small">
              {items.map((similar) => (
                <Tile key={similar.id} file={similar} />
              ))}
            </ul>
          )
        }
      </Loaded>
    </Card>
  );
}
