// The console runs what was meant and nothing else, and the reference's examples work.
import assert from 'node:assert/strict';

import { NO_JSON, browserTest } from './dashboard-browser.js';

browserTest('whatever may delete keys that it does not name asks first', async (visit) => {
  visit.redis(['SET', 'kept', 1]);
  await visit.open('console');
  const script = encodeURIComponent("return redis.call('flushall')");
  const items = encodeURIComponent('[{"method":"DELETE","path":"/keys?all=true"}]');
  for (const line of [
    'flushall',
    'POST /redis/flushall',
    'POST /redis/%66lushdb',
    'POST /redis/pipeline [["ping"], ["FLUSHALL"]]',
    'DELETE /keys?all=true',
    'POST /batch {"requests":[{"method":"delete","path":"/keys?all=true"}]}',
    'POST /batch {"requests":[{"method":"POST","path":"/redis","body":["flushall"]}]}',
    `EVAL "return redis.call('flushall')" 0`,
    `EVAL "return redis.call('flush' .. 'all')" 0`,
    'EVAL "return redis.call(ARGV[1])" 0 flushall',
    `POST /redis/eval/${script}/0`,
    `POST /redis/eval/${script} 0`,
    `POST /redis/eval?${script}&0`,
    "POST /redis/eval?_token=x&&return+redis.call('flushall')=0",
    'POST /redis [{"$base64":"Zmx1c2hhbGw="}]',
    'POST /redis/ ["flushall"]',
    'POST /redis/multi-exec [["flushdb"]]',
    `POST /batch?requests=${items}`,
  ]) {
    await visit.enter(line);
    await visit.submit('Cancel');
    assert.deepEqual(visit.redis(['GET', 'kept']), ['1'], line);
    await visit.prompt.press('Enter');
    await visit.submit('Run');
    await visit.page.locator('.result:first-child .status').waitFor();
    assert.deepEqual(visit.redis(['GET', 'kept'], ['SET', 'kept', 1]), [null, 'OK'], line);
  }
  await visit.enter(`EVAL "return redis.call('incr', 'kept')" 0`);
  await visit.sees('{"result":2}');
  await visit.enter("POST /redis/eval?return+redis.call('incr','kept')=0");
  await visit.sees('{"result":3}');
});

browserTest('a line is run as it was meant, or not at all', async (visit) => {
  visit.redis(
    ['MSET', 'a', 1, 'important', 2],
    ['HSET', 'CORP', 'ana', 1],
    ['HSET', 'CORP\\ana', 'f', 1],
  );
  await visit.open('console');
  for (const [line, reply] of [
    ['rename a key', 'read as search words'],
    ['DEL a\nGET important', 'one line at a time'],
    ['GET string/a', 'as in GET /string/a'],
    ['SET a "b"c', 'A quote is not closed'],
    ['DELETE /hash/CORP\\ana', '{"deleted":1}'],
    [`RPUSH q name="Ana Lima" 'it\\'s' "" "\\x41\\\\x41\\n" a\\b`, '{"result":5}'],
    ['POST /list/q/push {\n  "value": "last"\n}', '"size":6'],
  ]) {
    await visit.enter(line);
    await visit.sees(reply);
  }
  assert.deepEqual(
    visit.redis(['MGET', 'a', 'important'], ['HLEN', 'CORP'], ['LRANGE', 'q', 0, -1]),
    [['1', '2'], 1, ['name=Ana Lima', "it's", '', 'A\\x41\n', 'a\\b', 'last']],
  );

  await visit.enter('get a');
  await visit.sees('{"result":"1"}');
  await visit.prompt.fill('a draft');
  for (const [key, line] of [
    ['ArrowDown', 'a draft'],
    ['ArrowUp', 'get a'],
    ['ArrowDown', 'a draft'],
  ]) {
    await visit.prompt.press(key);
    assert.equal(await visit.prompt.inputValue(), line);
  }
});

browserTest('the reference is searched by purpose and by Redis command', async (visit) => {
  await visit.open('api');
  for (const [words, path] of Object.entries({
    expire: '/key/{key}/ttl',
    queue: '/list/{key}/push',
    counter: '/string/{key}/incr',
    leaderboard: '/zset/{key}',
    lock: '/string/{key}',
    transaction: '/batch',
    lua: '/redis',
    ZADD: '/zset/{key}/add',
  })) {
    await visit.page.getByLabel('Search operations').fill(words);
    const found = await visit.page.locator('summary code').allInnerTexts();
    assert.ok(found.includes(path) && found.length < 20, `${words}: ${found}`);
  }
});

// Only a server with a token makes tickets.
const TOKEN = 'the-token-of-an-admin';

browserTest(
  "the reference's examples run from top to bottom on an empty server",
  async (visit) => {
    // Firefox also runs this on the blank page that it starts with, which has no storage.
    await visit.page.addInitScript(
      `if (location.host) sessionStorage.setItem('structd.token', '${TOKEN}')`,
    );
    const headers = { Authorization: `Bearer ${TOKEN}` };
    await visit.open('api');
    await visit.page.getByRole('heading', { name: 'Hashes' }).waitFor();
    await visit.page.evaluate(
      'document.querySelectorAll("details").forEach((each) => (each.open = true))',
    );
    await visit.page.locator('details').last().getByText('Copy as curl').waitFor();
    const links = await visit.page
      .locator('details a.button')
      .evaluateAll((all) => all.map(({ href }) => href));
    assert.ok(links.length > 100);
    const failures = [];
    for (const link of links) {
      const [, method, path, body] = /^(\S+) (\S+) ?(.*)$/s.exec(
        decodeURIComponent(link.split('line=')[1]),
      );
      const response = await fetch(visit.server.url + path, {
        method,
        headers,
        body: body || undefined,
      });
      const reply = await response.text();
      if (!response.ok) failures.push(`${method} ${path} ${reply}`);
    }
    assert.deepEqual(failures, []);
  },
  { except: NO_JSON, isDurable: true, server: { env: { STRUCTD_TOKEN: TOKEN } } },
);
