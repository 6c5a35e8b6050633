// Runs graphile-worker on jobs that do nothing: node graphile.cjs DATABASE_URL WORKERS SECONDS. Prints its jobs a second.
// Its settings are the defaults, but for the number of workers and for its log, which has a line for each job.
const process = require("node:process");
const { setTimeout: sleep } = require("node:timers/promises");
const { Logger, makeWorkerUtils, run } = require("graphile-worker");

const [connectionString, workers, seconds] = process.argv.slice(2);
const WARM_UP_MS = 2000;

async function main() {
  const options = { connectionString, logger: new Logger(() => () => undefined) };
  const utils = await makeWorkerUtils(options);
  await utils.migrate();
  await utils.addJobs(Array.from({ length: 100_000 }, () => ({ identifier: "nothing", payload: {} })));
  await utils.withPgClient((sql) => sql.query("ANALYZE"));

  let count = 0;
  await run({ ...options, concurrency: Number(workers), taskList: { nothing: () => void count++ } });
  await sleep(WARM_UP_MS);
  count = 0;
  await sleep(1000 * Number(seconds));
  process.stdout.write(String(Math.round(count / Number(seconds))));
  process.exit(0);
}

main();
