// The page's logic that needs no browser.
import assert from 'node:assert/strict';
import { test } from 'node:test';

import { escapeGlob, globToRegExp } from '../../web/keys/glob.js';
import { Folder } from '../../web/keys/tree.js';
import * as bytes from '../../web/lib/bytes.js';
import { compareNames } from '../../web/lib/format.js';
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

test('the tree counts every key, and shows the first of each folder in order', () => {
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
    const sorted = [...folder.children.keys()].sort(compareNames);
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
