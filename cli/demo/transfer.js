// Uploads one file to the service, and waits for its job.

import { asUser, send, session } from "./api.js";

/** @import { DoneJob, Fields, Job } from "./types.js" */

const MAX_MULTIPART_BYTES = 4 * 1024 * 1024;

/** @param {File} file */
export function needsDirectUpload(file) {
  return file.size > MAX_MULTIPART_BYTES;
}

/**
 * @param {File} file
 * @param {Fields} fields
 * @param {(fraction: number) => void} onProgress
 * @returns {Promise<{ job_id: string }>}
 */
export async function upload(file, fields, onProgress) {
  // A dropped folder looks like a file until it is read.
  await file
    .slice(0, 1)
    .arrayBuffer()
    .catch(() => Promise.reject(new Error("This cannot be read. If it is a folder, choose the files in it.")));
  if (needsDirectUpload(file)) return uploadDirectly(file, fields, onProgress);
  const form = new FormData();
  for (const [name, value] of Object.entries(fields)) form.append(name, value);
  form.append("filename", file.name);
  form.append("image", file);
  return asUser("POST", `${session.userPath}/images`, form, onProgress);
}

/** @type {typeof upload} */
async function uploadDirectly(file, fields, onProgress) {
  const reserved = await asUser("POST", `${session.userPath}/uploads`, {
    filename: file.name,
    size: file.size,
    ...fields,
  });
  const path = `/project/uploads/${reserved.upload_id}`;
  // A reservation counts against the quota for a day, so it is cancelled if the upload fails or the page is
  // closed. If cancelling fails too, the reservation still expires by itself.
  const cancelReservation = () =>
    fetch(path, { method: "DELETE", headers: { authorization: `Bearer ${session.token}` }, keepalive: true }).catch(
      () => {},
    );
  addEventListener("pagehide", cancelReservation);
  try {
    // Content-Length is one of the signed headers, but a script may not set it. The browser sends it by
    // itself.
    delete reserved.headers["content-length"];
    await send(reserved, file, onProgress);
    return await asUser("POST", `${path}/complete`);
  } catch (error) {
    await cancelReservation();
    throw error;
  } finally {
    removeEventListener("pagehide", cancelReservation);
  }
}

/**
 * Polls often, so that the page can show each status. An app that only wants the result should use `?wait=20`.
 * @param {string} jobId
 * @param {(status: string) => void} onStatus
 * @returns {Promise<DoneJob>}
 */
export async function waitForJob(jobId, onStatus) {
  for (let pause = 50; ; pause = Math.min(pause * 1.5, 500)) {
    /** @type {Job} */
    const job = await asUser("GET", `/project/jobs/${jobId}`);
    if (job.status === "done") return job;
    if (job.status === "failed") throw new Error(job.error);
    onStatus(job.status);
    await new Promise((resume) => setTimeout(resume, pause));
  }
}
