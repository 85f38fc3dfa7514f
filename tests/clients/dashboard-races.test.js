// Another client's change comes at the worst moment: between two reads, or in the middle of a click.
import assert from 'node:assert/strict';

import { NO_JSON, NO_VECTORS, browserTest, numbered, valuesFor } from './dashboard-browser.js';

/** Leaves the page with no event stream and no polling, so that it must put itself right. */
function silence(visit) {
  return visit.page.addInitScript(`{
    const real = fetch;
    window.fetch = (address, options) =>
      address.includes('/events?') ? new Promise(() => {}) : real(address, options);
    window.setInterval = () => 0;
  }`);
}

/**
 * @param {string} what
 * @param {[view: string, create: unknown[], read: RegExp][]} cases The key is `k`.
 * @param {object} [except]
 */
function replacedBeforeRead(what, cases, except) {
  browserTest(
    `${what} that is replaced just before it is read gives way to the new key`,
    async (visit) => {
      await silence(visit);
      for (const [view, create, read] of cases) {
        await visit.open('console');
        await visit.prompt.waitFor();
        visit.redis(['DEL', 'k'], create);
        const replacement = create[0] === 'SADD' ? 'RPUSH' : 'SADD';
        await visit.interpose(read, ['DEL', 'k'], [replacement, 'k', 'the successor']);
        await visit.openKey('k', `&view=${view}`);
        await visit.sees('the successor');
        assert.equal(await visit.key.getByRole('alert').count(), 0, `${create}`);
      }
    },
    { except },
  );
}

replacedBeforeRead('a key', [
  ['text', ['SET', 'k', 'v'], /GETRANGE/],
  ['bits', ['SETBIT', 'k', 9, 1], /\/bitmap\/k/],
  ['estimate', ['PFADD', 'k', 'a'], /\/hll\/k/],
  ['fields', ['HSET', 'k', 'f', 'v'], /\/hash\/k/],
  ['elements', ['RPUSH', 'k', 'a'], /\/list\/k/],
  ['members', ['SADD', 'k', 'a'], /\/set\/k/],
  ['ranking', ['ZADD', 'k', 1, 'a'], /\/zset\/k\?order/],
  ['map', ['GEOADD', 'k', 13, 52, 'a'], /\/geo\/k/],
  ['entries', ['XADD', 'k', '*', 'f', 'v'], /\/stream\/k/],
  ['groups', ['XGROUP', 'CREATE', 'k', 'g', 0, 'MKSTREAM'], /\/pending/],
]);

browserTest(
  'a document that is deleted just before it is read is called gone',
  async (visit) => {
    await silence(visit);
    visit.curl('PUT /json/k', { name: 'Ana' });
    await visit.openKey('k', '&view=query');
    await visit.key.getByLabel('JSONPath').fill('$.name');
    await visit.interpose(/\/query/, ['DEL', 'k']);
    await visit.press('Search');
    await visit.sees('There is no such key');

    visit.curl('PUT /json/k', { name: 'Ana' });
    const answered = await visit.interpose(/\/json\/k/, ['DEL', 'k']);
    await visit.open('keys?key=k');
    await answered();
    await visit.sees('There is no such key');
    assert.equal(await visit.key.getByRole('alert').count(), 0);
  },
  { except: NO_JSON },
);

browserTest(
  'a vector search whose member has just gone starts from another, or says so',
  async (visit) => {
    await silence(visit);
    for (const [at, name] of [...'abcd'].entries())
      visit.curl(`PUT /vector/k/${name}`, { vector: [1, at] });
    await visit.openKey('k');
    await visit.sees('Nearest to a');
    for (const [member, read, like, shown] of [
      ['a', /\/search/, '', 'Nearest to b'],
      ['b', /\/vector\/k\/b/, '', 'Nearest to c'],
      ['d', /\/search/, 'd', 'There is no member d'],
    ]) {
      await visit.interpose(read, ['VREM', 'k', member]);
      await visit.key.getByLabel('Like').fill(like);
      await visit.press('Search');
      await visit.sees(shown);
      assert.equal(await visit.key.getByRole('alert').count(), 0);
    }
  },
  { except: NO_VECTORS },
);

