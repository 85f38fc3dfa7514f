// Each type is created, edited and deleted through the page, and checked with curl.
import assert from 'node:assert/strict';

import { NO_JSON, NO_VECTORS, browserTest } from './dashboard-browser.js';

/**
 * @param {string} label The type's, in the dialog.
 * @param {Record<string, string>} fields
 * @param {Parameters<typeof browserTest>[1]} edit What to do with the new key, which is `t:k`.
 */
function lifeOf(label, fields, edit) {
  browserTest(
    `${label}: create, edit and delete`,
    async (visit) => {
      await visit.open();
      await visit.press('New key');
      await visit.answer(label);
      await visit.submit('Create', { Key: 't:k', 'Time to live': '2h', ...fields });
      await visit.row('t:k').waitFor();
      await edit(visit);
      assert.ok(visit.curl('GET /key/t:k').ttl > 7000, 'editing keeps the time to live');

      await visit.press('Delete');
      await visit.answer('Cancel');
      assert.equal(visit.curl('GET /keys').keys.length, 1);
      await visit.press('Delete');
      await visit.submit('Delete');
      await visit.sees('This server is empty');
      assert.deepEqual(visit.curl('GET /keys').keys, []);
    },
    { except: { JSON: NO_JSON, 'Vector set': NO_VECTORS }[label] },
  );
}

lifeOf('String', { Value: 'two\nlines' }, async (visit) => {
  await visit.sees('two lines');
  await visit.press('Edit');
  await visit.submit('Save', { Value: '9007199254740992' });
  await visit.press('+1');
  await visit.sees('9007199254740993');
  await visit.key.getByRole('link', { name: 'Hex' }).click();
  await visit.sees('39 30 30 37');
  await visit.press('Edit');
  await visit.submit('Save', { Value: '00 FF' });
  assert.deepEqual(visit.curl('GET /string/t:k'), { value: { $base64: 'AP8=' } });
});

lifeOf('Hash', { Fields: 'name = Ana\nsite: https://example.com' }, async (visit) => {
  await visit.press('Edit name');
  await visit.submit('Save', { Value: 'Ben' });
  await visit.page.locator('[aria-label="Edit name"]:focus').waitFor();
  await visit.press('Set fields');
  await visit.submit('Set', { Fields: '{"age": 31, "extra": "x"}' });
  await visit.press('Remove extra');
  await visit.submit('Remove');
  const expected = { name: 'Ben', site: 'https://example.com', age: '31' };
  assert.deepEqual(visit.curl('GET /hash/t:k').fields, expected);
  await visit.key.getByRole('searchbox').fill('age');
  await visit.key.getByText(/^Ben$/).waitFor({ state: 'detached' });
  await visit.sees(/^31$/);
});

lifeOf('List', { Values: 'a\nb\na\nc' }, async (visit) => {
  await visit.press('Edit element 1');
  await visit.submit('Save', { Value: 'B' });
  await visit.press('Remove element 2');
  await visit.submit('Remove');
  assert.deepEqual(visit.curl('GET /list/t:k').values, ['a', 'B', 'c']);
  await visit.press('Push values');
  await visit.submit('Push', { Values: 'd' });
  await visit.press('Pop');
  await visit.submit('Pop');
  assert.deepEqual(visit.curl('GET /list/t:k').values, ['B', 'c', 'd']);
});

lifeOf('Set', { Members: 'ana\nben' }, async (visit) => {
  await visit.press('Add members');
  await visit.submit('Add', { Members: 'cy' });
  await visit.press('Remove ana');
  await visit.submit('Remove');
  assert.deepEqual(visit.curl('GET /set/t:k').members.sort(), ['ben', 'cy']);
});

lifeOf('Sorted set', { Member: 'ana', Score: '3,100' }, async (visit) => {
  await visit.press('Add a member');
  await visit.submit('Add', { Member: 'ben', Score: '0.1' });
  await visit.press('Edit ben');
  await visit.submit('Save', { Score: '3200' });
  await visit.key.getByRole('row', { name: /^1 ben 3,200/ }).waitFor();
  await visit.key.getByRole('row', { name: /^2 ana 3,100/ }).waitFor();
  await visit.press('Remove ana');
  await visit.submit('Remove');
  assert.deepEqual(visit.curl('GET /zset/t:k').members, [{ member: 'ben', score: 3200 }]);
});

