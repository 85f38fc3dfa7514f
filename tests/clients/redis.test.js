// Redis's own tools and three client libraries on the RESP listener, told nothing but the port.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { after, before, beforeEach, test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { Cluster, Redis } from 'ioredis';
import { createClient, WatchError } from 'redis';
import { startServer } from './server.js';

const BINARY = Buffer.from([0, 255, 13, 10, 128]);

/** @type {Awaited<ReturnType<typeof startServer>>} */
let server;
before(async () => (server = await startServer({ args: ['--resp-listen', '127.0.0.1:0'] })));
beforeEach(() => cli(['flushall']));
after(() => server.stop());

/**
 * The output of a program that must succeed without a warning.
 * @param {string} program
 * @param {string[]} args
 */
async function run(program, args, input = '') {
  const running = promisify(execFile)(program, args);
  running.child.stdin?.end(input || undefined);
  const { stdout, stderr } = await running;
  assert.equal(stderr, '');
  return stdout;
}

/** @param {string[]} args */
const cli = (args, input = '') => run('redis-cli', ['-p', `${server.respPort}`, ...args], input);

test('redis-cli runs commands in both protocols, and HTTP sees them', async () => {
  assert.equal(await cli(['hset', 'h', 'f', 'v']), '1\n');
  assert.equal(await cli(['-3', '--json', 'hgetall', 'h']), '{"f":"v"}\n');
  assert.equal(await cli([], 'multi\nincr n\nexec\n'), 'OK\nQUEUED\n1\n');
  assert.deepEqual(await (await fetch(`${server.url}/hash/h/f`)).json(), { value: 'v' });
});

test('redis-cli loads in bulk, scans and finds big keys', async () => {
  const commands = Array.from({ length: 1000 }, (_, i) => `RPUSH list:${i % 100} ${i}\r\n`);
  assert.match(await cli(['--pipe'], commands.join('')), /errors: 0, replies: 1000/);
  const keys = await cli(['--scan', '--pattern', 'list:*']);
  assert.equal(new Set(keys.trim().split('\n')).size, 100);
  assert.match(await cli(['--bigkeys']), /100 lists with 1000 items/);
  assert.match(await cli(['--memkeys']), /100 lists with [1-9]\d* bytes/);
});

test('redis-benchmark runs its whole default suite', async () => {
  const report = await run('redis-benchmark', ['-p', `${server.respPort}`, '-n', '200', '--csv']);
  assert.match(report, /"PING_INLINE"[^]*"LRANGE_600[^]*"MSET/);
  assert.equal(await cli(['get', 'counter:__rand_int__']), '200\n');
});

test('ioredis', async (t) => {
  const [redis, other] = [new Redis(server.respPort), new Redis(server.respPort)];
  t.after(() => Promise.all([redis.quit(), other.quit()]));
  await redis.set(BINARY, BINARY, 'EX', 100);
  assert.deepEqual(await redis.getBuffer(BINARY), BINARY);
  await redis.hset('h', { a: 1 });
  assert.deepEqual(await redis.hgetall('h'), { a: '1' });
  await redis.zadd('z', 1.5, 'a');
  assert.deepEqual(await redis.zrange('z', 0, '-1', 'WITHSCORES'), ['a', '1.5']);
  assert.deepEqual(await redis.scanStream({ match: 'z' }).flatMap((keys) => keys).toArray(), ['z']);
  await assert.rejects(redis.incr('h'), /^ReplyError: WRONGTYPE/);
  assert.deepEqual(await redis.pipeline().incr('n').incr('n').exec(), [[null, 1], [null, 2]]);
  assert.deepEqual(await redis.multi().incr('n').exec(), [[null, 3]]);
  await redis.watch('n');
  await other.incr('n');
  assert.equal(await redis.multi().incr('n').exec(), null);
  assert.equal(await redis.eval('return redis.call("get", KEYS[1])', 1, 'n'), '4');

  const popped = other.blpop('jobs', 0);
  await redis.rpush('jobs', 'j1');
  assert.deepEqual(await popped, ['jobs', 'j1']);
  await other.subscribe('chat');
  const message = once(other, 'message');
  await redis.publish('chat', 'hello');
  assert.deepEqual(await message, ['chat', 'hello']);
});

test('ioredis with a database in its URL writes nothing', async (t) => {
  const redis = new Redis(`redis://127.0.0.1:${server.respPort}/1`).on('error', () => {});
  t.after(() => redis.disconnect());
  await assert.rejects(redis.set('k', 'v'), /an earlier SELECT was refused/);
  assert.equal(await cli(['dbsize']), '0\n');
});

