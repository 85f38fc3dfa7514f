// Finding one's way: the tree, the other pages, and how every view looks.
import assert from 'node:assert/strict';

import { NO_JSON, NO_VECTORS, browserTest, numbered, valuesFor } from './dashboard-browser.js';

browserTest('the tree is searched, driven by keyboard, and kept by a reload', async (visit) => {
  const { page } = visit;
  visit.curl(
    'POST /strings/set',
    valuesFor([...numbered(6000, 'user:'), 'a[1]:x', 'a[1]:y', 'a1:z']),
  );
  visit.curl('PUT /set/user:admins/ana');
  await visit.open();
  await visit.sees(/^6,004 keys$/);

  await page.getByRole('tree').focus();
  for (const key of ['ArrowDown', 'ArrowRight', 'ArrowDown', 'ArrowDown', 'ArrowDown', 'Enter'])
    await page.keyboard.press(key);
  await visit.key.getByRole('heading', { name: 'user:2', exact: true }).waitFor();
  await page.keyboard.press('End');
  await visit.row('5,801 more').click();
  await page.keyboard.press('End');
  await visit.row('5,201 more').waitFor();
  await visit.row('799').waitFor();
  assert.ok((await page.getByRole('treeitem').count()) < 60, 'only the rows in sight exist');

  await page.keyboard.press('/');
  await page.keyboard.type('user:599?');
  await visit.sees(/^10 keys$/);
  visit.curl('POST /strings/set', valuesFor(['user:599x', 'user:599xx']));
  await visit.sees(/^11 keys$/);
  await page.reload();
  await visit.sees(/^11 keys$/);
  await visit.key.getByRole('heading', { name: 'user:2', exact: true }).waitFor();

  await page.getByLabel('Search keys').fill('');
  await page.getByLabel('Filter by type').selectOption('set');
  await visit.sees(/^1 key$/);
  await visit.open('keys?search=%5B1%5D');
  await visit.sees(/^2 keys$/);
  await page.getByRole('tree').press('Home');
  await page.keyboard.press('Delete');
  await visit.submit('Delete all');
  assert.deepEqual(visit.curl('GET /keys?match=a*').keys, [{ key: 'a1:z', type: 'string' }]);
});

browserTest('long collections come in pages', async (visit) => {
  visit.curl('POST /list/l/push', { values: numbered(150, 'item-') });
  visit.curl('PUT /hash/h', { fields: valuesFor(numbered(150, 'item-')).values });
  visit.curl('POST /set/s/add', { members: numbered(150, 'item-') });
  visit.curl('POST /zset/z/add', {
    members: numbered(150, 'item-').map((member, score) => ({ member, score })),
  });
  visit.curl(
    'POST /redis/pipeline',
    numbered(150, 'item-').map((item) => ['XADD', 'x', '*', 'f', item]),
  );
  for (const key of 'lhszx') {
    await visit.open(`keys?key=${key}`);
    await visit.sees(new RegExp(`curl .*/${key}\\?`));
    const items = () => visit.key.getByText(/^item-\d+$/).allInnerTexts();
    const first = await items();
    await visit.press('Next page');
    await visit.key.getByText(first[0], { exact: true }).waitFor({ state: 'detached' });
    assert.match(visit.page.url(), /page=2/);
    assert.equal(new Set([...first, ...(await items())]).size, 150, key);
  }
});

browserTest(
  'a long string comes in parts, cannot be saved cut, and downloads whole',
  async (visit) => {
    const value = `x${'é'.repeat(150_000)}the end`;
    visit.curl('PUT /string/long', { value });
    await visit.open('keys?key=long');
    await visit.press('Next page');
    await visit.sees('éthe end');
    assert.equal(await visit.key.getByRole('button', { name: 'Edit' }).count(), 0);
    assert.equal(await visit.download(), value);
  },
);