lifeOf('Stream', { Fields: 'item = tea' }, async (visit) => {
  await visit.press('Add an entry');
  await visit.submit('Add', { Fields: 'item = cake' });
  const [first, second] = visit.curl('GET /stream/t:k').entries.map(({ id }) => id);

  await visit.key.getByRole('link', { name: 'Groups' }).click();
  await visit.press('Add a group');
  await visit.submit('Add', { Name: 'cooks' });
  await visit.key.getByRole('row', { name: /^cooks 0-0 0 0 0 2/ }).waitFor();
  visit.curl('POST /stream/t:k/groups/cooks/read', { consumer: 'w1' });
  await visit.press(`Acknowledge ${first}`);
  await visit.submit('Acknowledge');
  await visit.press(`Claim ${second}`);
  await visit.submit('Claim', { 'For the consumer': 'w2' });
  const { pending } = visit.curl('GET /stream/t:k/groups/cooks/pending');
  assert.deepEqual(
    pending.map(({ id, consumer }) => [id, consumer]),
    [[second, 'w2']],
  );

  await visit.key.getByRole('link', { name: 'Entries' }).click();
  await visit.press(`Remove entry ${first}`);
  await visit.submit('Remove');
  assert.deepEqual(visit.curl('GET /stream/t:k').entries, [
    { id: second, fields: { item: 'cake' } },
  ]);
});

lifeOf(
  'JSON',
  { Document: '{"id": 9007199254740993, "a/b": {"n": 1}, "tags": ["x"]}' },
  async (visit) => {
    await visit.sees('9007199254740993');
    await visit.press('Edit /a~1b/n');
    await visit.submit('Save', { 'Value, as JSON': '[true]' });
    await visit.press('Add to /tags');
    await visit.submit('Add', { 'Value, as JSON': '"y"' });
    await visit.sees('"y"');
    await visit.press('Remove /tags/0');
    await visit.submit('Remove');
    await visit.key.getByText('"x"').waitFor({ state: 'detached' });
    await visit.press('Edit');
    await visit.submit('Save');
    const expected = '{"id":9007199254740993,"a/b":{"n":[true]},"tags":["y"]}\n';
    assert.equal(visit.curlText('GET /json/t:k'), expected);

    await visit.key.getByRole('link', { name: 'Query' }).click();
    await visit.key.getByLabel('JSONPath').fill('$.tags[0]');
    await visit.press('Search');
    await visit.sees('[ "y" ]');
  },
);

lifeOf('Bitmap', { Offset: '9' }, async (visit) => {
  await visit.key.getByRole('button', { name: 'Bit 9', pressed: true }).waitFor();
  await visit.press('Bit 3');
  await visit.key.getByRole('button', { name: 'Bit 3', pressed: true }).waitFor();
  await visit.page.keyboard.press('ArrowRight');
  await visit.page.keyboard.press('Enter');
  await visit.key.getByRole('button', { name: 'Bit 4', pressed: true }).waitFor();
  assert.deepEqual(visit.curl('GET /bitmap/t:k'), { count: 3, first_set: 3, first_clear: 0 });
});

lifeOf('HyperLogLog', { Members: 'a\nb\na' }, async (visit) => {
  await visit.sees('estimated2');
  await visit.press('Add members');
  await visit.submit('Add', { Members: 'c' });
  await visit.sees('estimated3');
});

lifeOf('Geo', { Member: 'lisbon', Longitude: '-9.14', Latitude: '38.72' }, async (visit) => {
  await visit.press('Add a place');
  await visit.submit('Add', { Member: 'porto', Longitude: '0', Latitude: '0' });
  await visit.press('Edit porto');
  await visit.submit('Save', { Longitude: '-8.61', Latitude: '41.15' });
  assert.equal(visit.curl('GET /geo/t:k/porto').lat.toFixed(2), '41.15');
  for (const [label, text] of [
    ['Longitude', '-9'],
    ['Latitude', '39'],
    ['Radius in km', '50'],
  ]) {
    await visit.key.getByLabel(label).fill(text);
  }
  await visit.press('Search');
  await visit.sees('1 place within 50 km');
  await visit.key.getByRole('row', { name: /^lisbon .* 33\.\d\d km/ }).waitFor();
});

lifeOf('Vector set', { Member: 'east', Vector: '1, 0' }, async (visit) => {
  await visit.press('Add a vector');
  await visit.submit('Add', { Member: 'north', Vector: '[0, 1]', Attributes: '{"n": 1}' });
  await visit.key.getByRole('row', { name: /^north .*0\.500/ }).waitFor();
  await visit.press('Edit north');
  await visit.submit('Save', { Vector: '-1 0', Attributes: '{"n": 2}' });
  await visit.key.getByRole('row', { name: /^north \{"n":2\} 0\.000/ }).waitFor();
  await visit.press('Remove east');
  await visit.submit('Remove');
  assert.deepEqual(visit.curl('GET /vector/t:k').members, ['north']);
});

