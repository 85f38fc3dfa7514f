// The page beside other clients: it follows their changes, takes nothing from them, and says only
// what is so.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';

import { POLLED_UPSTREAM, browserTest, numbered, valuesFor } from './dashboard-browser.js';

browserTest('a change made by curl appears with no reload', async (visit) => {
  await visit.open();
  await visit.sees('This server is empty');
  visit.curl('PUT /hash/user:1', { fields: { name: 'Ana' } });
  await visit.row('user:1').click();
  await visit.sees('Ana');
  visit.curl('PUT /hash/user:1/name', { value: 'Ben' });
  await visit.sees('Ben');

  visit.curl('POST /redis/pipeline', [
    ['DEL', 'user:1'],
    ['RPUSH', 'user:1', 'now a list'],
  ]);
  await visit.sees('now a list');
  await visit.sees('list', visit.row('user:1'));

  visit.curl('PUT /key/user:1/ttl', { ttl: 3599 });
  const countdown = visit.row('user:1').getByText(/59m/);
  const first = await countdown.innerText();
  await countdown.filter({ hasNotText: first }).waitFor();
  visit.curl('PUT /key/user:1/ttl', { ttl: 0.05 });
  await visit.sees('There is no such key');
  await visit.row('user:1').waitFor({ state: 'detached' });
});

browserTest('a stream is tailed, and browsing consumes nothing', async (visit) => {
  visit.curl('POST /list/jobs/push', { values: ['j1'] });
  visit.curl('PUT /stream/log/groups/workers');
  await visit.open('keys?key=jobs');
  await visit.sees('j1');
  await visit.row('log').click();
  await visit.sees('No entry here');
  visit.curl('POST /stream/log', { fields: { event: 'arrived' } });
  await visit.sees('arrived');

  await visit.key.getByLabel('Follow new entries').uncheck();
  visit.curl('POST /stream/log', { fields: { event: 'held back' } });
  await visit.sees('2 entries');
  await visit.sees('before=');
  assert.equal(await visit.key.getByText('held back').count(), 0);
  await visit.key.getByLabel('Follow new entries').check();
  await visit.sees('held back');

  await visit.key.getByRole('link', { name: 'Groups' }).click();
  await visit.sees('Pending and delayed in workers');
  const { consumers, pending, lag } = visit.curl('GET /stream/log/groups/workers');
  assert.deepEqual([consumers, pending, lag], [0, 0, 2]);
  assert.deepEqual(visit.curl('GET /list/jobs').values, ['j1']);
});

browserTest('there is one event stream, and a hidden tab lets go of it', async (visit) => {
  const { page } = visit;
  // The addresses of the event streams that are open.
  await page.addInitScript(`{ const real = fetch; window.streams = new Set(); window.fetch = (address, options) => {
    if (options.headers.get('Accept') === 'text/event-stream') {
      const stream = [decodeURIComponent(address)];
      streams.add(stream);
      options.signal.addEventListener('abort', () => streams.delete(stream));
    }
    return real(address, options);
  }; }`);
  const streamsAre = async (pattern) => {
    await page.waitForFunction(
      (source) => RegExp(source).test([...globalThis.streams].join(' ')),
      pattern.source,
    );
  };
  /** @param {boolean} hidden */
  const setHidden = (hidden) =>
    page.evaluate(`Object.defineProperty(document, 'hidden', {value: ${hidden}, configurable: true});
      document.dispatchEvent(new Event('visibilitychange'))`);

  visit.curl('POST /stream/log', { fields: { a: 'first' } });
  await visit.open('overview');
  await visit.sees('Biggest keys');
  await page.getByRole('link', { name: 'log' }).click();
  await visit.sees('first');
  await streamsAre(/^\S+\/key\/log$/);

  await setHidden(true);
  await streamsAre(/^$/);
  visit.curl('PUT /string/meanwhile', { value: 1 });
  visit.curl('POST /stream/log', { fields: { a: 'second' } });
  await setHidden(false);
  await visit.row('meanwhile').waitFor();
  await visit.sees('second');
  await visit.row('meanwhile').click();
  await streamsAre(/^\S+\/string\/meanwhile$/);
});

