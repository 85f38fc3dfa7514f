// One quick visit in each setting. `make test-dashboard` runs every test in each.
import assert from 'node:assert/strict';

import { POLLED_UPSTREAM, browserTest } from './dashboard-browser.js';

browserTest(
  'an upstream takes the sample data that it can, is polled, and has an overview',
  async (visit) => {
    const { page } = visit;
    await visit.open();
    await visit.sees('Polling', page.getByRole('banner'));
    await visit.press('Load sample data');
    await visit.sees('Left out sample:order:7041', page.locator('.toasts'));
    await visit.row('session').waitFor();

    await page.getByLabel('Search keys').fill('board');
    await visit.sees(/^1 key$/);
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
  POLLED_UPSTREAM,
);

browserTest(
  'Firefox follows and edits a key behind a path prefix',
  async (visit) => {
    await visit.open('keys?key=a%2Fb');
    await visit.sees('There is no such key');
    visit.curl('PUT /hash/a%2Fb/name', { value: 'Ana' });
    await visit.press('Edit name');
    await visit.submit('Save', { Value: 'Ben' });
    await visit.sees(/^Ben$/);
  },
  { setting: ['firefox', 'prefix'] },
);

browserTest('a browser that is too old is told so', async (visit) => {
  await visit.page.addInitScript('delete AbortSignal.any');
  await visit.open();
  await visit.sees('This browser is too old');
  assert.equal(await visit.page.getByRole('button').count(), 0);
});
