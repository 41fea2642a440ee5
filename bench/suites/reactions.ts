import { setTimeout as delay } from 'node:timers/promises';
import { startKferry } from '../../test/support/command.ts';
import { eventually } from '../../test/support/eventually.ts';
import { alternate, type Benchmark } from '../benchmark.ts';
import { flagsFor, secondsOf } from '../failover/run.ts';
import { startRig, TOPIC } from '../mirror/rig.ts';

/** Long enough for a new worker to have taken its share. */
const SETTLE_MS = 5000;

const reactions: Benchmark = {
  name: 'reactions',
  summary: "how soon a worker's share flows again, and how soon the target follows the source's metadata",
  async run(options) {
    await using rig = await startRig({ codec: 'lz4' }, { ...options, sides: [] });
    const [source, target] = [rig.source.judge, rig.target.judge];
    const start = () => startKferry(['mirror', ...flagsFor(rig), '--topics', `${TOPIC}.*`], options);
    const until = (condition: () => Promise<boolean>) => secondsOf(() => eventually(condition, { everyMs: 20 }));
    await using _producer = await source.startProducer(TOPIC, { perSecond: 1200 });
    await using _survivor = start();

    const handOver = async (signal: NodeJS.Signals) => {
      await using worker = start();
      await delay(SETTLE_MS);
      worker.signal(signal);
      // What is written after this wait can have been copied only by the other worker.
      const waited = await secondsOf(() => delay(200));
      const ends = await source.endOffsets(TOPIC);
      return waited + (await until(async () => (await target.endOffsets(TOPIC)).every((end, at) => end > ends[at]!)));
    };
    const figure = await alternate({ ...options, sides: ['kferry'] }, async (_, run) => {
      const workers = {
        stop: await handOver('SIGTERM'),
        kill: await handOver('SIGKILL'),
        freeze: await handOver('SIGSTOP'),
      };
      const topic = `${TOPIC}-${run}`;
      await source.createTopic(topic);
      const created = await until(async () => (await target.topics()).includes(topic));
      await source.growTopic(topic, 2);
      const grown = await until(async () => (await target.assignment(topic)).length === 2);
      await source.alterTopicConfigs(topic, { 'retention.ms': 123_456_789 });
      const set = await until(async () => (await target.topicConfigs(topic))['retention.ms'] === '123456789');
      return { ...workers, created, grown, set };
    });
    return [
      figure('stop', 'after a clean stop, s', 'lower', { atMost: 2 }),
      figure('kill', 'after kill -9, s', 'lower', { atMost: 15 }),
      figure('freeze', 'after a freeze, s', 'lower', { atMost: 15 }),
      figure('created', 'a new topic, s', 'lower', { atMost: 10 }),
      figure('grown', 'an added partition, s', 'lower', { atMost: 10 }),
      figure('set', 'a changed setting, s', 'lower', { atMost: 10 }),
    ];
  },
};

export default reactions;
