// A write changes only what the user meant, with the input as it was typed, and says what it did.
import assert from 'node:assert/strict';

import {
  CONFLICTS,
  NO_FIELD_TTL,
  NO_JSON,
  NO_VECTORS,
  browserTest,
  numbered,
  valuesFor,
} from './dashboard-browser.js';

const overrides = (visit) => visit.dialog.getByRole('alert').getByRole('button').count();

browserTest(
  'a conflict shows the present value, and Overwrite is held to that value',
  async (visit) => {
    visit.curl('POST /list/l/push', { value: 1 });
    for (const [key, path, button, label, member] of [
      ['s', '/string/s', 'Edit', 'Value', 'value'],
      ['h', '/hash/h/f', 'Edit f', 'Value', 'value'],
      ['l', '/list/l/0', 'Edit element 0', 'Value', 'value'],
      ['z', '/zset/z/m', 'Edit m', 'Score', 'score'],
    ]) {
      const store = (number) => visit.curl(`PUT ${path}`, { [member]: number });
      const stored = () => Number(visit.curl(`GET ${path}`)[member]);
      store(1);
      await visit.openKey(key);
      await visit.press(button);
      store(222);
      await visit.isRefused('Save', /^222$/, { [label]: '4' });
      store(333);
      await visit.isRefused('Overwrite', /^333$/);
      assert.equal(stored(), 333, path);
      await visit.submit('Overwrite');
      assert.equal(stored(), 4, path);
    }
  },
  CONFLICTS,
);

browserTest(
  'a list that has shifted is not written by index',
  async (visit) => {
    for (const [key, values] of [
      ['jobs', ['job-A', 'job-B', 'job-C', 'job-D']],
      ['twins', ['a', 'same', 'same', 'b']],
    ]) {
      visit.redis(['RPUSH', key, ...values]);
      await visit.openKey(key);
      await visit.press('Edit element 1');
      visit.redis(['LPOP', key], ['RPUSH', key, 'new']);
      await visit.isRefused('Save', 'have shifted', { Value: 'edited' });
      assert.equal(await overrides(visit), 0);
      assert.deepEqual(visit.curl(`GET /list/${key}`).values, [...values.slice(1), 'new']);
    }
    await visit.openKey('jobs');
    await visit.press('Pop');
    await visit.sees('job-B', visit.dialog);
    visit.redis(['LPOP', 'jobs']);
    await visit.isRefused('Pop', 'job-C');
    await visit.submit('Pop that instead');
    await visit.sees('Popped job-C', visit.toast);
  },
  CONFLICTS,
);

browserTest(
  'a place in a document is known by the element that holds it',
  async (visit) => {
    const lines = ['pen', 'ink', 'pad'].map((sku) => ({ sku, qty: 1 }));
    const value = { 'Value, as JSON': '5' };
    visit.curl('PUT /json/o', { lines });
    await visit.openKey('o');
    await visit.press('Edit /lines/1/qty');
    visit.curl('DELETE /json/o?pointer=/lines/0');
    await visit.isRefused('Save', 'have shifted', value);
    assert.equal(await overrides(visit), 0);
    assert.deepEqual(visit.curl('GET /json/o'), { lines: lines.slice(1) });
    await visit.answer('Cancel');

    await visit.sees('[ 2 items ]');
    await visit.press('Edit /lines/1/qty');
    visit.curl('PUT /json/o?pointer=/lines/1/qty', 77);
    await visit.isRefused('Save', '77', value);
    await visit.submit('Overwrite');

    await visit.press('Add to the document');
    visit.curl('PUT /json/o?pointer=/note', '"theirs"');
    await visit.isRefused('Add', '"theirs"', { Name: 'note', ...value });
    await visit.answer('Cancel');
    assert.deepEqual(visit.curl('GET /json/o'), {
      lines: [lines[1], { sku: 'pad', qty: 5 }],
      note: 'theirs',
    });
  },
  { ...CONFLICTS, except: NO_JSON },
);

