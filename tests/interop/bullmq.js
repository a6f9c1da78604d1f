// BullMQ's scripts touch keys that they do not declare, and none of these names has a hash tag.

import assert from "node:assert/strict";
import { test } from "node:test";
import { FlowProducer, Queue, QueueEvents, Worker } from "bullmq";

const connection = { host: process.env.HOST, port: Number(process.env.PORT) };

/** Waits for a BullMQ object to connect, and has it closed when the test ends. */
async function opened(context, object) {
  context.after(() => object.close());
  await object.waitUntilReady();
  return object;
}

async function openQueue(context, name) {
  const queue = await opened(context, new Queue(name, { connection }));
  const events = await opened(context, new QueueEvents(name, { connection, lastEventId: "0" }));
  const work = (processor, options) =>
    opened(context, new Worker(name, processor, { connection, ...options }));
  const results = (jobs) => Promise.all(jobs.map((job) => job.waitUntilFinished(events)));
  return { queue, work, results };
}

test("competing workers run each job once", async (context) => {
  const { queue, work, results } = await openQueue(context, "squares");
  const numbers = [...Array(100).keys()];
  const seen = [];
  const square = async ({ data }) => {
    seen.push(data.n);
    return data.n ** 2;
  };
  await Promise.all([work(square, { concurrency: 4 }), work(square, { concurrency: 4 })]);
  const jobs = await queue.addBulk(numbers.map((n) => ({ name: "square", data: { n } })));
  assert.deepEqual(await results(jobs), numbers.map((n) => n ** 2));
  assert.deepEqual(seen.sort((a, b) => a - b), numbers);
  assert.equal(await queue.getCompletedCount(), numbers.length);
  await queue.obliterate();
  assert.equal(await queue.getCompletedCount(), 0);
});

test("priorities order jobs, and an id is taken once", async (context) => {
  const { queue, work, results } = await openQueue(context, "ranked");
  const jobs = [];
  for (const priority of [3, 1, 2, 1]) {
    jobs.push(await queue.add("ranked", {}, { priority, jobId: `rank-${priority}` }));
  }
  const order = [];
  await work(async (job) => order.push(job.id));
  await results(jobs);
  assert.deepEqual(order, ["rank-1", "rank-2", "rank-3"]);
});

test("a delayed job is retried until its attempts run out", async (context) => {
  const { queue, work, results } = await openQueue(context, "flaky");
  await work(async (job) => {
    if (job.attemptsMade < 2) throw new Error("not yet");
    return job.attemptsMade;
  });
  const add = (attempts) => queue.add("flaky", {}, { attempts, delay: 20, backoff: 20 });
  assert.deepEqual(await results([await add(3)]), [2]);
  await assert.rejects(results([await add(2)]), /not yet/);
  assert.equal(await queue.getFailedCount(), 1);
});

test("a parent waits for its children in another queue", async (context) => {
  const [parts, sums] = [await openQueue(context, "parts"), await openQueue(context, "sums")];
  await parts.work(async ({ data }) => data.n);
  await sums.work(async (job) => Object.values(await job.getChildrenValues()).reduce((a, b) => a + b));
  const flows = await opened(context, new FlowProducer({ connection }));
  const children = [1, 20, 300].map((n) => ({ name: "part", queueName: "parts", data: { n } }));
  const { job } = await flows.add({ name: "sum", queueName: "sums", children });
  assert.deepEqual(await sums.results([job]), [321]);
});
