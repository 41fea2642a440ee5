import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { connect } from '../../config/connect.ts';
import type { Cluster } from '../../kafka/cluster.ts';
import { sleep, systemClock } from '../../model/clock.ts';
import { formatCount } from '../../model/units.ts';
import type { SandboxCluster } from '../../sandbox/cluster.ts';
import { startSandbox } from '../../sandbox/sandbox.ts';
import type { Cli } from '../command.ts';
import { countRead, countRecords, createTopic, PARTITIONS, produce, readToEnd } from './shop.ts';
import { Stage } from './stage.ts';

const ORDERS_EACH = 2000;

type Regions = Record<'eu' | 'us' | 'apac', Cluster>;

const RULES = `residency:
  - { topics: ['pii\\..*'], stay_in: [eu] }
mirrors:
  global: { between: [eu, us, apac], topics: [orders, 'pii\\..*'], groups: [billing] }
`;

function configOf(clusters: SandboxCluster[]): string {
  const lines = clusters.map(
    ({ name, brokers }) => `  ${name}: { bootstrap: "${brokers[0]?.address}", region: ${name} }\n`,
  );
  return `clusters:\n${lines.join('')}${RULES}`;
}

/** With `keep`, the three regions stay up under a steady load until Ctrl-C, in place of losing one. */
export async function tellStory(cli: Cli, keep: boolean): Promise<void> {
  const { terminal, signal } = cli;
  terminal.print('A tour of kferry, on real Apache Kafka clusters on this machine. Starting three regions…');
  await using stack = new AsyncDisposableStack();
  const options = { signal, onProgress: (message: string) => terminal.note(message) };
  // The EU has a sandbox of its own, so that it can be lost all at once.
  const rest = stack.use(await startSandbox({ ...options, clusters: [{ name: 'us' }, { name: 'apac' }] }));
  const europe = stack.use(await startSandbox({ ...options, clusters: [{ name: 'eu', brokers: 3 }] }));
  const open = async (cluster: SandboxCluster) =>
    stack.use(await connect({ name: cluster.name, bootstrap: cluster.bootstrap }, { signal }));
  const regions = {
    eu: await open(europe.cluster('eu')),
    us: await open(rest.cluster('us')),
    apac: await open(rest.cluster('apac')),
  };
  const config = configOf([...europe.clusters, ...rest.clusters]);
  const configFile = join(rest.folder, 'kferry.yaml');
  writeFileSync(configFile, config);
  const stage = new Stage(cli, rest.folder);

  await growCluster(stage, regions.eu, europe.cluster('eu'), signal);
  stage.chapter('Go global');
  stage.say('The shop opens in the US and in APAC. Every region takes orders and should see all of them,');
  stage.say(
    `but personal data must stay in the EU. That is one file:\n\n${config.replace(/^(?=.)/gm, '    ').trimEnd()}`,
  );
  stack.use(stage.background('mirror'));
  await shareOrders(stage, regions, signal);
  if (keep) return await keepRunning(stage, regions, configFile, signal);

  stage.chapter('Lose a region');
  await readToEnd(regions.eu, 'billing', 'orders', signal);
  const read = await countRead(regions.eu, 'billing', signal);
  stage.say(
    `The consumer group "billing" runs in the EU, and has read ${formatCount(read)} orders. Then the EU goes dark.`,
  );
  await stage.until(
    'the group to be translated',
    async () => (await countRead(regions.us, 'billing', signal)) === read,
  );
  await europe.stop();
  await stage.run('failover --from eu --to us --yes');
  stage.say(`In the US, billing resumes after order ${formatCount(await countRead(regions.us, 'billing', signal))}.`);
  stage.say(
    '\nThat is kferry. "kferry sandbox" gives you clusters to play with, and "kferry demo --keep" a dashboard.',
  );
}

async function growCluster(stage: Stage, eu: Cluster, nodes: SandboxCluster, signal: AbortSignal): Promise<void> {
  stage.chapter('Grow a cluster');
  await Promise.all(['orders', 'pii.customers'].map((topic) => createTopic(eu, topic, signal)));
  await Promise.all([produce(eu, 'orders', ORDERS_EACH, signal), produce(eu, 'pii.customers', ORDERS_EACH, signal)]);
  stage.say('A shop in the EU keeps "orders" and "pii.customers" on three brokers, and adds two more.');
  stage.say('Kafka leaves new brokers empty. kferry fills them, and copies no more than it must:');
  await nodes.addBrokers(2);
  await stage.run('balance --cluster eu --by replicas --yes');
}

async function shareOrders(stage: Stage, regions: Regions, signal: AbortSignal): Promise<void> {
  const all = Object.values(regions);
  const everyRegionHolds = (count: number) => async () =>
    (await Promise.all(all.map((cluster) => countRecords(cluster, 'orders', signal)))).every((held) => held === count);
  const each = ORDERS_EACH * PARTITIONS;
  await stage.until("the EU's orders to arrive", everyRegionHolds(each));
  await Promise.all([regions.us, regions.apac].map((cluster) => produce(cluster, 'orders', ORDERS_EACH, signal)));
  await stage.until('all orders to arrive', everyRegionHolds(each * all.length));
  stage.say(
    `\nEach region took ${formatCount(each)} orders, and now holds ${formatCount(each * all.length)}: none twice, and none goes round in a loop.`,
  );
  stage.say('Compare the copies, record by record:');
  await stage.run('verify');
  stage.say('The mirror also matches pii.customers, but the residency rule outranks it:');
  await stage.run('explain pii.customers');
}

async function keepRunning(stage: Stage, regions: Regions, configFile: string, signal: AbortSignal): Promise<void> {
  stage.chapter('Look around');
  const [{ loadConfig }, { serveDashboard }] = await Promise.all([
    import('../../config/load.ts'),
    import('../../server/serve.ts'),
  ]);
  await using dashboard = await serveDashboard({
    config: await loadConfig(configFile),
    host: '127.0.0.1',
    port: 0,
    signal,
  });
  stage.say(`Orders keep coming in every region. The dashboard is at ${dashboard.url}`);
  stage.say(`Try "kferry status --config ${configFile}". Ctrl-C ends it all.`);
  try {
    for (;;) {
      await Promise.all(
        Object.values(regions).map((cluster) => produce(cluster, 'orders', 1 + Math.floor(Math.random() * 20), signal)),
      );
      await sleep(systemClock, 250, signal);
    }
  } catch (error) {
    if (!signal.aborted) throw error;
  }
}