browserTest(
  'a vector is not edited or replaced over what the user has not seen',
  async (visit) => {
    visit.curl('PUT /vector/v/a', { vector: [1, 0], attributes: { n: 1 } });
    await visit.openKey('v');
    await visit.press('Edit a');
    visit.curl('PUT /vector/v/a', { vector: [1, 0], attributes: { n: 1, theirs: 2 } });
    await visit.isRefused('Save', '"theirs":2', { Attributes: '{"n": 5}' });
    await visit.answer('Cancel');
    await visit.press('Add a vector');
    await visit.isRefused('Add', 'already one of that name', { Member: 'a', Vector: '0 1' });
    assert.deepEqual(visit.curl('GET /vector/v/a').attributes, { n: 1, theirs: 2 });
  },
  { ...CONFLICTS, except: NO_VECTORS },
);

browserTest(
  'adding and creating ask before they replace, and removing notices a change',
  async (visit) => {
    visit.redis(['ZADD', 'z', 41, 'm'], ['GEOADD', 'g', 9, 45, 'm'], ['HSET', 'h', 'm', 'old']);
    const contents = () =>
      visit.redis(['ZSCORE', 'z', 'm'], ['ZSCORE', 'g', 'm'], ['HGETALL', 'h']);
    const before = contents();
    for (const [key, button, fields, present] of [
      ['z', 'Add a member', { Member: 'm', Score: '1' }, '41'],
      ['g', 'Add a place', { Member: 'm', Longitude: '1', Latitude: '1' }, '45.00000'],
      ['h', 'Set fields', { Fields: 'm = new\nn = 2' }, 'm = old'],
    ]) {
      await visit.openKey(key);
      await visit.press(button);
      await visit.isRefused(button.split(' ')[0], present, fields);
    }
    assert.deepEqual(contents(), before);
    await visit.submit('Overwrite');
    await visit.sees(/^new$/);

    await visit.press('Remove m');
    visit.redis(['HSET', 'h', 'm', 'theirs']);
    await visit.isRefused('Remove', 'theirs');
    await visit.submit('Remove anyway');
    assert.deepEqual(visit.curl('GET /hash/h').fields, { n: '2' });

    await visit.press('New key');
    await visit.isRefused('Create', 'A zset of 1 member', { Key: 'z' });
    assert.equal(await overrides(visit), 0);
  },
  CONFLICTS,
);

browserTest(
  'a rename overwrites only the key that it has shown',
  async (visit) => {
    visit.redis(['MSET', 'a', 'mine', 'b', 'checked', 'c', 'precious']);
    await visit.openKey('a');
    await visit.press('Rename');
    await visit.isRefused('Rename', 'checked', { 'New name': 'b' });
    await visit.fill({ 'New name': 'c' });
    assert.equal(await overrides(visit), 0);
    await visit.isRefused('Rename', 'checked', { 'New name': 'b' });
    await visit.submit('Overwrite');
    assert.deepEqual(visit.redis(['MGET', 'a', 'b', 'c']), [[null, 'mine', 'precious']]);
  },
  CONFLICTS,
);

browserTest('a write whose reply was lost can be tried again, and runs once', async (visit) => {
  visit.redis(['RPUSH', 'q', 'a', 'a', 'a'], ['SET', 'n', 5]);
  await visit.openKey('q');
  for (const [button, fields, pattern, size] of [
    ['Push values', { Values: 'b' }, /\/push/, 4],
    ['Pop', {}, /\/pop/, 3],
  ]) {
    const [verb] = button.split(' ');
    const reply = await visit.holdReply(pattern);
    await visit.press(button);
    await Promise.all([visit.isRefused(verb, 'may have taken effect', fields), reply.lose()]);
    await visit.submit(verb);
    assert.deepEqual(visit.redis(['LLEN', 'q']), [size]);
  }

  const late = await visit.holdReply(/\/push/);
  await visit.press('Push values');
  await visit.fill({ Values: 'c' });
  await visit.answer('Push');
  await visit.submit('Close');
  await late.lose();
  await visit.press('Try again');
  await visit.sees('Saved', visit.toast);
  assert.deepEqual(visit.redis(['LLEN', 'q']), [4]);

  await visit.openKey('n');
  const reply = await visit.holdReply(/\/incr/);
  await visit.press('+1');
  await reply.lose();
  await visit.press('Try again');
  await visit.sees('It is now 6', visit.toast);
});

