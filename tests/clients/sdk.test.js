// The generated TypeScript client, on every type. `make test-clients` type-checks this file too.
import assert from 'node:assert/strict';
import { after, before, test } from 'node:test';

import { client } from '../../build/sdk/dist/client.gen.js';
import * as sdk from '../../build/sdk/dist/index.js';
import { startServer } from './server.js';

/** @type {Awaited<ReturnType<typeof startServer>>} */
let server;
before(async () => {
  server = await startServer();
  client.setConfig({ baseUrl: server.url });
});
after(() => server.stop());

/**
 * The body of a call that must succeed.
 * @template T
 * @param {Promise<{data?: T, error?: unknown}>} call
 */
async function ok(call) {
  const { data, error } = await call;
  assert.ifError(error);
  assert.ok(data !== undefined);
  return data;
}

test('strings, under a key that needs escaping', async () => {
  const path = { key: 'a/b c?é' };
  await ok(sdk.putString({ path, body: { value: 1, ttl: 60 } }));
  assert.equal((await ok(sdk.incrString({ path, body: { by: 10 } }))).value, 11);
  assert.equal((await ok(sdk.getString({ path }))).value, '11');
  assert.equal((await ok(sdk.describeKey({ path }))).key, path.key);
  const { keys } = await ok(sdk.listKeys({ query: { match: 'a/*' } }));
  assert.deepEqual(keys, [{ key: path.key, type: 'string' }]);
});

test('hashes', async () => {
  const path = { key: 'user' };
  await ok(sdk.putHash({ path, body: { fields: { name: 'Ana', age: 31, city: 'Faro' } } }));
  await ok(sdk.patchHash({ path, body: { fields: { city: null } } }));
  const { fields } = await ok(sdk.getHash({ path, query: { field: ['age', 'city'] } }));
  assert.deepEqual(fields, { age: '31' });
});

test('lists, with a waiting pop', async () => {
  const path = { key: 'jobs' };
  const popped = ok(sdk.popList({ path, body: { wait: 30 } }));
  await ok(sdk.pushList({ path, body: { values: ['j1', 'j2'] } }));
  assert.deepEqual((await popped).values, ['j1']);
  assert.equal((await ok(sdk.getElement({ path: { ...path, index: -1 } }))).value, 'j2');
});

test('a pop as typed events', async () => {
  const path = { key: 'mail' };
  await ok(sdk.pushList({ path, body: { value: 'm1' } }));
  const { stream } = await sdk.popListEvents({
    path: { ...path, side: 'left' },
    sseMaxRetryAttempts: 1,
  });
  const values = [];
  for await (const event of stream) values.push(event.value);
  assert.deepEqual(values, ['m1']);
});

test('sets, page by page', async () => {
  const path = { key: 'likers' };
  const members = ['ana', 'ben', 'cy', 'dee', 'eve'];
  await ok(sdk.addSetMembers({ path, body: { members } }));
  let page = await ok(sdk.getSet({ path, query: { limit: 2 } }));
  const found = page.members;
  while (page.next) {
    page = await ok(sdk.getSet({ path, query: { limit: 2, cursor: page.next } }));
    found.push(...page.members);
  }
  assert.deepEqual(found.sort(), members);
});

test('sorted sets', async () => {
  const path = { key: 'board' };
  await ok(sdk.putZsetMember({ path: { ...path, member: 'ana' }, body: { score: 'inf' } }));
  await ok(sdk.incrZsetMember({ path, body: { member: 'ben', by: 300 } }));
  assert.deepEqual((await ok(sdk.getZset({ path, query: { order: 'desc', min: 1 } }))).members, [
    { member: 'ana', score: 'inf' },
    { member: 'ben', score: 300 },
  ]);
});

test('batches and Redis commands', async () => {
  const { result } = await ok(sdk.runCommand({ body: ['incrby', 'n', 2] }));
  assert.equal(result, 2);
  const batch = await ok(sdk.runBatch({ body: { requests: [{ path: '/string/n' }] } }));
  assert.deepEqual(batch, { responses: [{ status: 200, body: { value: '2' } }], failed: 0 });
});

test('a mistake is a type error, and a typed problem', async () => {
  // @ts-expect-error: there is no such side
  const { error } = await sdk.popList({ path: { key: 'jobs' }, body: { side: 'top' } });
  assert.equal(error?.code, 'bad_request');
});
