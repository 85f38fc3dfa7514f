// The page on a front end whose Redis announces no changes and has no JSON module.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { on, once } from 'node:events';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { after } from 'node:test';

import { browserTest } from './dashboard-browser.js';

const probe = createServer().listen(0, '127.0.0.1');
await once(probe, 'listening');
const { port } = /** @type {import('node:net').AddressInfo} */ (probe.address());
await once(probe.close(), 'close');

const redis = spawn(process.env.REDIS8_SERVER || 'redis-server', [
  ...['--bind', '127.0.0.1', '--port', String(port)],
  ...['--save', '', '--dir', tmpdir(), '--dbfilename', `none-${port}`],
]);
after(() => redis.kill());
for await (const [chunk] of on(redis.stdout, 'data', { close: ['end'] }))
  if (chunk.includes('Ready to accept')) break;

browserTest(
  'an upstream takes the sample data that it can, is polled, and has an overview',
  async (visit) => {
    const { page } = visit;
    await visit.open();
    await visit.sees('Polling', page.getByRole('banner'));
    await visit.press('Load sample data');
    await visit.sees('Left out sample:order:7041', page.locator('.toasts'));
    await visit.row(/stream\s*orders/).waitFor();

    await visit.row('leaderboard').click();
    await visit.sees('3,350');
    visit.curl('PUT /zset/sample:leaderboard/Zed', { score: 9999 });
    await visit.sees('9,999');

    await visit.open('keys?key=sample:user:1001');
    await visit.press('Edit city');
    await visit.submit('Save', { Value: 'Faro' });
    assert.equal(visit.curl('GET /hash/sample:user:1001/city').value, 'Faro');

    await visit.open('overview');
    for (const text of ['Connections', 'Mean latency', 'Biggest keys', 'Slow log'])
      await visit.sees(text);
    assert.equal(await page.locator('canvas').count(), 2);
  },
  { server: { args: ['--upstream', `redis://127.0.0.1:${port}`] } },
);