browserTest(
  'JSON keeps its order and its digits',
  async (visit) => {
    const text = '{"30":1.5,"7":9007199254740993}';
    visit.curl('PUT /json/doc', text);
    visit.redis(['SET', 'text', text]);
    for (const [key, label] of [
      ['doc', 'Value, as JSON'],
      ['text', 'Value'],
    ]) {
      await visit.openKey(key);
      await visit.sees(/30\D*1\.5\D*7\D*9007199254740993/);
      await visit.press('Edit');
      const shown = await visit.dialog.getByLabel(label).inputValue();
      await visit.submit('Save', { [label]: shown.replace('1.5', '2.5') });
    }
    const edited = text.replace('1.5', '2.5');
    assert.deepEqual(visit.redis(['JSON.GET', 'doc'], ['GET', 'text']), [edited, edited]);
    await visit.open('console');
    await visit.enter(`PUT /json/typed ${text}`);
    await visit.sees('"ok"');
    await visit.enter('GET /json/typed');
    await visit.sees(text, visit.page.locator('pre'));
  },
  { except: NO_JSON },
);

browserTest(
  "a field's time to live is shown, and outlasts an edit",
  async (visit) => {
    visit.curl('PUT /hash/h/code', { value: 'a', field_ttl: 7000 });
    await visit.openKey('h');
    await visit.sees(/1h 5\dm/);
    await visit.press('Edit code');
    await visit.submit('Save', { Value: 'b' });
    const [value, [ttl]] = visit.redis(['HGET', 'h', 'code'], ['HTTL', 'h', 'FIELDS', 1, 'code']);
    assert.ok(value === 'b' && ttl > 6000);

    // Here the page has never seen the time to live.
    visit.redis(['HSET', 'g', 'edited', 'a', 'set', 'a']);
    await visit.openKey('g');
    await visit.press('Edit edited');
    visit.redis(['HEXPIRE', 'g', 7000, 'FIELDS', 1, 'edited']);
    await visit.submit('Save', { Value: 'b' });
    await visit.key.getByRole('searchbox').fill('other');
    await visit.sees('No field here');
    visit.redis(['HEXPIRE', 'g', 7000, 'FIELDS', 1, 'set']);
    await visit.press('Set fields');
    await visit.isRefused('Set', 'set = a', { Fields: 'set = b' });
    await visit.submit('Overwrite');
    const [values, ttls] = visit.redis(['HVALS', 'g'], ['HTTL', 'g', 'FIELDS', 2, 'edited', 'set']);
    assert.deepEqual(values, ['b', 'b']);
    assert.ok(Math.min(...ttls) > 6000, `${ttls}`);
  },
  { ...CONFLICTS, except: NO_FIELD_TTL },
);

browserTest('a form keeps what was typed, and refuses what is unclear or blank', async (visit) => {
  await visit.open();
  await visit.press('New key');
  await visit.fill({ Key: 'k', 'Time to live': '89900' });
  for (const [type, fields, reason] of [
    ['List', { Values: ' \n' }, 'Values is empty'],
    ['Set', { Members: ' ' }, 'Members is empty'],
    ['Sorted set', { Member: 'm', Score: '0,125' }, 'decimals with a point'],
    ['Hash', { Fields: '{}' }, 'no field'],
    ['Hash', { Fields: '{"name":null}' }, 'name is null'],
  ]) {
    await visit.answer(type);
    await visit.isRefused('Create', reason, fields);
  }
  await visit.submit('Create', { Fields: 'url: http://x.test/?a=b' });
  assert.deepEqual(visit.curl('GET /hash/k').fields, { url: 'http://x.test/?a=b' });

  const deadline = visit.redis(['PEXPIRETIME', 'k']);
  await visit.press('Expiry');
  await visit.submit('Save');
  await visit.sees('Nothing was changed', visit.toast);
  await visit.press('Expiry');
  for (const text of ['86 400', '1h30'])
    await visit.isRefused('Save', 'needs its unit', { 'Time to live': text });
  assert.deepEqual(visit.redis(['PEXPIRETIME', 'k']), deadline);
  assert.ok(visit.curl('GET /key/k').ttl > 89_000);
});

