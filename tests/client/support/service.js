// A running `imgpress dev` with data of its own, and calls to it with its API key.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { chmodSync, existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";

export const repository = resolve(import.meta.dirname, "../../..");
export const imgpress = process.env.IMGPRESS_BIN ?? join(repository, "target/debug/imgpress");

async function startDev(home, port) {
  const ready = join(home, ".imgpress/dev.json");
  rmSync(ready, { force: true });
  const server = start(imgpress, ["dev", "--port", port], { cwd: home });
  while (!existsSync(ready)) {
    const ended = await Promise.race([server.ended, sleep(100)]);
    assert.ok(!ended, `imgpress dev stopped: ${ended?.stderr}`);
  }
  return { server, dev: JSON.parse(readFileSync(ready, "utf8")) };
}

export async function startService() {
  const home = mkdtempSync(join(tmpdir(), "imgpress-client-"));
  // When the tests run as root, Postgres runs as another user, who must be able to enter this folder.
  chmodSync(home, 0o755);
  let { server, dev } = await startDev(home, "0");

  async function call(method, path, body) {
    const headers = { authorization: `Bearer ${dev.api_key}`, "content-type": "application/json" };
    const response = await fetch(dev.base_url + path, { method, headers, body: JSON.stringify(body) });
    const answer = await response.text();
    assert.ok(response.ok, `${method} ${path}: ${answer}`);
    return answer && JSON.parse(answer);
  }

  return {
    ...dev,
    home,
    call,
    async newUser(external_id = randomUUID()) {
      const { id } = await call("POST", "/project/users", { external_id });
      return { id, token: (await call("POST", `/project/users/${id}/tokens`, {})).token };
    },
    files: async (user) => (await call("GET", `/project/users/${user}/files?limit=200`)).items,
    used: async (user) => (await call("GET", `/project/users/${user}`)).storage_used,
    folder(files) {
      const folder = mkdtempSync(join(home, "files-"));
      for (const [name, bytes] of Object.entries(files)) {
        mkdirSync(dirname(join(folder, name)), { recursive: true });
        writeFileSync(join(folder, name), bytes);
      }
      return folder;
    },
    async restart() {
      server.child.kill();
      await server.ended;
      ({ server } = await startDev(home, new URL(dev.base_url).port));
    },
    async stop() {
      server.child.kill();
      await server.ended;
      rmSync(home, { recursive: true });
    },
  };
}

export function start(program, args, { cwd, env } = {}) {
  const child = spawn(program, args, { cwd, env: { ...process.env, ...env }, stdio: ["ignore", "pipe", "pipe"] });
  const ended = Promise.all([once(child, "exit"), text(child.stdout), text(child.stderr)]);
  return { child, ended: ended.then(([[status, signal], stdout, stderr]) => ({ status, signal, stdout, stderr })) };
}

/** Runs a program that must succeed, and gives its output. */
export async function run(program, args, options) {
  const { status, stdout, stderr } = await start(program, args, options).ended;
  assert.equal(status, 0, stdout + stderr);
  return stdout;
}

export async function listen(server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  return `http://127.0.0.1:${server.address().port}`;
}

/** Calls `check` until it stops throwing, for up to a minute. */
export async function eventually(check) {
  for (let tries = 0; ; tries++) {
    try {
      return await check();
    } catch (error) {
      if (tries === 600) throw error;
      await sleep(100);
    }
  }
}
