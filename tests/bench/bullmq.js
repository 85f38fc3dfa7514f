// The peer of the rows in rows/queue.c: adds empty jobs to a BullMQ queue and works them off.
//   node bullmq.js PORT CLIENTS JOBS BATCH
// It prints a line once it is connected, and another when every job is done.
import { Queue, Worker } from "bullmq";

const [port, clients, jobs, batch] = process.argv.slice(2).map(Number);
const options = { connection: { host: "127.0.0.1", port } };
const job = {
  name: "mail",
  data: { to: "ana@example.com" },
  opts: { removeOnComplete: true },
};

const queues = Array.from(
  { length: clients },
  () => new Queue("jobs", options),
);
const workers = Array.from(
  { length: clients },
  () => new Worker("jobs", async () => {}, { ...options, concurrency: batch }),
);
await Promise.all([...queues, ...workers].map((each) => each.waitUntilReady()));
console.log("ready");

let added = 0;
let done = 0;
for (const worker of workers) {
  worker.on("completed", () => {
    if (++done === jobs) process.stdout.write("done\n", () => process.exit());
  });
}
for (const queue of queues) void produce(queue);

/** @param {Queue} queue */
async function produce(queue) {
  while ((added += batch) <= jobs) {
    await (batch > 1
      ? queue.addBulk(Array(batch).fill(job))
      : queue.add(job.name, job.data, job.opts));
  }
}