browserTest(
  'nothing is called removed or deleted that was not',
  async (visit) => {
    visit.redis(['SADD', 's', 'a', 'b']);
    await visit.openKey('s');
    await visit.press('Remove a');
    visit.redis(['SREM', 's', 'a']);
    await visit.submit('Remove');
    await visit.sees('Nothing was removed', visit.toast);
    await visit.press('Duplicate');
    await visit.submit('Copy', { 'New name': 't' });
    await visit.sees('Copied to t', visit.toast);

    await visit.openKey('t');
    await visit.press('Delete');
    await visit.sees('A set of 1 member', visit.dialog);
    visit.redis(['DEL', 't'], ['SET', 't', 'another']);
    await visit.isRefused('Delete', 'another');
    visit.redis(['DEL', 't']);
    await visit.isRefused('Delete anyway', 'no longer there');
  },
  CONFLICTS,
);

browserTest(
  'a write that is under way offers no Cancel, and Back closes a dialog',
  async (visit) => {
    visit.redis(['MSET', 'a', 1, 'b', 2]);
    await visit.openKey('a');
    await visit.openKey('b');
    await visit.press('Edit');
    await visit.page.evaluate('history.back()');
    await visit.dialog.waitFor({ state: 'detached' });

    await visit.key.getByRole('heading', { name: 'a', exact: true }).waitFor();
    const reply = await visit.holdReply(/DELETE/);
    await visit.press('Delete');
    await visit.answer('Delete');
    await visit.sees('does not stop it', visit.dialog);
    await visit.submit('Close');
    await reply.deliver();
    await visit.sees('Deleted a', visit.toast);
  },
);

browserTest('deleting a folder first counts what a search has hidden', async (visit) => {
  visit.curl('POST /strings/set', valuesFor([...numbered(10_000, 'user:'), 'other']));
  await visit.open('keys?search=user:999%5B01%5D*');
  await visit.sees(/^2 keys$/);
  await visit.page.getByRole('tree').press('Delete');
  await visit.sees('10,000 keys will be deleted', visit.dialog);
  visit.redis(['SET', 'user:late', 'v']);
  await visit.submit('Delete all');
  assert.deepEqual(visit.redis(['KEYS', '*'])[0].sort(), ['other', 'user:late']);
});

browserTest('a folder of more keys than a batch would name is deleted too', async (visit) => {
  visit.curl('POST /strings/set', valuesFor([...numbered(10_001, 'a[1]:'), 'a1:other']));
  await visit.open('keys?search=%5B1%5D');
  await visit.sees(/^10,001 keys$/);
  await visit.page.getByRole('tree').press('Delete');
  await visit.sees('10,001 keys will be deleted, and any that is added', visit.dialog);
  await visit.submit('Delete all');
  assert.deepEqual(visit.redis(['KEYS', '*']), [['a1:other']]);
});

/**
 * @param {string} what
 * @param {((word: string) => unknown[])[]} makers Of the key `k`, with a word in it.
 * @param {object} [except]
 */
function deletionNotices(what, makers, except) {
  browserTest(
    `deleting notices ${what} of the same type and size`,
    async (visit) => {
      for (const make of makers) {
        visit.redis(make('111'));
        await visit.openKey('k');
        await visit.press('Delete');
        await visit.sees('111', visit.dialog);
        visit.redis(['DEL', 'k'], make('222'));
        await visit.isRefused('Delete', '222');
        visit.redis(['DEL', 'k'], make('111'));
        await visit.submit('Delete');
        await visit.sees('This server is empty');
      }
    },
    { ...CONFLICTS, except },
  );
}

