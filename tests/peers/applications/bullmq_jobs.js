// BullMQ: Lua scripts that touch undeclared keys, blocking pops, and a stream of events.

const assert = require("node:assert/strict");
const { FlowProducer, Queue, QueueEvents, Worker } = require("bullmq");

const connection = { host: "127.0.0.1", port: Number(process.argv[2]) };
const squared = [];

async function work(job) {
  switch (job.name) {
    case "square":
      squared.push(job.data.n);
      await job.updateProgress(50);
      return job.data.n ** 2;
    case "sum":
      return Object.values(await job.getChildrenValues()).reduce((a, b) => a + b);
    default:
      if (job.attemptsMade < job.data.failures) throw new Error("not yet");
      return job.attemptsMade;
  }
}

async function main() {
  const queue = new Queue("work", { connection });
  const events = new QueueEvents("work", { connection, lastEventId: "0" });
  const flows = new FlowProducer({ connection });
  const result = (job) => job.waitUntilFinished(events);
  const square = (n, opts) => ({ name: "square", queueName: "work", data: { n }, opts });

  const prioritised = await queue.addBulk([3, 1, 2].map((n) => square(n, { priority: n })));
  const workers = [new Worker("work", work, { connection })];
  await Promise.all(prioritised.map(result));
  assert.deepEqual(squared, [1, 2, 3]);

  workers.push(new Worker("work", work, { connection, concurrency: 8 }));
  const numbers = Array.from({ length: 200 }, (_, index) => 10 + index);
  const jobs = await queue.addBulk(numbers.map((n) => square(n)));
  for (const job of jobs) assert.equal(await result(job), job.data.n ** 2);
  assert.deepEqual(squared.slice(3).sort((a, b) => a - b), numbers);

  assert.equal(await result(await queue.add("square", { n: 7 }, { delay: 100 })), 49);
  const retries = { attempts: 3, backoff: { type: "fixed", delay: 20 } };
  assert.equal(await result(await queue.add("flaky", { failures: 2 }, retries)), 2);
  await assert.rejects(result(await queue.add("flaky", { failures: 9 }, retries)), /not yet/);
  const tree = await flows.add({ name: "sum", queueName: "work", children: [square(3), square(4)] });
  assert.equal(await result(tree.job), 25);

  const counts = await queue.getJobCounts("completed", "failed", "active");
  assert.deepEqual(counts, { completed: 208, failed: 1, active: 0 });
  await Promise.all(workers.map((worker) => worker.close()));
  await queue.obliterate();
  assert.equal(await queue.getCompletedCount(), 0);
  await Promise.all([queue, events, flows].map((part) => part.close()));
}

setTimeout(() => assert.fail("timed out"), 120_000).unref();
main();