test('a listener hears of an expired key', async (t) => {
  const [redis, listener] = [new Redis(server.respPort), new Redis(server.respPort)];
  t.after(() => Promise.all([redis.quit(), listener.quit()]));
  await listener.config('SET', 'notify-keyspace-events', 'Ex');
  await listener.subscribe('__keyevent@0__:expired');
  const message = once(listener, 'message');
  await redis.set('session', 'ana', 'PX', 1);
  assert.deepEqual(await message, ['__keyevent@0__:expired', 'session']);
});

test('what the manual says does not work fails aloud', async (t) => {
  const nodes = [{ host: '127.0.0.1', port: server.respPort }];
  const cluster = new Cluster(nodes, { clusterRetryStrategy: null, lazyConnect: true });
  await assert.rejects(cluster.on('error', () => {}).connect());

  const options = { socket: { port: server.respPort, reconnectStrategy: false } };
  const caching = createClient({ ...options, clientSideCache: {} }).on('error', () => {});
  await assert.rejects(caching.connect(), /TRACKING/i);
  const redis = await createClient(options).connect();
  t.after(() => redis.close());
  await assert.rejects(redis.ft.create('index', { name: 'TEXT' }), /unknown command/);
  await assert.rejects(redis.functionList(), /unknown command/);
});

test('node-redis', async (t) => {
  const connect = () => createClient({ url: `redis://127.0.0.1:${server.respPort}` }).connect();
  const [redis, other] = await Promise.all([connect(), connect()]);
  t.after(() => Promise.all([redis.close(), other.close()]));
  await redis.hSet('h', { a: 1 });
  assert.deepEqual({ ...(await redis.hGetAll('h')) }, { a: '1' });
  await redis.zAdd('z', { value: 'a', score: 1.5 });
  assert.deepEqual(await redis.zRangeWithScores('z', 0, -1), [{ value: 'a', score: 1.5 }]);
  await redis.json.set('j', '$', { tags: ['a'] });
  assert.deepEqual(await redis.json.get('j'), { tags: ['a'] });
  assert.equal(await redis.json.type('j'), 'object');
  await redis.json.set('j', '$.n', 1);
  assert.deepEqual(await redis.json.numIncrBy('j', '$.n', 2), [3]);
  assert.ok((await redis.json.debugMemory('j')) > 0);
  await redis.vAdd('v', [1, 0], 'east');
  assert.deepEqual(await redis.vSim('v', [1, 0.1]), ['east']);
  await redis.xGroupCreate('s', 'g', '0', { MKSTREAM: true });
  const id = await redis.xAdd('s', '*', { a: '1' });
  const read = await redis.xReadGroup('g', 'c', { key: 's', id: '>' });
  assert.deepEqual(JSON.parse(JSON.stringify(read)), [
    { name: 's', messages: [{ id, message: { a: '1' } }] },
  ]);
  assert.equal((await redis.xInfoGroups('s'))[0].pending, 1);
  assert.deepEqual(await redis.multi().incr('n').incr('n').exec(), [1, 2]);
  await redis.watch('n');
  await other.incr('n');
  await assert.rejects(redis.multi().incr('n').exec(), WatchError);
  assert.equal((await redis.clientInfo()).id, await redis.clientId());

  const popped = other.blPop('jobs', 0);
  await redis.rPush('jobs', 'j1');
  assert.deepEqual(await popped, { key: 'jobs', element: 'j1' });
  const message = new Promise((resolve, reject) => {
    other.subscribe('chat', resolve).then(() => redis.publish('chat', 'hello'), reject);
  });
  assert.equal(await message, 'hello');
});

test("Debian's python3-redis", async () => {
  const script = fileURLToPath(new URL('python_redis.py', import.meta.url));
  await run('/usr/bin/python3', [script, `${server.respPort}`]);
  assert.equal(await cli(['get', 'python']), 'done\n');
});

test('a token is the password', async (t) => {
  const token = 'a-token-for-the-redis-tests';
  const args = ['--resp-listen', '127.0.0.1:0'];
  const guarded = await startServer({ args, env: { STRUCTD_TOKEN: token } });
  const url = `redis://default:${token}@127.0.0.1:${guarded.respPort}`;
  const clients = [new Redis(url), await createClient({ url }).connect()];
  t.after(() => Promise.all(clients.map((client) => client.quit())).finally(guarded.stop));
  assert.deepEqual([await clients[0].incr('n'), await clients[1].incr('n')], [1, 2]);
  assert.equal(await run('redis-cli', ['--no-auth-warning', '-u', url, 'incr', 'n']), '3\n');
  assert.match(await run('redis-cli', ['-p', `${guarded.respPort}`, 'get', 'n']), /^NOAUTH/);
});