deletionNotices('another key', [
  (word) => ['SET', 'k', word.padEnd(5000)],
  (word) => ['HSET', 'k', { $base64: '/w==' }, word],
  (word) => ['RPUSH', 'k', 'a', word],
  (word) => ['SADD', 'k', word],
  (word) => ['ZADD', 'k', word, 'a', '+inf', 'b', 0.1, 'c'],
  (word) => ['XADD', 'k', word, 'f', 'v'],
]);
deletionNotices(
  'another document',
  [(word) => ['JSON.SET', 'k', '$', `{"a":${word},"b":[0.1,1e30,9007199254740993]}`]],
  NO_JSON,
);
deletionNotices('other vectors', [(word) => ['VADD', 'k', 'VALUES', 2, 1, 0, word]], NO_VECTORS);

browserTest(
  'a trim and the removal of a group notice what has come since, and can be forced',
  async (visit) => {
    const add = (id) => visit.redis(['XADD', 'x', 'MAXLEN', 2, id, 'f', 'v']);
    const take = () => visit.curl('POST /stream/x/groups/g/read', { consumer: 'w', limit: 1 });
    ['1-0', '2-0'].forEach(add);
    await visit.openKey('x');
    await visit.press('Trim');
    await visit.sees('2 entries: up to 2-0', visit.dialog);
    add('3-0');
    await visit.isRefused('Trim', 'up to 3-0', { 'Entries to keep': '0' });
    assert.deepEqual(visit.redis(['XLEN', 'x']), [2]);
    add('4-0');
    await visit.submit('Trim anyway');
    assert.deepEqual(visit.redis(['XLEN', 'x']), [0]);

    ['5-0', '6-0'].forEach(add);
    visit.curl('PUT /stream/x/groups/g');
    await visit.open('keys?key=x&view=groups');
    await visit.press('Remove g');
    take();
    await visit.isRefused('Remove', '1 pending job');
    assert.equal(take().entries.length, 1);
    await visit.submit('Remove anyway');
    assert.deepEqual(visit.curl('GET /stream/x/groups').groups, []);
  },
  CONFLICTS,
);

browserTest(
  'a rename notices a change of its source, and then of its target',
  async (visit) => {
    visit.redis(['MSET', 'a', 'mine', 'b', 'taken']);
    await visit.openKey('a');
    await visit.press('Rename');
    await visit.sees('mine', visit.dialog);
    visit.redis(['DEL', 'a'], ['RPUSH', 'a', 'theirs']);
    await visit.isRefused('Rename', 'A list of 1 element: theirs', { 'New name': 'b' });
    await visit.isRefused('Rename anyway', 'taken');
    await visit.submit('Overwrite');
    assert.deepEqual(visit.redis(['EXISTS', 'a'], ['LRANGE', 'b', 0, -1]), [0, ['theirs']]);
  },
  CONFLICTS,
);

browserTest(
  'a rename can overwrite a key that keeps changing',
  async (visit) => {
    visit.redis(['MSET', 'a', 'mine', 'busy', 0]);
    await visit.openKey('a');
    await visit.press('Rename');
    await visit.isRefused('Rename', '1 byte: 0', { 'New name': 'busy' });
    visit.redis(['INCR', 'busy']);
    await visit.isRefused('Overwrite', '1 byte: 1');
    visit.redis(['INCR', 'busy']);
    await visit.submit('Overwrite');
    assert.deepEqual(visit.redis(['MGET', 'a', 'busy']), [[null, 'mine']]);
  },
  CONFLICTS,
);

browserTest('the key with an empty name is not called gone', async (visit) => {
  visit.redis(['SET', '', 'v']);
  await visit.open();
  await visit.sees(/^1 key$/);
  await visit.page.getByRole('tree').press('Delete');
  await visit.sees('run DEL ""', visit.toast);
});
