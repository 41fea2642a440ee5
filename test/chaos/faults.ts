import { setTimeout as delay } from 'node:timers/promises';
import type { SandboxNode } from '../../src/sandbox/node.ts';
import type { History } from '../sim/judge/checkers.ts';
import type { Dice } from '../sim/world/dice.ts';
import { eventually } from '../support/eventually.ts';
import { API, type RequestMatch } from '../support/proxy.ts';
import { create, Episode, freshRecords, ignoring } from './episode.ts';
import type { Lateness } from './lateness.ts';
import { LOGIN, PATIENCE, type Stage } from './stage.ts';
import { STEADY_TOPICS, TRANSACTIONAL } from './traffic.ts';

export interface Context extends Stage {
  dice: Dice;
  lateness: Lateness;
}

/** Resolves when it is mended: to false if it found nothing to strike, or to the histories of a topic of its own. */
export type Fault = (context: Context) => Promise<void | false | History[]>;

/** Faults of one lane take turns, and the lanes overlap. */
export type Lane = Record<string, Fault>;

type Side = 'source' | 'target';

const TRAP_WAIT_MS = 4000;
const aWhile = (dice: Dice, mostMs = 9000) => delay(dice.spread(400, mostMs));
const writesData: RequestMatch = ({ apiKey, bytes }) => apiKey === API.produce && bytes.includes('{"n":');
const writesCursor: RequestMatch = ({ apiKey, bytes }) => apiKey === API.produce && bytes.includes('cursor/');

/** Undefined if no request sprang the trap. It may still spring later, and is then mended at once. */
async function sprung<T>(trap: Promise<T>, mend: (late: T) => void = () => {}): Promise<{ caught: T } | undefined> {
  const result = await Promise.race([trap.then((caught) => ({ caught })), delay(TRAP_WAIT_MS)]);
  if (!result) void trap.then(mend);
  return result ?? undefined;
}

function onAWorker(act: (context: Context, worker: Stage['fleet']['serving'][0]) => unknown): Fault {
  return async (context) => {
    const worker = context.dice.pick(context.fleet.serving.filter(({ stderr }) => stderr.includes('Copying')));
    return worker && (await act(context, worker)) !== false ? undefined : false;
  };
}

const WORKERS: Lane = {
  'add a worker': async ({ fleet }) => fleet.serving.length < 3 && fleet.start(),
  'stop a worker': onAWorker(({ fleet }, worker) => fleet.dismiss(worker, 'SIGTERM')),
  'kill a worker': onAWorker(({ fleet }, worker) => fleet.dismiss(worker, 'SIGKILL')),
  'freeze a worker': onAWorker(({ fleet, dice }, worker) => fleet.whileFrozen([worker], () => aWhile(dice, 5000))),
  'wake an owner after its takeover': onAWorker(({ fleet }, worker) =>
    fleet.whileFrozen([worker], () => delay(11_000)),
  ),
  'jump the clock': onAWorker((_, worker) => worker.signal('SIGUSR2')),

  /** Every worker dies with a write on its way, since the proxy cannot tell whose it is. */
  async 'crash between two effects'({ fleet, target, dice }) {
    const trap = target.proxy.holdRequest(dice.pick([writesData, writesCursor]));
    const held = await sprung(trap, (late) => late.release());
    if (!held) return false;
    for (const worker of fleet.serving) fleet.dismiss(worker, 'SIGKILL');
    held.caught.release();
  },
};

function linkLane(side: Side): Lane {
  const holdingUp = ({ lateness }: Context, fault: () => Promise<unknown>) =>
    side === 'target' ? lateness.during(fault) : fault().then(() => {});
  const interesting = ({ dice }: Context) => (side === 'source' ? API.fetch : dice.pick([writesData, writesCursor]));
  const cut = (context: Context, only?: 'requests' | 'replies') => async () => {
    const { dice, [side]: cluster } = context;
    cluster.proxy.cut({ only, brokers: dice.chance(0.5) ? [dice.int(1, 3)] : undefined });
    await aWhile(dice, 18_000);
    cluster.proxy.heal();
  };
  const shaped =
    (shapeOf: (dice: Dice) => object): Fault =>
    async ({ dice, [side]: { proxy } }) => {
      proxy.shape = shapeOf(dice);
      await aWhile(dice);
      proxy.shape = {};
    };
  return {
    'cut a link': (context) => holdingUp(context, cut(context)),
    'cut a link one way': (context) =>
      context.dice.chance(0.5) ? holdingUp(context, cut(context, 'requests')) : cut(context, 'replies')(),
    'delay a link': shaped((dice) => ({ roundTripMs: dice.spread(50, 1500) })),
    'cap a link': shaped((dice) => ({ bytesPerSecond: dice.spread(100_000, 500_000) })),
    async 'reset every connection'({ dice, [side]: { proxy } }) {
      proxy.refuse();
      await aWhile(dice, 2000);
      proxy.heal();
    },
    'lose a reply': async (context) =>
      (await sprung(context[side].proxy.loseReply(interesting(context)))) ? undefined : false,
    async 'hold a request'(context) {
      const held = await sprung(context[side].proxy.holdRequest(interesting(context)), (late) => late.release());
      if (!held) return false;
      await holdingUp(context, () => aWhile(context.dice, 20_000).then(() => held.caught.release()));
    },
  };
}

