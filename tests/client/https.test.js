// `imgpress import` from an HTTPS server. Its other sources are tested in tests/system/import.rs.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { createServer } from "node:https";
import { join } from "node:path";
import { after, before, test } from "node:test";

import { landscape } from "./support/pictures.js";
import { imgpress, listen, run, start, startService } from "./support/service.js";

const picture = landscape(300, 200);
let service;

before(async () => (service = await startService()));
after(() => service.stop());

/** Makes a self-signed certificate for `address`. */
async function newCertificate(address) {
  const cwd = service.folder({});
  const request = `req -x509 -newkey rsa:2048 -nodes -subj /CN=pictures -keyout key.pem -out cert.pem
                   -addext subjectAltName=IP:${address} -addext basicConstraints=CA:FALSE`;
  await run("openssl", request.split(/\s+/), { cwd });
  const path = join(cwd, "cert.pem");
  return { path, cert: readFileSync(path), key: readFileSync(join(cwd, "key.pem")) };
}

/** Imports one picture from a server that shows one certificate, while the command trusts only the other. */
async function importOne(t, shown, trusted) {
  const requests = [];
  const server = createServer({ cert: shown.cert, key: shown.key }, (request, response) => {
    requests.push(request);
    if (request.url === "/beach.png") response.writeHead(302, { location: "/moved" }).end();
    else response.end(picture);
  });
  t.after(() => server.close().closeAllConnections());
  const origin = (await listen(server)).replace("http:", "https:");
  const user = await service.newUser(t.name);
  const cwd = service.folder({ "pictures.csv": `source,user\n${origin}/beach.png,"${t.name}"\n` });
  const env = { IMGPRESS_URL: service.base_url, IMGPRESS_TOKEN: service.api_key, SSL_CERT_FILE: trusted.path };
  const { status } = await start(imgpress, ["import", "pictures.csv", "--out", "map.csv"], { cwd, env }).ended;
  return { status, requests, map: readFileSync(join(cwd, "map.csv"), "utf8"), files: await service.files(user.id) };
}

test("a picture comes from a trusted server, which never sees the API key", async (t) => {
  const certificate = await newCertificate("127.0.0.1");
  const { status, requests, map, files } = await importOne(t, certificate, certificate);
  assert.equal(status, 0, map);
  assert.deepEqual(
    files.map((file) => file.filename),
    ["beach.png"],
  );
  assert.deepEqual(
    requests.map(({ url, rawHeaders }) => [url, rawHeaders.join().includes(service.api_key)]),
    [
      ["/beach.png", false],
      ["/moved", false],
    ],
  );
});

for (const [fault, address, isTrusted] of [
  ["is not trusted", "127.0.0.1", false],
  ["is for another address", "127.0.0.2", true],
]) {
  test(`a certificate that ${fault} fails its row, and is named as the cause`, async (t) => {
    const shown = await newCertificate(address);
    const { status, requests, map, files } = await importOne(
      t,
      shown,
      isTrusted ? shown : await newCertificate(address),
    );
    assert.deepEqual([status, requests, files], [1, [], []]);
    assert.match(map, /,failed,.*invalid peer certificate/);
  });
}