browserTest('a key is renamed, duplicated and given an expiry', async (visit) => {
  visit.curl('PUT /string/a', { value: 'v' });
  await visit.open('keys?key=a');
  for (const [button, verb, name] of [
    ['Rename', 'Rename', 'b'],
    ['Duplicate', 'Copy', 'c'],
  ]) {
    await visit.press(button);
    await visit.submit(verb, { 'New name': name });
    await visit.key.getByRole('heading', { name, exact: true }).waitFor();
  }
  assert.deepEqual(visit.curl('POST /strings/get', { keys: ['a', 'b', 'c'] }).values, [
    null,
    'v',
    'v',
  ]);
  await visit.press('Expiry');
  await visit.fill({ 'Time to live': 'soon' });
  await visit.answer('Save');
  await visit.sees('Write a time as', visit.dialog.getByRole('alert'));
  await visit.submit('Save', { 'Time to live': '1h 30m' });
  const { ttl } = visit.curl('GET /key/c');
  assert.ok(ttl > 5200 && ttl <= 5400, `${ttl}`);
  await visit.press('Expiry');
  await visit.submit('Save', { 'Time to live': '' });
  assert.equal(visit.curl('GET /key/c').ttl, null);
});

browserTest(
  'the overview has rates, memory by type and prefix, and the slow log',
  async (visit) => {
    visit.curl('PUT /string/cache:big', { value: 'x'.repeat(300_000) });
    visit.curl('PUT /hash/user:1', { fields: { a: 1 } });
    await visit.open('overview');
    for (const name of [
      /^string 1 [\d.]+ KiB/,
      /^user: 1 \d+ B/,
      /^cache:big [\d.]+ KiB/,
      /PUT \/hash\/\{key\} \/hash\/user:1/,
    ]) {
      await visit.page.getByRole('row', { name }).waitFor();
    }
    await visit.sees(/^Requests a second[\d.]+$/);
    await visit.sees(/^Mean latency of HTTP[\d.]+ [µm]s$/);
  },
  { server: { args: ['--slow-time-ms', '0'] } },
);

