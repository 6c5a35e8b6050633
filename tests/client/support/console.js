// A project of its own in a running service, and a browser tab on its console.

import { randomUUID } from "node:crypto";

import { installPackage } from "./package.js";
import { landscape } from "./pictures.js";
import { imgpress, run } from "./service.js";

let installed;

export async function newProject(service, name = randomUUID()) {
  const { Imgpress } = (await (installed ??= installPackage(service))).exports;
  const admin = async (...args) => JSON.parse(await run(imgpress, ["admin", ...args], { cwd: service.home }));
  const { id, api_key: key } = await admin("project", "create", name);
  const api = new Imgpress({ baseUrl: service.base_url, token: key });
  let seed = 0;
  return {
    id,
    key,
    api,
    admin,
    newKey: (name, scopes) => admin("key", "create", "--project", id, "--name", name, "--scopes", scopes),
    sql: (text) => run("psql", [service.database_url, "--set=ON_ERROR_STOP=1", "--command", text]),
    /** Each picture differs from the others, unless `image` is given. */
    async upload(filename, { owner = "ann", image = landscape(240, 160, ++seed), ...options } = {}) {
      const user = await api.users.put(owner);
      const job = await api
        .with({ user: user.id })
        .upload(image, { filename, ...options })
        .catch(({ job }) => job);
      return api.files.get(job.file_id);
    },
  };
}

export async function signIn(page, url, key) {
  await page.goto(url);
  await page.getByLabel("API key").fill(key);
  await page.keyboard.press("Enter");
  await page.getByRole("button", { name: "Sign out" }).waitFor();
}

/** Copies the rows of a finished picture and of its owner. Every 100th copy is trashed, and as many are blocked. */
export function multiply(project, file, { files, users }) {
  const copies = (table, match, changes) =>
    `INSERT INTO ${table} SELECT copy.* FROM ${table} original, copies,
       jsonb_populate_record(original, jsonb_build_object(${changes})) copy WHERE original.${match}`;
  return project.sql(`
    SET session_replication_role = replica;
    CREATE TEMPORARY TABLE copies AS
    SELECT n, lpad(n::text, 32, '0')::uuid AS id, lpad((n % ${users} + 1)::text, 32, '0')::uuid AS owner,
           CASE n % 100 WHEN 1 THEN 'trashed' WHEN 2 THEN 'blocked' ELSE 'live' END AS state,
           now() + n * interval '1 microsecond' AS at
    FROM generate_series(1, ${files}) n;
    ${copies("users", `id = '${file.user_id}' AND n <= ${users}`, "'id', copies.id, 'external_id', n, 'storage_used', n")};
    ${copies("jobs", `id = '${file.job_id}'`, "'id', copies.id, 'file_id', copies.id, 'user_id', owner")};
    ${copies(
      "files",
      `id = '${file.id}'`,
      `'id', copies.id, 'user_id', owner, 'filename', n, 'created_at', at, 'state', copies.state, 'sha256', null,
       'object_key', 'private/' || project_id || '/' || md5(n::text), 'tags', '{}'::text[],
       'deleted_at', CASE copies.state WHEN 'trashed' THEN at END,
       'deleted_cause', CASE copies.state WHEN 'trashed' THEN 'request' END,
       'blocked', CASE copies.state WHEN 'blocked' THEN jsonb_build_object('reason', 'Spam', 'at', at, 'key_id', null) END`,
    )};
    ANALYZE users, files, jobs`);
}
