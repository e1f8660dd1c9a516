// graphile-worker, one job at a time, with logging off: URL JOBS BULK PINGS
const assert = require("node:assert");
const { setTimeout: sleep } = require("node:timers/promises");
const { Logger, makeWorkerUtils, run, runOnce } = require("../.peers/node_modules/graphile-worker");

const [jobs, bulk, pings] = process.argv.slice(3).map(Number);
const options = { connectionString: process.argv[2], concurrency: 1, logger: new Logger(() => () => {}) };
const specs = (prefix, count) =>
  Array.from({ length: count }, (_, n) => ({ identifier: "noop", payload: { n }, jobKey: `${prefix}:${n}` }));

async function jobsPerSecond(utils) {
  const done = new Set();
  await utils.addJobs(specs("job", jobs));
  await utils.withPgClient((client) => client.query("ANALYZE"));
  const began = performance.now();
  await runOnce({ ...options, taskList: { noop: ({ n }) => void done.add(n) } });
  assert.equal(done.size, jobs);
  return jobs / ((performance.now() - began) / 1000);
}

async function latency(utils) {
  let started;
  const runner = await run({ ...options, taskList: { noop: () => started(performance.now()) } });
  const waits = [];
  await sleep(500);
  for (let n = 0; n < pings; n++) {
    await sleep(10);
    const start = new Promise((resolve) => (started = resolve));
    const began = performance.now();
    await utils.addJob("noop", { n }, { jobKey: `ping${n}` });
    waits.push((await start) - began);
  }
  await runner.stop();
  return waits.sort((a, b) => a - b)[pings >> 1];
}

(async () => {
  const utils = await makeWorkerUtils(options);
  await utils.migrate();
  const figures = { jobs: await jobsPerSecond(utils), latency: await latency(utils) };
  const began = performance.now();
  assert.equal((await utils.addJobs(specs("bulk", bulk))).length, bulk);
  figures.bulk = bulk / ((performance.now() - began) / 1000);
  await utils.release();
  console.log(JSON.stringify(figures));
})();
