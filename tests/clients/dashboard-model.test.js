// The page's logic that needs no browser.
import assert from 'node:assert/strict';
import { test } from 'node:test';

import { escapeGlob, globOf, globToRegExp } from '../../web/keys/glob.js';
import { Folder } from '../../web/keys/tree.js';
import * as bytes from '../../web/lib/bytes.js';
import { compareNames } from '../../web/lib/format.js';
import * as json from '../../web/lib/json.js';
import * as parse from '../../web/lib/parse.js';
import { startServer } from './server.js';

/** A seeded source of whole numbers below a bound. */
function seeded(state = 1) {
  return (/** @type {number} */ bound) => (state = (state * 48271) % 2147483647) % bound;
}

test('any bytes survive every spelling of them', () => {
  const random = seeded();
  const pieces = [...'a\\x41%\r\n\0é€😀\ufeff'].map((text) => Buffer.from(text));
  pieces.push(
    ...[[0xff], [0xc3], [0xa9], [0xed, 0xa0, 0x80], [0xc0, 0x80]].map((some) => Buffer.from(some)),
  );
  for (let round = 0; round < 5000; round++) {
    const original = Buffer.concat(
      Array.from({ length: random(7) }, () => pieces[random(pieces.length)]),
    );
    const text = bytes.fromBase64(original.toString('base64'));
    assert.deepEqual(Buffer.from(bytes.toBytes(text)), original);
    assert.equal(bytes.fromWire(bytes.toWire(text)), text);
    assert.equal(bytes.percentDecode(bytes.percentEncode(text)), text);
    assert.equal(bytes.unescapeBytes(bytes.escapeBytes(text, '\n')), text);
  }
  assert.equal(bytes.printable(bytes.fromHex('c3a9 ff 00')), 'é\\xFF\\x00');
});

test('the tree counts every key, and shows the first of each folder in order, folders first', () => {
  const random = seeded();
  const [root, keys] = [new Folder(), new Set()];
  for (let round = 0; round < 30_000; round++) {
    const key =
      ['', 'a:', 'a:b:', 'a::', `${random(300)}:`][random(5)] + (random(50) ? random(600) : '');
    if (random(3)) {
      assert.equal(root.add({ key, type: 'string' }), !keys.has(key));
      keys.add(key);
    } else {
      assert.equal(root.remove(key), keys.delete(key));
    }
  }
  (function check(folder) {
    assert.equal(folder.count, [...keys].filter((key) => key.startsWith(folder.prefix)).length);
    const isKey = (segment) => !(folder.children.get(segment) instanceof Folder);
    const sorted = [...folder.children.keys()].sort(
      (a, b) => isKey(a) - isKey(b) || compareNames(a, b),
    );
    assert.ok(folder.shown.length > 0);
    assert.deepEqual(folder.shown, sorted.slice(0, folder.shown.length));
    folder.showMore();
    folder.showMore();
    assert.deepEqual(folder.shown, sorted);
    for (const child of folder.children.values()) if (child instanceof Folder) check(child);
  })(root);
  const leaves = root.rows(() => true).flatMap(({ node }) => node.key ?? []);
  assert.deepEqual(leaves.sort(), [...keys].sort());
});

test('a glob means to the page what it means to the server', async (context) => {
  const server = await startServer({ args: ['--ephemeral'] });
  context.after(server.stop);
  const keys = ['a', 'b', 'ab', 'a.b', 'a*', 'a[b]', 'a\\', 'a\nb', 'c-', '^', 'A'];
  const values = Object.fromEntries(keys.map((key) => [key, 1]));
  await fetch(`${server.url}/strings/set`, { method: 'POST', body: JSON.stringify({ values }) });
  const globs = [
    '*',
    '?',
    'a?b',
    'a.*',
    '*b',
    '[ab]*',
    '[^a]*',
    '[c-a]',
    '[\\^]',
    'a[b',
    ...keys.map(escapeGlob),
  ];
  for (const glob of globs) {
    const page = await (await fetch(`${server.url}/keys?match=${encodeURIComponent(glob)}`)).json();
    const matching = keys.filter((key) => globToRegExp(glob).test(key));
    assert.deepEqual(matching.sort(), page.keys.map(({ key }) => key).sort(), glob);
  }
});

test('a search spells a byte as the page shows it', () => {
  assert.equal(globOf('a\\xFF\\x2A\\b'), '*a\udcff\\*\\\\b*');
  assert.equal(globOf('\\xff\\\\xff*'), '\udcff\\\\xff*');
});

test('JSON is laid out and taken apart as text, as the parser would', () => {
  const random = seeded();
  const atoms = [null, true, -1.5, '', 'a"\\', '{[,:]} ', '\n'];
  const valueOf = (depth) => {
    if (!depth || !random(4)) return atoms[random(atoms.length)];
    const items = Array.from({ length: random(4) }, () => valueOf(depth - 1));
    return random(2) ? items : Object.fromEntries(items.map((item) => [valueOf(0), item]));
  };
  for (let round = 0; round < 2000; round++) {
    const value = valueOf(4);
    const text = JSON.stringify(value, null, random(3)).replace(/(?<!")\[\](?!})/g, '[ ]');
    assert.equal(json.compact(text), JSON.stringify(value));
    assert.equal(json.pretty(text), JSON.stringify(value, null, 2));
    assert.deepEqual(
      json.childrenOf(text).map(([name, child]) => [name, JSON.parse(child)]),
      json.isContainer(text) ? Object.entries(value) : [],
    );
  }
  assert.equal(
    json.stringify([
      1e20,
      new Map([
        ['9', 1],
        ['1', 2],
      ]),
    ]),
    '[1e+20,{"9":1,"1":2}]',
  );
});

test('typed numbers, times and fields mean one thing, or are refused', () => {
  const pairs = (text) => json.stringify(parse.parsePairs(text));
  for (const [read, accepted, refused] of [
    [
      parse.parseNumber,
      { ' -.5 ': -0.5, '1,234,567.5': 1234567.5, '1e3': 1000, '+inf': 'inf' },
      ['0,125', '1,5', '1234,567', '0x10', '1 000'],
    ],
    [parse.parseVector, { '[1,2]': [1, 2], '0.5 -1': [0.5, -1] }, ['0,5 0,25', '0,5, 1']],
    [
      parse.parseDuration,
      { 90: 90, '1H 30m': 5400, '1.5 d': 129600 },
      ['86 400', '1h30', '1.2.3', '5ms', '-1'],
    ],
    [
      pairs,
      {
        '30 = a: b\n7: c=d': '{"30":"a: b","7":"c=d"}',
        'a:1 = b': '{"a:1":"b"}',
        'a:b': '{"a":"b"}',
      },
      ['u:http://x/?a=b', 'a=1\na=2', '=1'],
    ],
  ]) {
    for (const [text, value] of Object.entries(accepted)) assert.deepEqual(read(text), value, text);
    for (const text of refused) assert.throws(() => read(text), Error, text);
  }
});