function brokerLane(side: Side): Lane {
  const onKillable =
    (role: 'brokers' | 'controllers', act: (node: SandboxNode, context: Context) => Promise<void>): Fault =>
    async (context) => {
      const node = context.dice.pick(context[side][role].filter(({ id }) => context.killable[side].includes(id)));
      return node ? act(node, context) : false;
    };
  const freeze = (node: SandboxNode, { dice, lateness }: Context) => {
    const fault = async () => {
      node.freeze();
      await aWhile(dice);
      node.thaw();
    };
    return side === 'target' && node.id < 1000 ? lateness.during(fault) : fault();
  };
  const kill = (node: SandboxNode) => node.kill().then(() => node.start());
  return {
    'stop a broker': ({ dice, [side]: cluster }) => dice.pick(cluster.brokers).restart(),
    'kill a broker': onKillable('brokers', kill),
    'freeze a broker': onKillable('brokers', freeze),
    'stop the controller': onKillable('controllers', (node) => node.restart()),
    'kill the controller': onKillable('controllers', kill),
    'freeze the controller': onKillable('controllers', freeze),

    /** It loses its leader's replica, and gets that back as a new one. */
    async 'let another tool move a partition'({ dice, [side]: { judge } }) {
      const [topic, partition] = [dice.pick(STEADY_TOPICS), dice.int(0, 2)];
      const { leader, replicas, isr } = (await judge.describeTopic(topic)).partitions[partition]!;
      if (isr.length < 3) return false;
      const others = replicas.filter((id) => id !== leader);
      for (const next of [others, [...others, leader]]) await judge.reassign([{ topic, partition, replicas: next }]);
    },

    async 'truncate by unclean election'(context) {
      const cluster = context[side];
      const episode = new Episode(context);
      const pair = { assignment: [[2, 1]], configs: { 'min.insync.replicas': 1 } };
      if (side === 'target') await create(cluster, episode.topic, pair);
      await episode.begin(side === 'source' ? pair : undefined);
      await eventually(
        async () => (await cluster.judge.describeTopic(episode.topic)).partitions[0]!.isr.length === 2,
        PATIENCE,
      );
      await cluster.node(1).stop();
      await episode.write();
      await context.caughtUp(episode.topic);
      await episode.remember('optional');
      await cluster.node(2).stop();
      await cluster.node(1).start();
      await eventually(
        () => cluster.judge.elect(episode.topic, 0, { unclean: true }).catch(ignoring('NotNeeded')),
        PATIENCE,
      );
      await cluster.node(2).start();
      await episode.write();
      await episode.recoverFrom(`${side}-truncated`);
      return episode.end();
    },
  };
}

const LOGS: Lane = {
  async 'leave a transaction hanging'({ source, dice }) {
    await using producer = await source.judge.openProducer({ transactional: true });
    await producer.begin();
    await producer.send(TRANSACTIONAL, freshRecords(dice.int(0, 2)));
    await aWhile(dice);
    await producer[dice.pick(['commit', 'abort'] as const)]();
  },

  async 'expire credentials'({ source: { judge }, dice }) {
    await judge.setScramUser(LOGIN.user, 'rotated', LOGIN.mechanism);
    await delay(dice.spread(4000, 12_000));
    await judge.setScramUser(LOGIN.user, LOGIN.password, LOGIN.mechanism);
  },
};

const TOPICS: Lane = {
  async 'grow a topic'(context) {
    const episode = new Episode(context);
    await episode.begin();
    await eventually(
      () => context.source.judge.growTopic(episode.topic, 2).catch(ignoring('InvalidPartitions')),
      PATIENCE,
    );
    await episode.write(1);
    return episode.end();
  },

  async 'let retention overtake the mirror'(context) {
    const { source } = context;
    const episode = new Episode(context);
    await episode.begin();
    // Behind an open transaction the mirror cannot read, however many workers start meanwhile.
    await using producer = await source.judge.openProducer({ transactional: true });
    await producer.begin();
    await producer.send(episode.topic, freshRecords());
    await episode.write();
    await episode.remember('owed');
    await eventually(() => source.judge.deleteRecords(episode.topic, 0, 75), PATIENCE);
    await producer.commit();
    await episode.recoverFrom('retention');
    return episode.end();
  },

  async 'recreate the source topic'(context) {
    const episode = new Episode(context);
    await episode.begin();
    const before = await episode.end();
    await episode.recreateIn(context.source);
    await episode.write();
    await episode.recoverFrom('TOPIC_REPLACED');
    return [...before, ...(await episode.end(before[0]!.target.length))];
  },

  async 'recreate the target topic'(context) {
    const episode = new Episode(context);
    await episode.begin();
    await episode.recreateIn(context.target);
    await episode.recoverFrom('TOPIC_REPLACED');
    return episode.end();
  },
};

export const LANES: Lane[] = [
  WORKERS,
  linkLane('source'),
  linkLane('target'),
  brokerLane('source'),
  brokerLane('target'),
  LOGS,
  TOPICS,
];