browserTest('keys and values stay text, and keep their bytes', async (visit) => {
  const markup = '<img src=x onerror=alert(1)>';
  const path = encodeURIComponent(markup);
  visit.curl(`PUT /hash/${path}`, { fields: { '<b>field</b>': '<script>alert(2)</script>' } });
  await visit.open();
  await visit.row(markup).click();
  await visit.sees('<b>field</b>');
  await visit.sees('<script>alert(2)</script>');
  await visit.press('Delete');
  await visit.sees(markup, visit.dialog);
  assert.equal(await visit.page.locator('body :is(b, script, img[src=x])').count(), 0);
  await visit.answer('Cancel');

  const bytes = { $base64: Buffer.from('\xc3\xa9\r\n\\x41\0\xff', 'latin1').toString('base64') };
  for (const [encoded, shown] of [
    ['%FF%00', '\\xFF\\x00'],
    ['..', '..'],
    ['a%2Fb%20%25%23%3F%26%3D%2B', 'a/b %#?&=+'],
  ]) {
    visit.curl(`PUT /hash/${encoded}/%FE`, { value: bytes });
    await visit.row(shown).click();
    await visit.page.reload();
    await visit.key.getByRole('heading', { name: shown, exact: true }).waitFor();
    await visit.press('Edit \\xFE');
    await visit.page.keyboard.press('Control+End');
    await visit.page.keyboard.type('!');
    await visit.submit('Save');
    const { value } = visit.curl(`GET /hash/${encoded}/%FE`);
    assert.equal(atob(value.$base64), `${atob(bytes.$base64)}!`);
  }
});

browserTest('"copy as curl" does in a shell what the button would do', async (visit) => {
  await visit.open();
  for (const [key, value] of [
    ["a b'[1]{2}", `it's "$HOME" \`id\` \\ é\n!`],
    ['..', '"'.repeat(70_000)],
  ]) {
    await visit.press('New key');
    await visit.fill({ Key: key, Value: value });
    await visit.runCopied(visit.dialog);
    await visit.answer('Cancel');
    assert.deepEqual(visit.redis(['GET', key]), [value]);
  }
  visit.redis(['SET', 'a]b}', 'found']);
  await visit.open('console');
  await visit.enter('GET /string/a]b}');
  assert.match(await visit.runCopied(visit.page.getByRole('log')), /found/);
});

browserTest(
  'it says when the server is away, and recovers',
  async (visit) => {
    visit.curl('PUT /string/k', { value: 'here' });
    await visit.open();
    await visit.row('k').waitFor();
    await visit.page.context().setOffline(true);
    await visit.row('k').click();
    await visit.sees('cannot be reached');
    const header = visit.page.getByRole('banner');
    await visit.sees('may be out of date', header);
    await visit.page.context().setOffline(false);
    await visit.sees('here');
    await header.getByRole('alert').waitFor({ state: 'detached' });
  },
  { expects: /ERR_INTERNET_DISCONNECTED/ },
);

browserTest(
  'a flood of changes turns the page to polling, and nothing is missed',
  async (visit) => {
    // To the page they all come in one second, however slow the machine.
    await visit.page.addInitScript('performance.now = () => 0');
    const listening = visit.page.waitForResponse(/\/events\?.*read0/);
    await visit.open('keys?key=n:0');
    await visit.sees('There is no such key');
    await listening;
    const values = Object.fromEntries(
      Array.from({ length: 30_000 }, (_, at) => [`n:${at}`, 'old']),
    );
    visit.curl('POST /strings/set', { values });
    await visit.sees('Polling', visit.page.getByRole('banner'));
    await visit.sees(/^30,000 keys$/);
    visit.curl('PUT /string/n:0', { value: 'polled' });
    await visit.sees('polled');
  },
);

browserTest('a server that hangs is not called live', async (visit) => {
  const header = visit.page.getByRole('banner');
  await visit.open();
  await visit.sees('This server is empty');
  await visit.page.evaluate(
    '{ const real = AbortSignal.timeout; AbortSignal.timeout = () => real(500); undefined }',
  );
  process.kill(visit.server.pid, 'SIGSTOP');
  try {
    await visit.sees('The server does not answer', header);
    await visit.sees('Not answering', header);
  } finally {
    process.kill(visit.server.pid, 'SIGCONT');
  }
  await visit.sees(/^(Live|Polling)$/, header);
});

