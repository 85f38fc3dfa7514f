// The chat of docs/chat/, in Chromium: two users, a restart with a slow load, and tickets that expire.
import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';

import { chromium } from 'playwright-core';

import { reservePort } from './peers.js';
import { startServer } from './server.js';

const TOKEN = 'the secret of the chat';

// Lets the server run for only a moment at a time, so that it is still loading when asked.
function throttle(pid) {
  let going = true;
  const ended = (async () => {
    while (going) {
      process.kill(pid, 'SIGSTOP');
      await sleep(100);
      process.kill(pid, 'SIGCONT');
      await sleep(1);
    }
  })();
  return () => ((going = false), ended);
}

test('no message is lost or doubled', { timeout: 180_000 }, async (t) => {
  const [port, pagePort] = [await reservePort(), await reservePort()];
  const [url, origin] = [`http://127.0.0.1:${port}`, `http://127.0.0.1:${pagePort}`];
  const data = mkdtempSync(join(tmpdir(), 'structd-chat-'));
  const start = () =>
    startServer({
      args: ['--listen', `127.0.0.1:${port}`, '--data', data, '--cors-origin', origin],
      env: { STRUCTD_TOKEN: TOKEN },
    });
  const admin = (command) =>
    fetch(`${url}/redis`, {
      method: 'POST',
      headers: { Authorization: `Bearer ${TOKEN}` },
      body: JSON.stringify(command),
    });
  let server = await start();
  let unthrottle = async () => {};
  const env = {
    STRUCTD_TOKEN: TOKEN,
    STRUCTD_URL: url,
    PORT: pagePort,
    TICKET_SECONDS: 8,
  };
  const backend = spawn(process.execPath, ['docs/chat/backend.js'], { env });
  await once(backend.stdout, 'data');
  const browser = await chromium.launch({
    executablePath: execFileSync('sh', ['-c', 'command -v chromium'], {
      encoding: 'utf8',
    }).trim(),
  });
  t.after(async () => {
    await browser.close();
    backend.kill();
    await unthrottle();
    await server.stop();
    rmSync(data, { recursive: true });
  });

  // Enough data to be slow to load.
  const fill = "for i = 1, 100000 do redis.call('zadd', KEYS[1], i, i) end";
  for (let i = 0; i < 40; i++) assert.ok((await admin(['EVAL', fill, 1, `filler:${i}`])).ok);

  const users = [];
  for (const name of ['ana', 'ben']) {
    const page = await browser.newPage();
    const user = { name, page, toldOfLoading: 0, tickets: 0 };
    const devtools = await page.context().newCDPSession(page);
    await devtools.send('Network.enable');
    devtools.on('Network.eventSourceMessageReceived', (event) => {
      user.toldOfLoading += event.eventName === 'problem' && event.data.includes('"loading"');
    });
    page.on('response', (response) => (user.tickets += response.url().includes('/ticket?')));
    const opened = page.waitForResponse(/\/events\?/);
    await page.goto(`${origin}/?user=${name}`);
    await opened;
    users.push(user);
  }

  const sent = [];
  async function chat(count) {
    for (let i = 0; i < count; i++) {
      const { name, page } = users[sent.length % 2];
      const [room, text] = [`room:${(sent.length * 3) % 10}`, `<b>${sent.length}`];
      await page.getByLabel('Room').selectOption(room);
      await page.getByLabel('Message', { exact: true }).fill(text);
      await page.keyboard.press('Enter');
      sent.push(`${room} ${name}: ${text}`);
    }
  }
  const until = async (condition) => {
    while (!condition()) await sleep(20, null, { signal: t.signal });
  };
  async function check() {
    for (const { page } of users) {
      const lines = page.getByLabel('Messages').getByRole('listitem');
      await lines.nth(sent.length - 1).waitFor({ timeout: 60_000 });
      for (const { name } of users) await page.getByText(`${name} ${sent.length / 2}`).waitFor();
      assert.deepEqual((await lines.allTextContents()).sort(), sent.toSorted());
    }
  }

  await chat(4); // so most rooms have sent nothing when the server stops
  await check();
  await Promise.all([chat(4), server.stop()]);
  await chat(4);
  server = await start();
  unthrottle = throttle(server.pid);
  await until(() => users.every((user) => user.toldOfLoading));
  await chat(4);
  await unthrottle();
  await check();

  const before = users.map((user) => user.tickets);
  await until(() => users.every((user, i) => user.tickets > before[i]));
  await chat(4);
  await check();
});
