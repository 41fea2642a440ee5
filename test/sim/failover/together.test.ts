// Commands that run at the same time as each other, or as a fault.

import { expect } from 'vitest';
import { flowsOf } from '../../../src/config/flows.ts';
import { cutover } from '../../../src/failover/cutover.ts';
import { failback } from '../../../src/failover/failback.ts';
import { failover } from '../../../src/failover/failover.ts';
import { Store } from '../../../src/failover/groups/store.ts';
import { setPaused } from '../../../src/mirror/pause.ts';
import { REGISTRY_TOPIC } from '../../../src/routes/registry.ts';
import { writesData } from '../faults/fault.ts';
import { SECOND } from '../world/timeline.ts';
import { story } from './sites.ts';

const TOPICS = ['t', 'u'];
const STANDBY = { m: { from: 'a', to: 'b', topics: TOPICS } };

story('failovers of different topics both finish, though they take the same shards', 1, async (sites) => {
  const { world, timeline, configOf, create, write, start, choice, values } = sites;
  const config = configOf(STANDBY);
  for (const topic of TOPICS) create('a', topic);
  const worker = start(config);
  await timeline.sleep(3 * SECOND);
  // It dies with promises open, which a failover confirms and stores.
  world.network.watchers.add((moment, call) => {
    if (moment === 'answered' && writesData(call)) world.network.kill(worker);
  });
  await Promise.all(TOPICS.map((topic) => write('a', topic, 'one')));

  const results = await Promise.all(
    TOPICS.map((topic, at) => timeline.sleep(at * SECOND).then(() => failover(choice(config, 'a', 'b', topic)))),
  );
  expect(results).toMatchObject(
    TOPICS.map((topic) => ({ done: true, stranded: [{ topic, records: 1 - values('b', topic).length }] })),
  );
});

story('cutovers of different topics each copy their rest, with no worker and no config', 1, async (sites) => {
  const { models, configOf, create, write, catchUp, choice, values } = sites;
  // Kafka's default, with which both join the workers' group before either has shards.
  models.b.traits.firstRebalanceMs = 3 * SECOND;
  for (const topic of TOPICS) create('a', topic, 12);
  await catchUp(configOf(STANDBY));
  for (const topic of TOPICS) await write('a', topic, 'rest');
  const results = await Promise.all(TOPICS.map((topic) => cutover(choice(configOf(), 'a', 'b', topic))));
  expect(results).toMatchObject([{ done: true }, { done: true }]);
  for (const topic of TOPICS) expect(values('b', topic, 11)).toEqual(['rest']);
});

story('a cutover copies the rest itself if the last worker dies after the plan', 1, async (sites) => {
  const { world, timeline, configOf, create, write, start, choice, values } = sites;
  const config = configOf(STANDBY);
  create('a');
  const worker = start(config);
  await timeline.sleep(3 * SECOND);
  world.network.impair({ affects: (client, { cluster }) => client === worker && cluster.name === 'a', cut: 'both' });
  await write('a', 't', 'rest');
  const onPlan = () => world.network.kill(worker);
  expect(await cutover({ ...choice(config, 'a', 'b'), onPlan })).toMatchObject({ done: true });
  expect(values('b')).toEqual(['rest']);
});

story('of failbacks that start together, one says that it waits for the other', 3, async (sites) => {
  const { models, configOf, create, write, catchUp, choice, values } = sites;
  // So that a turn lasts long enough to be seen.
  models.a.traits.firstRebalanceMs = 3 * SECOND;
  const config = configOf(STANDBY);
  for (const topic of TOPICS) create('a', topic, 2);
  await catchUp(config);
  await failover(choice(config, 'a', 'b'));
  for (const topic of TOPICS) await write('b', topic, 'new');
  const steps: string[] = [];
  const { promise: bothPlanned, resolve } = Promise.withResolvers<boolean>();
  let planned = 0;
  const hooks = {
    onStep: (step) => steps.push(step),
    onPlan: () => (++planned === 2 ? resolve(true) : undefined),
    approve: () => bothPlanned,
  };
  await Promise.all(TOPICS.map((topic) => failback({ ...choice(config, 'b', 'a', topic), ...hooks })));
  expect(steps.filter((step) => step.startsWith('Waiting for the failback that'))).toHaveLength(1);
  for (const topic of TOPICS) expect(values('a', topic, 1)).toEqual(['new']);
});

