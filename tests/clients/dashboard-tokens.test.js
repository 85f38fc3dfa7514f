// Signing in, and what each token is offered and told.
import assert from 'node:assert/strict';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { after, beforeEach } from 'node:test';

import { browserTest } from './dashboard-browser.js';

const folder = mkdtempSync(join(tmpdir(), 'structd-tokens-'));
after(() => rmSync(folder, { recursive: true }));
const TOKENS = [
  { token: 'the-token-of-an-admin', role: 'admin' },
  { token: 'the-token-of-a-reader', role: 'read', keys: ['shop:*'] },
];
const [admin, reader] = TOKENS.map(({ token }) => token);
const file = join(folder, 'tokens.json');
const writeTokens = (tokens) => writeFileSync(file, JSON.stringify(tokens), { mode: 0o600 });
beforeEach(() => writeTokens(TOKENS));
const OPTIONS = {
  expects: /status of 401|ERR_INCOMPLETE_CHUNKED/,
  server: { args: ['--tokens', file] },
};

async function signIn(visit, token) {
  await visit.page.getByLabel('Token').fill(token);
  await visit.press('Sign in');
}

function reloadTokens(visit, tokens) {
  writeTokens(tokens);
  process.kill(visit.server.pid, 'SIGHUP');
}

browserTest(
  'a token signs in, and a reader is offered no writes',
  async (visit) => {
    const { page } = visit;
    await visit.open('keys?key=shop:name');
    await signIn(visit, 'not-a-token');
    await visit.sees('does not know this token');
    await visit.assertAccessible();
    await signIn(visit, ` ${admin} `);
    await visit.sees('There is no such key');
    visit.curl(
      'POST /strings/set',
      { values: { 'shop:name': 'Leaf', hidden: 1 } },
      '-H',
      `Authorization: Bearer ${admin}`,
    );
    await visit.sees('Leaf');
    await page.reload();
    await visit.sees('Bearer $STRUCTD_TOKEN');
    assert.ok(!(await page.content()).includes(admin));

    await visit.press('Sign out');
    await signIn(visit, reader);
    await visit.sees('Leaf');
    await visit.sees(/^1 key$/);
    assert.equal(await page.getByRole('button', { name: /Edit|Delete|New key/ }).count(), 0);
    await page.getByRole('tree').press('Delete');
    visit.curl('PUT /string/shop:name', { value: 'Twig' }, '-H', `Authorization: Bearer ${admin}`);
    await visit.sees('Twig');
    assert.equal(await visit.dialog.count(), 0);
    await visit.open('overview');
    await visit.sees('limited to some keys');
    await visit.sees('shop:name');
  },
  OPTIONS,
);

browserTest(
  'the page follows a change of role, and keeps nothing of a revoked token',
  async (visit) => {
    const { page } = visit;
    await visit.open('console');
    await signIn(visit, admin);
    await visit.enter('ECHO top-secret');
    await visit.sees('{"result":"top-secret"}');
    await visit.open();
    const create = page.getByRole('button', { name: 'New key' });
    await create.waitFor();
    reloadTokens(visit, [{ token: admin, role: 'read' }, TOKENS[1]]);
    await visit.sees('Read only', page.getByRole('banner'));
    assert.equal(await create.count(), 0);

    reloadTokens(visit, [TOKENS[1]]);
    await visit.sees('no longer accepts the token');
    await signIn(visit, reader);
    await visit.sees('This token sees no keys');
    await visit.open('console');
    await visit.prompt.press('ArrowUp');
    assert.equal(await visit.prompt.inputValue(), '');
    assert.ok(!(await page.content()).includes('top-secret'));
  },
  OPTIONS,
);

browserTest(
  "a reader of an upstream's hash tries no write, and can edit once it may",
  async (visit) => {
    const bodies = [];
    visit.page.on('request', (request) => bodies.push(request.postData()));
    visit.curl('PUT /hash/shop:h/f', { value: 'old' }, '-H', `Authorization: Bearer ${admin}`);
    await visit.open('keys?key=shop:h');
    await signIn(visit, reader);
    await visit.sees(/^old$/);
    assert.doesNotMatch(bodies.join(), /HGETEX/);
    reloadTokens(visit, [{ ...TOKENS[1], role: 'write' }]);
    await visit.press('Edit f');
    await visit.submit('Save', { Value: 'new' });
    await visit.sees(/^new$/);
  },
  { ...OPTIONS, setting: ['upstream'], expects: /status of [45]01|ERR_INCOMPLETE_CHUNKED/ },
);
