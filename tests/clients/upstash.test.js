// @upstash/redis and @upstash/ratelimit, told nothing but the URL and a token.
import assert from 'node:assert/strict';
import { after, before, test } from 'node:test';
import { Ratelimit } from '@upstash/ratelimit';
import { Redis } from '@upstash/redis';
import { startServer } from './server.js';

const TOKEN = 'a-token-for-the-upstash-tests';

/** @type {Awaited<ReturnType<typeof startServer>>} */
let server;
/** @type {Redis} */
let redis;
const connect = (token = TOKEN, url = server.url) => new Redis({ url: `${url}/redis`, token });

before(async () => {
  server = await startServer({ env: { STRUCTD_TOKEN: TOKEN } });
  redis = connect();
});
after(() => server.stop());

test('values keep their shape', async () => {
  const values = ['text', 'OK', '', 'é 🙂\n\0', 42, -1.5, true, { a: [1, null] }, ['OK']];
  for (const value of values) {
    assert.equal(await redis.set('value', value, { ex: 100 }), 'OK');
    assert.deepEqual(await redis.get('value'), value);
  }
  assert.equal(await redis.get('absent'), null);
  assert.equal(await redis.type('value'), 'string');
  assert.equal(await redis.ping(), 'PONG');
});

test('every type answers in the shape that the SDK expects', async () => {
  await redis.hset('hash', { name: 'Ada', born: 1815 });
  assert.deepEqual(await redis.hgetall('hash'), { name: 'Ada', born: 1815 });
  assert.deepEqual(await redis.hmget('hash', 'name', 'died'), { name: 'Ada', died: null });
  assert.deepEqual(await redis.hexpire('hash', 'born', 100), [1]);
  await redis.rpush('list', 'a', 'b', 'c');
  assert.deepEqual(await redis.lpop('list', 2), ['a', 'b']);
  await redis.sadd('set', 'a');
  assert.deepEqual(await redis.smismember('set', ['a', 'b']), [1, 0]);
  await redis.zadd('zset', { member: 'a', score: 1.5 }, { member: 'b', score: 2 });
  assert.deepEqual(await redis.zrange('zset', 0, -1, { withScores: true }), ['a', 1.5, 'b', 2]);
  assert.equal(await redis.zincrby('zset', 1, 'a'), 2.5);
  const id = await redis.xadd('stream', '*', { kind: 'click' });
  assert.deepEqual(await redis.xrange('stream', '-', '+'), { [id]: { kind: 'click' } });
  await redis.geoadd('geo', { member: 'Oslo', longitude: 10.75, latitude: 59.91 });
  assert.equal(Math.round((await redis.geopos('geo', 'Oslo'))[0].lat), 60);
  await redis.json.set('json', '$', { tags: ['a'] });
  assert.deepEqual(await redis.json.arrappend('json', '$.tags', '"b"'), [2]);
  assert.deepEqual(await redis.json.get('json'), { tags: ['a', 'b'] });
  assert.deepEqual(await redis.scan(0, { match: 'zs*', count: 1000 }), ['0', ['zset']]);
});

test('calls that the SDK batches by itself succeed and fail one by one', async () => {
  await redis.set('word', 'x');
  const [first, failed, second] = await Promise.allSettled(
    ['batched', 'word', 'batched'].map((key) => redis.incr(key)),
  );
  assert.deepEqual([first, second], [1, 2].map((value) => ({ status: 'fulfilled', value })));
  assert.ok(failed.status === 'rejected');
  assert.match(failed.reason.message, /ERR value is not an integer/);
});

test('a bad value fails only its own call, though the SDK batches them', async () => {
  const values = ['first', NaN, '🙂'.slice(0, 1), 1e20];
  const calls = await Promise.allSettled(values.map((value, i) => redis.set(`mixed:${i}`, value)));
  const statuses = calls.map(({ status }) => status);
  assert.deepEqual(statuses, ['fulfilled', 'rejected', 'rejected', 'fulfilled']);
  assert.equal(await redis.get('mixed:3'), 1e20);
});