browserTest('a key that is deleted while the tree loads is not counted', async (visit) => {
  visit.curl('POST /strings/set', valuesFor(numbered(100, 'a:')));
  await visit.open('keys?key=a:0');
  await visit.sees(/^100 keys$/);
  const reply = await visit.holdReply(/\/keys\?/);
  await visit.page.getByLabel('Filter by type').selectOption('string');
  await reply.arrived();
  visit.redis(['DEL', ...numbered(100, 'a:').slice(50), 'a:0']);
  await visit.sees('There is no such key');
  await reply.deliver();
  await visit.sees(/^49 keys$/);
});

browserTest('a live update leaves what is unfolded and scrolled as it is', async (visit) => {
  visit.redis(
    ['HSET', 'h', 'long', `${'x'.repeat(400)} the end`],
    ['SET', 's', 'first, and so on'],
  );
  await visit.openKey('h');
  await visit.press('Show more');
  visit.redis(['HSET', 'h', 'other', 'arrived']);
  await visit.sees('arrived');
  await visit.sees('the end');

  await visit.page.setViewportSize({ width: 375, height: 700 });
  await visit.openKey('s', '&view=hex');
  await visit.sees('first');
  const scrollLeft = 'document.querySelector("article pre").scrollLeft';
  await visit.page.evaluate(`${scrollLeft} = 90`);
  visit.redis(['SET', 's', 'second, and so on']);
  await visit.sees('second');
  assert.equal(await visit.page.evaluate(scrollLeft), 90);
});

browserTest('an emptied last page gives way to the one before', async (visit) => {
  const ids = numbered(101, '1-').map((_, at) => `${at + 1}-0`);
  visit.redis(...ids.map((id) => ['XADD', 'jobs', id, 'f', 'v']));
  visit.curl('PUT /stream/jobs/groups/g', { start: '0' });
  visit.curl('POST /stream/jobs/groups/g/read', { consumer: 'w', limit: 101 });
  await visit.openKey('jobs', '&view=groups');
  await visit.press('Next page');
  await visit.press('Acknowledge 101-0');
  await visit.submit('Acknowledge');
  await visit.sees(/^7-0$/);
  assert.equal(await visit.key.getByText('has been acknowledged').count(), 0);
});

browserTest(
  'the overview keeps up with the keys, counts RESP, and survives a restart',
  async (visit) => {
    await visit.open('overview');
    await visit.sees(/All 0 keys, on .*\d:\d\d/);
    visit.redis(['SET', 'late:comer', 'v']);
    await visit.page.getByRole('link', { name: 'late:comer' }).waitFor();
    await visit.press('Measure again');
    await visit.page.locator(':focus', { hasText: 'Measure again' }).waitFor();

    const rates = `Chart.getChart(document.querySelector('canvas')).data.datasets[0].data.map(({ y }) => y)`;
    execFileSync('redis-cli', ['-p', visit.server.respPort, '--pipe'], {
      input: 'PING\r\n'.repeat(50_000),
    });
    await visit.until(`${rates}.some((rate) => rate > 500)`);

    // To the page, this is a server that restarted while the tab was hidden, and so has been up longer.
    await visit.page.evaluate(`{ const real = fetch; window.fetch = async (address, options) => {
      const response = await real(address, options);
      if (!address.endsWith('/info')) return response;
      return Response.json({ ...(await response.json()), uptime: 1000, requests: 1, resp_commands: 0 });
    }; undefined }`);
    await visit.sees('up for 16m 40s');
    assert.ok((await visit.page.evaluate(rates)).every((rate) => rate >= 0));
  },
  { server: { args: ['--resp-listen', '127.0.0.1:0'] } },
);

browserTest(
  'the open key is followed by a live read, where nothing announces changes',
  async (visit) => {
    // With no timers that repeat, the page cannot poll.
    await visit.page.addInitScript('window.setInterval = () => 0');
    visit.redis(['ZADD', 'board', 1, 'ana']);
    await visit.openKey('board');
    await visit.sees('Polling', visit.page.getByRole('banner'));
    for (const score of [222, 333, 444]) {
      visit.redis(['ZADD', 'board', score, 'ana']);
      await visit.sees(String(score));
    }
    visit.redis(['DEL', 'board']);
    await visit.sees('There is no such key');
  },
  POLLED_UPSTREAM,
);