browserTest(
  'a refused search says why under its fields, and takes the last answer away',
  async (visit) => {
    visit.curl('PUT /json/doc', { name: 'Ana' });
    visit.curl('PUT /geo/places/lisbon', { lon: -9.14, lat: 38.72 });
    visit.curl('PUT /vector/ways/east', { vector: [1, 0] });
    const area = { Longitude: '-9', Latitude: '39', 'Radius in km': '50' };
    /** @type {[string, Record<string, string>, Record<string, string>, string][]} */
    const searches = [
      ['doc&view=query', { JSONPath: '$.name' }, { JSONPath: 'name[' }, '"Ana"'],
      ['places', area, { Latitude: '99' }, '1 place within'],
      ['ways', { Like: 'east' }, { Like: '[1, 2, 3]' }, 'Nearest to east'],
    ];
    for (const [place, good, bad, answer] of searches) {
      await visit.open(`keys?key=${place}`);
      for (const fields of [good, bad, good]) {
        for (const [label, text] of Object.entries(fields))
          await visit.key.getByLabel(label).fill(text);
        await visit.press('Search');
        const [isBad, refusal] = [fields === bad, visit.key.locator('form').getByRole('alert')];
        await refusal.waitFor({ state: isBad ? 'visible' : 'detached' });
        await visit.key.getByText(answer).waitFor({ state: isBad ? 'detached' : 'visible' });
      }
    }
  },
  { except: NO_JSON },
);

browserTest('a group shows its delayed, pending and dead jobs, and retries them', async (visit) => {
  const group = '/stream/jobs/groups/g';
  const add = (job, more) => visit.curl('POST /stream/jobs', { fields: { job }, ...more }).id;
  const read = (consumer, more) => visit.curl(`POST ${group}/read`, { consumer, ...more }).entries;
  visit.curl(`PUT ${group}`);
  const dead = add('poison');
  read('w1');
  visit.curl(`POST ${group}/nack`, { consumer: 'w1', ids: [dead] });
  const stuck = add('stuck');
  read('w1', { max_deliveries: 1, dead_letter: 'failed' });
  add('later', { delay: 7000 });
  // Another queue has a group of the same name, and the same stream for its dead letters.
  visit.curl('POST /stream/mail', { fields: { job: 'foreign' } });
  visit.curl('PUT /stream/mail/groups/g');
  for (const consumer of ['w1', 'w2'])
    visit.curl('POST /stream/mail/groups/g/read', {
      consumer,
      claim_after: 0,
      max_deliveries: 1,
      dead_letter: 'failed',
    });
  assert.equal(visit.curl('GET /stream/failed').size, 2);

  await visit.openKey('jobs', '&view=groups');
  for (const name of [/later .*Delayed, due in 1h 5\dm/, /stuck w1 for/, /poison failed 1/])
    await visit.key.getByRole('row', { name }).waitFor();
  await visit.press(`Retry ${stuck}`);
  await visit.submit('Retry');
  await visit.press(`Retry dead job ${dead}`);
  await visit.submit('Retry');
  await visit.sees('None was found');
  assert.deepEqual(
    read('w2').map(({ fields }) => fields),
    [{ job: 'stuck' }, { job: 'poison' }],
  );

  await visit.sees(/^w2$/);
  await visit.press(`Acknowledge ${stuck}`);
  visit.redis(['XCLAIM', 'jobs', 'g', 'w3', 0, stuck]);
  await visit.submit('Acknowledge');
  await visit.sees('has moved on', visit.toast);
  assert.equal(visit.curl(`GET ${group}`).pending, 2);

  // The dialog stays open for an hour, and half way through it w4 takes the job.
  await visit.press(`Claim ${stuck}`);
  await visit.page.evaluate(
    '{ const later = performance.now() + 3_600_000; performance.now = () => later; undefined }',
  );
  visit.redis(['XCLAIM', 'jobs', 'g', 'w4', 0, stuck, 'IDLE', 1_800_000]);
  await visit.submit('Claim', { 'For the consumer': 'w5' });
  assert.equal(visit.curl(`GET ${group}/pending?consumer=w4`).pending[0]?.id, stuck);
});
