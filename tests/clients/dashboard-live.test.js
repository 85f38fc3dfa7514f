// The page beside other clients: it follows their changes, takes nothing from them, and does not
// write over them.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';

import { browserTest } from './dashboard-browser.js';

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
  await visit.sees('Pending in workers');
  const { consumers, pending, lag } = visit.curl('GET /stream/log/groups/workers');
  assert.deepEqual([consumers, pending, lag], [0, 0, 2]);
  assert.deepEqual(visit.curl('GET /list/jobs').values, ['j1']);
});

browserTest('there is one event stream, and a hidden tab lets go of it', async (visit) => {
  const { page } = visit;
  const streams = [];
  page.on(
    'request',
    (request) => request.headers().accept === 'text/event-stream' && streams.push(request),
  );
  /** @param {boolean} hidden */
  const setHidden = (hidden) =>
    page.evaluate(`Object.defineProperty(document, 'hidden', {value: ${hidden}, configurable: true});
      document.dispatchEvent(new Event('visibilitychange'))`);

  visit.curl('POST /stream/log', { fields: { a: 'first' } });
  await visit.open('overview');
  await visit.sees('Biggest keys');
  await page.getByRole('link', { name: 'log' }).click();
  await visit.sees('first');
  assert.equal(streams.length, 1);

  await Promise.all([
    page.waitForEvent('requestfailed', (request) => request === streams[0]),
    setHidden(true),
  ]);
  visit.curl('PUT /string/meanwhile', { value: 1 });
  visit.curl('POST /stream/log', { fields: { a: 'second' } });
  await setHidden(false);
  await visit.row('meanwhile').waitFor();
  await visit.sees('second');
  assert.equal(streams.length, 2);
});

browserTest(
  'an edit notices a concurrent change',
  async (visit) => {
    const cases = [
      ['s', 'PUT /string/s', 'Edit', 'Value'],
      ['h', 'PUT /hash/h/f', 'Edit f', 'Value'],
      ['l', 'PUT /list/l/0', 'Edit element 0', 'Value'],
      ['z', 'PUT /zset/z/m', 'Edit m', 'Score', 'score'],
      ['j', 'PUT /json/j', 'Edit /value', 'Value, as JSON'],
    ];
    visit.curl('POST /list/l/push', { value: 1 });
    for (const [key, write, button, label, member = 'value'] of cases) {
      const stored = () => Number(visit.curl(write.replace('PUT', 'GET'))[member]);
      visit.curl(write, { [member]: 1 });
      await visit.open(`keys?key=${key}`);
      await visit.key.getByRole('heading', { name: key, exact: true }).waitFor();
      await visit.press(button);
      await visit.fill({ [label]: '3' });
      visit.curl(write, { [member]: 2 });
      await visit.answer('Save');
      await visit.sees('changed elsewhere', visit.dialog);
      assert.equal(stored(), 2, write);
      await visit.submit('Overwrite');
      assert.equal(stored(), 3, write);
    }

    for (const [type, fields] of [
      ['String', {}],
      ['Sorted set', { Member: 'new', Score: '1' }],
    ]) {
      await visit.press('New key');
      await visit.answer(type);
      await visit.fill({ Key: type === 'String' ? 's' : 'z', ...fields });
      await visit.answer('Create');
      await visit.sees('already a key of that name', visit.dialog);
      await visit.answer('Cancel');
    }
    assert.equal(visit.curl('GET /string/s').value, '3');
    assert.equal(visit.curl('GET /zset/z').size, 1);
  },
  { expects: /status of (412|409)/ },
);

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
  const value = `it's "$HOME" \`id\` \\ é\n!`;
  await visit.open();
  await visit.press('New key');
  await visit.fill({ Key: "a b'[1]{2}", Value: value });
  await visit.answer('Copy as curl');
  await visit.sees('Copied', visit.dialog);
  execFileSync('sh', ['-c', await visit.page.evaluate('navigator.clipboard.readText()')], {
    stdio: 'pipe',
  });
  assert.deepEqual(visit.curl(`GET /string/${encodeURIComponent("a b'[1]{2}")}`), { value });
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
    await visit.open('keys?key=n:0');
    await visit.sees('There is no such key');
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
