// Server-sent events as real clients get them: the eventsource package and curl, and through nginx.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { on, once } from 'node:events';
import { get } from 'node:http';
import { after, before, test } from 'node:test';
import { promisify } from 'node:util';
import { EventSource } from 'eventsource';
import { startNginx } from './peers.js';
import { startServer } from './server.js';

const AWKWARD = [
  'two\nlines\r\nand\ra return',
  '\n\nevent: forged\ndata: x\n\n',
  'a\0b',
  ' é \u2028 🙂 ',
  '',
  'one megabyte\n'.padEnd(1 << 20, 'x\0\n'),
];

/** @type {Awaited<ReturnType<typeof startServer>>} */
let server;
before(async () => (server = await startServer()));
after(() => server.stop());

/**
 * @param {string} path
 * @param {object} body
 */
async function post(path, body) {
  const response = await fetch(server.url + path, { method: 'POST', body: JSON.stringify(body) });
  assert.equal(response.status, 200);
  return response.json();
}

/**
 * Resolves once it is open, to a function that gives the data of the next event.
 * @param {import('node:test').TestContext} t
 * @param {string} path
 */
async function listen(t, path) {
  const source = new EventSource(server.url + path);
  t.after(() => source.close());
  const messages = on(source, 'message');
  await once(source, 'open');
  return async () => JSON.parse((await messages.next()).value[0].data);
}

test("Python's requests reads an event as UTF-8", async () => {
  await post('/list/python/push', { value: 'Åsa ✅' });
  const script = `import requests, sys
reply = requests.get(sys.argv[1], headers={"Accept": "text/event-stream"}, stream=True)
print(ascii([line for line in reply.iter_lines(decode_unicode=True) if line.startswith("data")]))`;
  const args = ['-c', script, `${server.url}/list/python/pop/left`];
  const { stdout } = await promisify(execFile)('/usr/bin/python3', args);
  assert.equal(stdout, String.raw`['data: {"key":"python","value":"\xc5sa \u2705"}']` + '\n');
});

test('awkward values arrive intact in EventSource', async (t) => {
  const [list, zset, stream, channel] = await Promise.all(
    ['/list/l/pop/left?count=all', '/zset/z/pop/min?count=all', '/stream/s', '/channel/c'].map(
      (path) => listen(t, path),
    ),
  );
  for (const value of AWKWARD) {
    await post('/list/l/push', { value });
    await post('/zset/z/add', { members: [{ member: value, score: 1 }] });
    await post('/stream/s', { fields: { value } });
    await post('/channel/c', { value });
    assert.equal((await list()).value, value);
    assert.equal((await zset()).member, value);
    assert.equal((await stream()).fields.value, value);
    assert.equal((await channel()).value, value);
  }
});

test('awkward values arrive intact in curl', async () => {
  await post('/list/for-curl/push', { values: AWKWARD });
  const url = `${server.url}/list/for-curl/pop/left?count=${AWKWARD.length}`;
  const { stdout } = await promisify(execFile)(
    'curl',
    ['-sSN', '-H', 'Accept: text/event-stream', url],
    { maxBuffer: 1 << 24 },
  );
  const lines = stdout.split('\n').filter((line) => line.startsWith('data: '));
  assert.deepEqual(
    lines.map((line) => JSON.parse(line.slice('data: '.length)).value),
    AWKWARD,
  );
});

test('EventSource works through a queue by reconnecting', async (t) => {
  await post('/list/jobs/push', { values: ['j1', 'j2', 'j3'] });
  const next = await listen(t, '/list/jobs/pop/left');
  for (const job of ['j1', 'j2', 'j3']) assert.equal((await next()).value, job);
});

test('EventSource resumes a stream without skipping or repeating', async (t) => {
  const next = await listen(t, '/stream/log?after=$&limit=2');
  for (let n = 0; n < 7; n++) await post('/stream/log', { fields: { n } });
  for (let n = 0; n < 7; n++) assert.equal((await next()).fields.n, `${n}`);
});

test(
  'events and heartbeats pass through nginx with its default settings',
  { timeout: 60_000 },
  async (t) => {
    const nginx = await startNginx(server.folder, `location / { proxy_pass ${server.url}; }`);
    t.after(nginx.stop);
    const request = get(`${nginx.url}/channel/proxied`, { agent: false });
    const [response] = await once(request, 'response');
    const chunks = response.setEncoding('utf8')[Symbol.asyncIterator]();
    async function nextBlock() {
      let text = '';
      while (!text.endsWith('\n\n')) text += (await chunks.next()).value;
      return text;
    }
    assert.equal(await nextBlock(), ': connected\n\n');
    for (const value of AWKWARD) {
      await post('/channel/proxied', { value });
      assert.equal(JSON.parse((await nextBlock()).slice('data: '.length)).value, value);
    }
    assert.equal(await nextBlock(), ': heartbeat\n\n');
    await chunks.return();
  },
);
