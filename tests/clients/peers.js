// The programs that tests put behind or before the server.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { on, once } from 'node:events';
import { existsSync, writeFileSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

/**
 * A port for a program to listen on, now or after a restart. A connection to it stays open, which
 * keeps the kernel from giving it to any other test.
 */
export async function reservePort() {
  const listener = createServer((socket) => socket.unref()).listen(0, '127.0.0.1');
  await once(listener, 'listening');
  const { port } = listener.address();
  const holder = connect(port, '127.0.0.1');
  await Promise.all([once(holder, 'connect'), once(listener, 'connection')]);
  holder.unref();
  listener.close();
  return port;
}

/** A Redis with no JSON module. */
export async function startRedis({ notifies }) {
  const port = await reservePort();
  const redis = spawn(process.env.REDIS8_SERVER || 'redis-server', [
    ...['--bind', '127.0.0.1', '--port', String(port)],
    ...['--save', '', '--dir', tmpdir(), '--dbfilename', `none-${port}`],
    ...['--notify-keyspace-events', notifies ? 'KAn' : ''],
  ]);
  let output = '';
  for await (const [chunk] of on(redis.stdout, 'data', { close: ['end'] })) {
    if ((output += chunk).includes('Ready to accept'))
      return { url: `redis://127.0.0.1:${port}`, stop: () => redis.kill() && once(redis, 'close') };
  }
  assert.fail(`Redis did not start:\n${output}`);
}

/**
 * An nginx with its default settings, but for these.
 * @param {string} folder For its files.
 * @param {string} directives Of its one server.
 */
export async function startNginx(folder, directives) {
  const port = await reservePort();
  const file = (name) => join(folder, `nginx.${name}`);
  const temporary = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi']
    .map((name) => `${name}_temp_path ${file(name)};`)
    .join(' ');
  writeFileSync(
    file('conf'),
    `daemon off; master_process off; pid ${file('pid')}; events {}
     http { access_log off; ${temporary} server { listen 127.0.0.1:${port}; ${directives} } }`,
  );
  const nginx = spawn('/usr/sbin/nginx', ['-e', 'stderr', '-c', file('conf')], {
    stdio: ['ignore', 'ignore', 'inherit'],
  });
  while (!existsSync(file('pid'))) {
    assert.equal(nginx.exitCode, null);
    await sleep(10);
  }
  // Without a master process, nginx overlooks a SIGTERM that comes just before it waits for events.
  const stop = () => nginx.kill('SIGKILL') && once(nginx, 'close');
  return { url: `http://127.0.0.1:${port}`, stop };
}