story('a write to the groups’ store outlasts a stall in which another takes the claim', 1, async (sites) => {
  const { world, timeline, models, machine } = sites;
  const [slow, quick] = [machine(), machine()];
  const [first, second] = [
    new Store(await world.connect(models.b, slow.process)),
    new Store(await world.connect(models.b, quick.process)),
  ];
  const stop = (moment, { api }, { client }) => {
    if (moment !== 'answered' || api !== 'Fetch' || client !== slow.process) return;
    slow.process.freeze();
    world.network.watchers.delete(stop);
  };
  world.network.watchers.add(stop);
  const written = first.write(new Map([['first', {}]]), slow.signal);
  await timeline.until(() => slow.process.state === 'frozen', 10 * SECOND);
  await second.write(new Map([['second', {}]]), quick.signal);
  slow.process.wake();
  await written;
  expect((await second.read()).keysUnder('').sort()).toEqual(['first', 'format', 'second']);
});

story('the alarm does not undo what a failback stores while it looks at the source', 1, async (sites) => {
  const { world, timeline, models, configOf, create, catchUp, start, choice, machine } = sites;
  const config = configOf(STANDBY);
  create('a');
  await catchUp(config);
  await failover(choice(config, 'a', 'b'));
  const operator = machine();
  const store = await new Store(await world.connect(models.b, operator.process)).read();
  const [key] = store.keysUnder('failover/');

  const worker = start(config);
  let hasRead = false;
  world.network.watchers.add((moment, { api, request }, connection) => {
    if (moment !== 'sent' || connection.client !== worker) return;
    hasRead ||= api === 'Fetch' && request.partitions.some(({ topic }) => topic.name === '_kferry-groups');
    if (hasRead && api === 'ListOffsets' && connection.broker.cluster === models.a) connection.hold(2 * SECOND);
  });
  await timeline.until(() => hasRead, 10 * SECOND);
  await store.write(new Map([[key, { ...store.get(key), setAside: [[0, 0, 1]] }]]), operator.signal);
  await timeline.sleep(15 * SECOND);
  expect((await store.read()).get(key)).toMatchObject({ setAside: [[0, 0, 1]], endsOnReturn: [0] });
});

story('a pause reaches a worker that has yet to claim, and whose registry leader is cut off', 4, async (sites) => {
  const { world, timeline, models, configOf, create, write, catchUp, start, machine, values } = sites;
  const config = configOf(STANDBY);
  create('a', 't', 12);
  await catchUp(config);
  const worker = start(config);
  let hasAsked = false;
  world.network.watchers.add((moment, { api }) => {
    if (moment !== 'sent' || api !== 'FindCoordinator' || hasAsked) return;
    hasAsked = true;
    worker.freeze();
  });
  await timeline.until(() => hasAsked, 10 * SECOND);

  const { broker } = models.b.leaderOf(REGISTRY_TOPIC, 0)!;
  broker.isolated = true;
  models.b.controller.setLive(broker, false);
  const operator = machine();
  world.network.impair({ affects: (client, other) => client === operator.process && other === broker, cut: 'both' });
  await timeline.sleep(100);
  expect(await setPaused(flowsOf(config), true, operator)).toEqual([expect.objectContaining({ topics: ['t'] })]);
  await write('a', 't', 'after the pause');
  worker.wake();
  await timeline.sleep(10 * SECOND);
  expect(Array.from({ length: 12 }, (_, partition) => values('b', 't', partition)).flat()).toEqual([]);
});
