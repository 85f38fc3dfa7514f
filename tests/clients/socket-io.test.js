// Two socket.io servers that share their rooms through structd.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { after, before, test } from 'node:test';
import { setImmediate as yieldToOthers } from 'node:timers/promises';
import { createAdapter, createShardedAdapter } from '@socket.io/redis-adapter';
import { createClient } from 'redis';
import { Server } from 'socket.io';
import { io } from 'socket.io-client';
import { startServer } from './server.js';

let server;
before(async () => (server = await startServer({ args: ['--resp-listen', '127.0.0.1:0'] })));
after(() => server.stop());

async function startNode(t, adapterFor) {
  const connect = () => createClient({ url: `redis://127.0.0.1:${server.respPort}` }).connect();
  const clients = await Promise.all([connect(), connect()]);
  const http = createServer().listen(0, '127.0.0.1');
  const node = new Server(http, { adapter: adapterFor(...clients) });
  t.after(() => node.close().then(() => Promise.all(clients.map((client) => client.close()))));
  await once(http, 'listening');
  return { node, url: `http://127.0.0.1:${http.address().port}` };
}

for (const [name, adapterFor] of [['classic', createAdapter], ['sharded', createShardedAdapter]]) {
  test(`the ${name} adapter reaches a client of another server`, async (t) => {
    const [first, second] = [await startNode(t, adapterFor), await startNode(t, adapterFor)];
    while ((await first.node.of('/').adapter.serverCount()) < 2) await yieldToOthers();
    const client = io(second.url);
    t.after(() => client.close());
    await once(client, 'connect');

    const sockets = await first.node.fetchSockets();
    assert.deepEqual(sockets.map(({ id }) => id), [client.id]);
    const news = once(client, 'news');
    first.node.emit('news', 'Åsa ✅', Buffer.from([0, 255]));
    assert.deepEqual(await news, ['Åsa ✅', Buffer.from([0, 255])]);
  });
}
