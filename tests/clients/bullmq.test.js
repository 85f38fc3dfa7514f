// BullMQ on the RESP listener, told nothing but the port.
import assert from 'node:assert/strict';
import { after, before, test } from 'node:test';
import { FlowProducer, Queue, QueueEvents, Worker } from 'bullmq';
import { startServer } from './server.js';

let server, connection;
before(async () => {
  server = await startServer({ args: ['--resp-listen', '127.0.0.1:0'] });
  connection = { host: '127.0.0.1', port: server.respPort };
});
after(() => server.stop());

/** A queue with one worker. `events` has seen nothing yet. */
async function open(t, name, process) {
  const queue = new Queue(name, { connection });
  const events = new QueueEvents(name, { connection, lastEventId: '0' });
  const worker = new Worker(name, process, { connection });
  t.after(() => Promise.all([worker, events, queue].map((part) => part.close())));
  await events.waitUntilReady();
  return { queue, events };
}

test('a job keeps its data and returns its result', async (t) => {
  const { queue, events } = await open(t, 'plain', async (job) => job.data);
  const data = { name: 'Åsa ✅', numbers: [-129, 2 ** 40, 0.1], nothing: null };
  const job = await queue.add('echo', data, { priority: 3 });
  assert.deepEqual(await job.waitUntilFinished(events), data);
  assert.equal(await job.getState(), 'completed');
});

test('a delayed job waits for its time, or until it is promoted', async (t) => {
  const { queue, events } = await open(t, 'delays', async () => Date.now());
  const [soon, late] = await queue.addBulk([
    { name: 'soon', data: {}, opts: { delay: 200 } },
    { name: 'late', data: {}, opts: { delay: 3_600_000 } },
  ]);
  assert.ok((await soon.waitUntilFinished(events)) >= soon.timestamp + 200);
  assert.equal(await late.getState(), 'delayed');
  await late.promote();
  await late.waitUntilFinished(events);
});

test('a failing job is retried as often as it may be', async (t) => {
  const { queue, events } = await open(t, 'retries', async (job) => {
    if (job.attemptsMade < 2) throw new Error(`attempt ${job.attemptsMade + 1} failed`);
    return 'third time';
  });
  const backoff = { type: 'exponential', delay: 10 };
  const lucky = await queue.add('lucky', {}, { attempts: 3, backoff });
  assert.equal(await lucky.waitUntilFinished(events), 'third time');
  const unlucky = await queue.add('unlucky', {}, { attempts: 2, backoff });
  await assert.rejects(unlucky.waitUntilFinished(events), /attempt 2 failed/);
  assert.deepEqual(await queue.getJobCounts('completed', 'failed'), { completed: 1, failed: 1 });
});

test("a flow's parent runs after its children, with their results", async (t) => {
  const { events } = await open(t, 'flows', async (job) =>
    Object.values(await job.getChildrenValues()).reduce((sum, n) => sum + n, job.data.n),
  );
  const flows = new FlowProducer({ connection });
  t.after(() => flows.close());
  const node = (n, ...children) => ({ name: 'sum', queueName: 'flows', data: { n }, children });
  const { job } = await flows.add(node(1, node(20), node(300, node(4000))));
  assert.equal(await job.waitUntilFinished(events), 4321);
});
