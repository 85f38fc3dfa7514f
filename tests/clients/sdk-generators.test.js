// Clients from two other generators. `make test-clients` type-checks this file too.
import assert from 'node:assert/strict';
import { after, before, test } from 'node:test';

import * as oazapfts from '../../build/other-sdks/oazapfts.js';
import * as orval from '../../build/other-sdks/orval.js';
import { startServer } from './server.js';

const VALUES = ['text', true, [1], { a: 1 }, 5];

/** @type {Awaited<ReturnType<typeof startServer>>} */
let server;
before(async () => (server = await startServer()));
after(() => server.stop());

test('oazapfts', async () => {
  oazapfts.defaults.baseUrl = server.url;
  for (const value of VALUES)
    assert.equal((await oazapfts.putString('a/b', { value })).status, 200);
  assert.deepEqual((await oazapfts.incrString('a/b', { by: 2 })).data, { value: 7 });
  const { data } = await oazapfts.getString('none');
  assert.equal('code' in data && data.code, 'not_found');
});

test('orval', async (t) => {
  // Its URLs are relative, as for a page on the server's own origin.
  const { fetch } = globalThis;
  /** @type {typeof fetch} */
  const fetchFromServer = (path, options) => fetch(server.url + path, options);
  t.mock.method(globalThis, 'fetch', fetchFromServer);
  for (const value of VALUES) assert.equal((await orval.putString('n', { value })).status, 200);
  assert.deepEqual((await orval.incrString('n', { by: 2 })).data, { value: 7 });
  const reply = await orval.getString('none');
  assert.equal(reply.status === 404 && reply.data.code, 'not_found');
});