test('a scan with types, and a token in the query', async () => {
  const response = await fetch(`${server.url}/redis/rpush/typed/a?_token=${TOKEN}`, { method: 'POST' });
  assert.deepEqual(await response.json(), { result: 1 });
  assert.equal((await fetch(`${server.url}/redis/llen/typed?_token=wrong`)).status, 401);
  assert.equal((await fetch(`${server.url}/list/typed?_token=${TOKEN}`)).status, 401);
  const [, keys] = await redis.scan(0, { match: 'typed', count: 1000, withType: true });
  assert.deepEqual(keys, [{ key: 'typed', type: 'list' }]);
});

test('pipelines, transactions and scripts', async () => {
  assert.deepEqual(await redis.pipeline().set('p', 1).incr('p').get('p').exec(), ['OK', 2, 2]);
  assert.deepEqual(await redis.multi().set('m', 1).incr('m').get('m').exec(), ['OK', 2, 2]);
  const script = redis.createScript('return {redis.call("incrby", KEYS[1], ARGV[1]), "OK"}');
  assert.deepEqual(await script.exec(['m'], ['5']), [7, 'OK']);
});

test('subscribers get messages, by name and by pattern', async (t) => {
  const subscribers = [redis.subscribe('chat'), redis.psubscribe('ch*')];
  t.after(() => Promise.all(subscribers.map((subscriber) => subscriber.unsubscribe())));
  const next = (/** @type {any[]} */ ...names) =>
    Promise.all(names.map((name, i) => new Promise((done) => subscribers[i].on(name, done))));
  await next('subscribe', 'psubscribe');
  for (const message of [{ text: 'hello, you\nall' }, 42, 'one\r\ndata: message,chat,forged']) {
    const arrived = next('message', 'pmessage');
    assert.equal(await redis.publish('chat', message), 2);
    assert.deepEqual(await arrived, [
      { channel: 'chat', message },
      { pattern: 'ch*', channel: 'chat', message },
    ]);
  }
});

test('a channel cannot pass for another, and JSON on several lines stays JSON', async (t) => {
  const subscriber = redis.psubscribe('room*');
  t.after(() => subscriber.unsubscribe());
  await new Promise((done) => subscriber.on('psubscribe', done));
  const arrived = new Promise((done) => subscriber.on('pmessage', done));
  await redis.publish('room,1\n', '{\n "a": 1\n}\n');
  assert.deepEqual(await arrived, { pattern: 'room*', channel: 'room%2C1%0A', message: { a: 1 } });
});

test('a wrong token is an error that the SDK can read', async () => {
  await assert.rejects(connect('wrong').get('k'), { name: 'UpstashError', message: /token/ });
});

test('a server without tokens ignores the one that the SDK insists on', async (t) => {
  const open = await startServer();
  t.after(open.stop);
  assert.equal(await connect('anything', open.url).incr('n'), 1);
});

// So long that no window ends while a test runs.
const WINDOW = '100000 d';
const LIMITERS = {
  'fixed window': Ratelimit.fixedWindow(10, WINDOW),
  'sliding window': Ratelimit.slidingWindow(10, WINDOW),
  'token bucket': Ratelimit.tokenBucket(10, WINDOW, 10),
};

for (const [name, limiter] of Object.entries(LIMITERS)) {
  test(`the ${name} admits exactly its limit from racing clients`, async () => {
    // With a timeout, the limiter would also say yes when the server is slow to answer.
    const limit = () => new Ratelimit({ redis: connect(), limiter, timeout: 0 });
    const verdicts = await Promise.all(Array.from({ length: 64 }, () => limit().limit(name)));
    assert.equal(verdicts.filter(({ success }) => success).length, 10);
    assert.equal((await limit().getRemaining(name)).remaining, 0);
    await limit().resetUsedTokens(name);
    assert.equal((await limit().limit(name)).remaining, 9);
  });
}