browserTest('a read of a wrong address is not taken for a removal', async (visit) => {
  await visit.page.addInitScript(`{
    const real = fetch;
    window.fetch = (address, options) =>
      real(address, { ...options, body: options.body?.replace('/list/', '/lust/') });
  }`);
  visit.redis(['RPUSH', 'k', 'a']);
  await visit.openKey('k');
  await visit.sees('There is no route for /lust/k', visit.key.getByRole('alert'));
});

browserTest('a redraw between press and release does not swallow the click', async (visit) => {
  const { page } = visit;
  visit.redis(['HSET', 'h', 'f', 'old']);
  await visit.openKey('h');
  await page.getByRole('button', { name: 'Edit f' }).hover();
  const reply = await visit.holdReply(/\/batch .*\/hash\/h\?/);
  visit.redis(['HSET', 'h', 'f', 'new', 'g', 'new']);
  await reply.arrived();
  await page.mouse.down();
  await reply.deliver();
  // The next read begins only when the one before has been drawn.
  visit.redis(['HSET', 'h', 'h', 'new']);
  await visit.sees('3 fields');
  await page.mouse.up();
  await visit.sees('Edit f', visit.dialog);
  await visit.answer('Cancel');
  await visit.sees(/^new$/);
});

browserTest('a tree that is read again lists as many keys as before', async (visit) => {
  visit.curl('POST /strings/set', valuesFor(numbered(1000, 'a:')));
  await visit.open();
  await visit.sees(/^1,000 keys$/);
  await visit.page.getByRole('tree').press('End');
  await visit.row('800 more').click();
  const reply = await visit.holdReply(/\/keys\?/);
  await visit.page.evaluate(`document.dispatchEvent(new Event('visibilitychange'))`);
  await reply.arrived();
  visit.redis(['SET', 'a:1000', 'v']);
  await reply.deliver();
  await visit.sees(/^1,001 keys$/);
  await visit.page.getByRole('tree').press('End');
  await visit.row('201 more').waitFor();
});

browserTest('opening a key loses no change that was still on its way', async (visit) => {
  // The first event stream has a backlog: once the second has opened it brings one event, and the
  // rest only when the page has closed either.
  await visit.page.addInitScript(`{
    const real = fetch;
    const [second, closing] = [Promise.withResolvers(), Promise.withResolvers()];
    const turns = [second.promise, closing.promise];
    let streams = 0;
    window.fetch = async (address, options) => {
      const response = await real(address, options);
      if (!address.includes('/events?')) return response;
      options.signal.addEventListener('abort', closing.resolve);
      if (streams++) return setTimeout(second.resolve), response;
      async function transform(text, output) {
        for (const block of text.split(/(?<=\\n\\n)/)) {
          if (block.includes('data:')) await turns.shift();
          if (!options.signal.aborted) output.enqueue(new TextEncoder().encode(block));
        }
      }
      const texts = response.body.pipeThrough(new TextDecoderStream());
      return new Response(texts.pipeThrough(new TransformStream({ transform })));
    };
  }`);
  visit.redis(['SET', 'opened', 'old']);
  await visit.open();
  await visit.sees('Live', visit.page.getByRole('banner'));
  await visit.sees(/^1 key$/);
  visit.curl('POST /strings/set', valuesFor(numbered(9, 'late')));
  await visit.row('opened').click();
  await visit.sees(/^10 keys$/);
  visit.redis(['SET', 'opened', 'renewed']);
  await visit.sees('renewed');
});

browserTest('a change is not lost while event streams are slow to open', async (visit) => {
  visit.redis(['MSET', 'first', 'v', 'second', 'v']);
  await visit.open();
  await visit.sees('Live', visit.page.getByRole('banner'));
  await visit.page.evaluate(`{
    const real = fetch;
    window.fetch = (address, options) =>
      address.includes('/events?') ? new Promise(() => {}) : real(address, options);
    undefined }`);
  for (const key of ['first', 'second']) {
    await visit.openKey(key);
    await visit.page.waitForTimeout(1000);
  }
  visit.redis(['SET', 'late', 'v']);
  await visit.row('late').waitFor();
});