browserTest(
  'the reference leads to the console, which runs requests and commands',
  async (visit) => {
    const { page } = visit;
    await visit.open('api');
    const { paths } = visit.curl('GET /assets/openapi.json');
    const operations = Object.values(paths)
      .flatMap(Object.values)
      .filter((each) => each.operationId);
    await page.getByRole('heading', { name: 'Hashes' }).waitFor();
    assert.equal(await page.locator('summary').count(), operations.length);
    await page.evaluate(
      'document.querySelectorAll("details").forEach((each) => (each.open = true))',
    );
    await page.locator('details').last().getByText('Copy as curl').waitFor();

    await page.getByLabel('Search operations').fill('list push');
    await visit.sees(paths['/list/{key}/push'].post['x-complexity']);
    await page.locator('summary', { hasText: '/push' }).click();
    await page.getByRole('link', { name: 'Try it in the console' }).click();
    const prompt = page.getByLabel('Request or command');
    assert.match(await prompt.inputValue(), /^POST \/list\/jobs\/push \{/);
    assert.deepEqual(visit.curl('GET /keys').keys, [], 'a link runs nothing');
    await prompt.press('Enter');
    await visit.sees('"size":2');

    await prompt.fill('rpush jobs "two words\\n"');
    await prompt.press('Enter');
    await visit.sees('{"result":3}');
    assert.equal(visit.curl('GET /list/jobs/2').value, 'two words\n');
    await prompt.press('ArrowUp');
    assert.match(await prompt.inputValue(), /^rpush/);
  },
);

browserTest('any page of a long list can be reached, and is kept by a reload', async (visit) => {
  visit.curl('POST /list/l/push', { values: numbered(5000, 'item-') });
  await visit.openKey('l');
  await visit.sees('of 50');
  await visit.press('Last page');
  await visit.sees('item-4999');
  await visit.key.getByRole('spinbutton').selectText();
  await visit.page.keyboard.type('17');
  await visit.page.keyboard.press('Enter');
  await visit.sees('item-1600');
  await visit.page.reload();
  await visit.sees('item-1600');
  visit.redis(['LTRIM', 'l', 0, 249]);
  await visit.sees('item-249');
});

browserTest('the tree finds the open key, and tells names apart', async (visit) => {
  const { page } = visit;
  const long = (end) => `${'n'.repeat(200)}-${end}`;
  visit.curl(
    'POST /strings/set',
    valuesFor([...numbered(10_000, 'a'), 'z:1', 'z:2', long('one'), long('two')]),
  );
  visit.curl('PUT /string/raw%FF', { value: 1 });
  await visit.open('keys?key=a7777');
  await visit.sees(/^10,005 keys$/);
  await page.locator('.cursor[aria-selected=true]', { hasText: 'a7777' }).waitFor();
  await page.getByRole('tree').press('Home');
  await page.locator('.cursor[aria-expanded]', { hasText: 'z' }).waitFor();

  await page.getByLabel('Search keys').fill('\\xFF');
  await visit.sees(/^1 key$/);
  await page.getByLabel('Search keys').fill('nnn');
  for (const end of ['-one', '-two']) {
    const isInSight = await visit
      .row(end)
      .locator('bdi')
      .evaluate((name) => name.scrollWidth <= name.clientWidth);
    assert.ok(isInSight);
  }
});

browserTest('a key that no path can carry is read, downloaded and deleted', async (visit) => {
  for (const key of ['..', 'k'.repeat(20_000)]) {
    visit.redis(['SET', key, 'the value']);
    await visit.open(`keys?key=${key}`);
    await visit.sees('the value');
    assert.equal(await visit.download(), 'the value');
    await visit.press('Delete');
    await visit.submit('Delete');
    await visit.sees('This server is empty');
  }
});

browserTest('places in eastern North America open as a map, and times do not', async (visit) => {
  // In this month, a time in microseconds is a position near New York.
  const now = Date.parse('2026-10-13T07:14:32.666Z');
  await visit.page.addInitScript(`Date.now = () => ${now}`);
  const times = numbered(20, 'e').flatMap((name, at) => [now * 1000 - at * 987_654_321, name]);
  const measured = [-73.9856644, 40.7484405, 'a', -74.0445004, 40.6892494, 'b'];
  for (const [view, name, key, ...words] of [
    ['Map', 'GEOADD', 'shop', -74.006, 40.7128, 'New York'],
    [
      'Map',
      'GEOADD',
      'shops',
      -71.05977,
      42.35843,
      'a',
      -79.39864,
      43.70643,
      'b',
      -75.16362,
      39.95238,
      'c',
      -77.03637,
      38.89511,
      'd',
    ],
    ['Map', 'GEOADD', 'taxi:locations', ...measured],
    ['Ranking', 'ZADD', 'event', ...times.slice(0, 2)],
    ['Ranking', 'ZADD', 'events', ...times],
    ['Ranking', 'ZADD', 'taxi:locations:updatedAt', ...times],
  ]) {
    visit.redis([name, key, ...words]);
    await visit.openKey(key);
    assert.equal(await visit.key.locator('[aria-current]').innerText(), view, key);
  }
});

browserTest('a first view is not a wrong guess, and a radius search goes on', async (visit) => {
  const places = numbered(150, 'p').flatMap((name, at) => [13 + at / 1000, 52, name]);
  visit.redis(
    ['SET', 'lines', '{"a":1}\n{"b":2}\n'],
    ['GEOADD', 'geo', ...places, 13, 65.0666, 'far'],
  );
  await visit.openKey('lines');
  await visit.sees('{"b":2}');

  await visit.openKey('geo');
  for (const [label, text] of Object.entries({ Longitude: '13', Latitude: '52', Radius: '2000' }))
    await visit.key.getByLabel(label).fill(text);
  await visit.press('Search');
  await visit.sees('The nearest 100 places');
  await visit.press('Show more');
  await visit.sees('151 places within');
  await visit.sees(/^1,453\.3\d km$/);
});

browserTest(
  'a vector search takes a filter alone, or a typed vector',
  async (visit) => {
    visit.curl('PUT /vector/v/east', { vector: [1, 0], attributes: { n: 1 } });
    visit.curl('PUT /vector/v/north', { vector: [0, 1], attributes: { n: 2 } });
    await visit.openKey('v');
    await visit.sees('{"n":1}');
    await visit.key.getByLabel('Filter').fill('.n > 1');
    await visit.press('Search');
    await visit.key.getByText('{"n":1}').waitFor({ state: 'detached' });
    await visit.key.getByLabel('Like').fill('0, 1');
    await visit.press('Search');
    await visit.key.getByRole('row', { name: /^north .*1\.000/ }).waitFor();
  },
  { except: NO_VECTORS },
);

browserTest(
  'a phone reaches the guide, the deletion of a folder and every column',
  async (visit) => {
    const { page } = visit;
    visit.redis(['MSET', 'a:1', 1, 'a:2', 2, 'b', 3]);
    await visit.open();
    await page.getByRole('link', { name: 'Which type?' }).click();
    await visit.sees('What do you need to ask?');
    await page.getByRole('link', { name: 'All keys' }).click();
    await page.getByTitle('Delete these keys').click();
    await visit.sees('2 keys will be deleted', visit.dialog);

    const fits = (table) => table.evaluate((it) => it.scrollWidth <= it.clientWidth);
    await visit.open('overview');
    assert.ok(await fits(page.locator('.table', { hasText: 'Complexity' })));
    await visit.open('api?tag=Strings');
    await page.locator('summary').first().click();
    assert.ok(await fits(page.locator('.table', { hasText: 'Meaning' })));
  },
  { context: { viewport: { width: 375, height: 700 } }, server: { args: ['--slow-time-ms', '0'] } },
);

browserTest('Page Down scrolls what is shown', async (visit) => {
  const { page } = visit;
  visit.curl('POST /list/l/push', { values: numbered(100, 'item-') });
  await visit.openKey('l');
  await visit.sees('item-99');
  await page.keyboard.press('PageDown');
  await page.waitForFunction(() => globalThis.document.querySelector('.pane').scrollTop > 100);
  await page.getByRole('link', { name: 'API' }).click();
  await visit.sees('Hashes');
  await page.keyboard.press('PageDown');
  await page.waitForFunction(() => globalThis.document.querySelector('main').scrollTop > 100);
});

// Each place, and something that is there once it has loaded.
const VIEWS = {
  'keys?key=sample:banner': 'first flush',
  'keys?key=sample:session:9f2c41': '"currency"',
  'keys?key=sample:banner&view=hex': '00000010',
  'keys?key=sample:user:1001': 'ana@example.com',
  'keys?key=sample:emails': '"template"',
  'keys?key=sample:newsletter': 'Chiara',
  'keys?key=sample:leaderboard': '3,350',
  'keys?key=sample:orders': 'Darjeeling',
  'keys?key=sample:orders&view=groups': 'worker-2',
  'keys?key=sample:stats:days-with-orders': 'Bits set',
  'keys?key=sample:stats:visitors': 'Distinct members',
  'keys?key=sample:couriers': 'Click the plot',
  'keys?key=sample:order:7041': 'postcode',
  'keys?key=sample:teas': 'Nearest to Assam',
  overview: 'Biggest keys',
  console: 'DBSIZE',
  'api?tag=Lists': 'Queues',
};

for (const [colorScheme, width] of [
  ['light', 1280],
  ['dark', 1280],
  ['light', 360],
]) {
  browserTest(
    `every view of the sample data is accessible and fits: ${colorScheme}, ${width} pixels`,
    async (visit) => {
      await visit.open();
      await visit.sees('This server is empty');
      await visit.assertAccessible();
      await visit.press('Create: Vector set');
      await visit.assertAccessible();
      await visit.answer('Cancel');
      await visit.press('Load sample data');
      await visit.row('leaderboard').waitFor();
      for (const [place, sign] of Object.entries(VIEWS)) {
        await visit.open(place);
        await visit.sees(sign);
        await visit.assertAccessible();
        const overflowing = await visit.page
          .locator('html, main, .pane')
          .evaluateAll((all) => all.filter((each) => each.scrollWidth > each.clientWidth).length);
        assert.equal(overflowing, 0, place);
      }
    },
    { context: { colorScheme, viewport: { width, height: 760 } }, except: NO_JSON },
  );
}

browserTest('the chosen theme outlasts a reload', async (visit) => {
  const background = () => visit.page.evaluate('getComputedStyle(document.body).backgroundColor');
  await visit.open();
  const light = await background();
  await visit.press('Switch between light and dark');
  await visit.page.reload();
  await visit.sees('This server is empty');
  assert.notEqual(await background(), light);
});
