// The cards that describe one file.

import type { Job, StoredFile } from "imgpress";
import type { VNode } from "preact";

import { nullIfMissing } from "../../service/errors.js";
import { stateOf } from "../../service/file-actions.js";
import { useRead } from "../../service/reads.js";
import { can } from "../../service/session.js";
import { formatBytes, formatFacts, formatSizeChange, formatTime } from "../../ui/format.js";
import { linkTo, picturesOfLink, userLink } from "../../ui/links.js";
import { Card, Facts, Loaded } from "../../ui/screen.js";

interface Props {
  file: StoredFile;
}

export function FileFacts({ file }: Props): VNode {
  const { user_id } = file;
  const owner = useRead(["user", user_id], (client) => client.users.get(user_id).catch(nullIfMissing), {
    enabled: can("users:read"),
  });
  const ownerLink = can("users:read") ? userLink(user_id) : picturesOfLink(user_id);
  return (
    <Card title="File" aside={file.url && <OpenLink url={file.url}>Open the file</OpenLink>}>
      <Facts
        of={{
          Owner: <a href={ownerLink}>{owner.data?.external_id ?? user_id}</a>,
          Visibility: file.visibility,
          Style: file.style,
          Uploaded: formatTime(file.created_at),
          "Draft until": file.expires_at && formatTime(file.expires_at),
          Taken: file.taken_at,
          Stored: describe(file.mime_type, file),
          Charged: formatBytes(file.charged_bytes),
          Id: <code>{file.id}</code>,
          Space: file.space_id && <code>{file.space_id}</code>,
        }}
      />
    </Card>
  );
}

export function Labels({ file }: Props): VNode | null {
  const { external_id, folder, tags, classifier, metadata } = file;
  const filter = (name: string, text: string, owner?: string): VNode => (
    <a key={text} class="badge" href={linkTo("/console/pictures", { owner, [name]: text })}>
      {text}
    </a>
  );
  const labels = {
    "External id": external_id,
    Folder: folder && filter("folder", folder, file.user_id),
    Tags: tags.length > 0 && <span class="row">{tags.map((tag) => filter("tag", tag))}</span>,
    Classifier: classifier && filter("classifier", classifier),
    Metadata: Object.keys(metadata).length > 0 && <pre>{JSON.stringify(metadata, null, 2)}</pre>,
  };
  if (!Object.values(labels).some(Boolean)) return null;
  return (
    <Card title="Labels">
      <Facts of={labels} />
    </Card>
  );
}

export function JobFacts({ file }: Props): VNode | null {
  const { job_id, status } = file;
  // The API shows no job for a file in the trash.
  const isReadable = job_id !== null && stateOf(file) !== "trashed";
  const read = useRead(["job", job_id, status], (client) => client.jobs.get(job_id ?? ""), { enabled: isReadable });
  if (!isReadable) return null;
  return (
    <Card title="Job" aside={<span class={status === "failed" ? "badge bad" : "badge"}>{status}</span>}>
      <Loaded read={read}>{(job) => <Facts of={factsOf(job)} />}</Loaded>
    </Card>
  );
}

function factsOf(job: Job): Record<string, VNode | string | number | undefined | null> {
  const { original_size: before, compressed_size: after, started_at, finished_at } = job;
  const seconds = started_at && finished_at && (Date.parse(finished_at) - Date.parse(started_at)) / 1000;
  return {
    Error: job.error,
    Cause: [job.error_code, job.error_cause].filter(Boolean).join(", "),
    Size: before && after ? formatSizeChange(before, after) : null,
    Took: seconds ? `${seconds.toFixed(1)} s` : null,
    Attempts: job.attempts,
    Id: <code>{job.job_id}</code>,
  };
}

export function Variants({ file }: Props): VNode | null {
  const variants = Object.entries(file.variants).map(([name, variant]) => {
    const text = describe(variant.format, variant);
    return [name, variant.url ? <OpenLink url={variant.url}>{text}</OpenLink> : text];
  });
  if (variants.length === 0) return null;
  return (
    <Card title="Variants">
      <Facts of={Object.fromEntries(variants)} />
    </Card>
  );
}

function OpenLink({ url, children }: { url: string; children: string }): VNode {
  return (
    <a href={url} target="_blank" rel="noreferrer">
      {children}
    </a>
  );
}

function describe(type: string, { width, height, size }: Pick<StoredFile, "width" | "height" | "size">): string {
  return formatFacts(type, width && `${width} × ${height}`, formatBytes(size));
}
