// What can stand behind or before the server in the dashboard's tests.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { on, once } from 'node:events';
import { existsSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

async function freePort() {
  const probe = createServer().listen(0, '127.0.0.1');
  await once(probe, 'listening');
  const { port } = probe.address();
  await once(probe.close(), 'close');
  return port;
}

const stopperOf = (child) => () => child.kill() && once(child, 'close');

/** A Redis with no JSON module. */
export async function startRedis({ notifies }) {
  const port = await freePort();
  const redis = spawn(process.env.REDIS8_SERVER || 'redis-server', [
    ...['--bind', '127.0.0.1', '--port', String(port)],
    ...['--save', '', '--dir', tmpdir(), '--dbfilename', `none-${port}`],
    ...['--notify-keyspace-events', notifies ? 'KAn' : ''],
  ]);
  for await (const [chunk] of on(redis.stdout, 'data', { close: ['end'] }))
    if (chunk.includes('Ready to accept')) break;
  return { url: `redis://127.0.0.1:${port}`, stop: stopperOf(redis) };
}

/** An nginx that serves structd under /tools/structd/, as the manual has it, and nothing else. */
export async function startProxy(server) {
  const port = await freePort();
  const file = (name) => join(server.folder, `nginx.${name}`);
  const temporary = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi']
    .map((name) => `${name}_temp_path ${file(name)};`)
    .join(' ');
  writeFileSync(
    file('conf'),
    `daemon off; master_process off; pid ${file('pid')}; events {}
     http { access_log off; ${temporary}
       server {
         listen 127.0.0.1:${port};
         client_max_body_size 0;
         proxy_http_version 1.1;
         proxy_set_header Host $http_host;
         location / {
           if ($request_uri !~ ^/tools/structd(?<rest>/.*)) { return 404; }
           proxy_pass ${server.url}$rest;
         } } }`,
  );
  const nginx = spawn('/usr/sbin/nginx', ['-e', file('log'), '-c', file('conf')]);
  while (!existsSync(file('pid'))) {
    assert.equal(nginx.exitCode, null);
    await sleep(10);
  }
  return { url: `http://127.0.0.1:${port}/tools/structd`, stop: stopperOf(nginx) };
}
