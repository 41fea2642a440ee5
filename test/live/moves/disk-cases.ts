// Brokers with two log dirs each. The last case breaks a disk for good.
import { renameSync, writeFileSync } from 'node:fs';
import { expect } from 'vitest';
import { readSnapshot } from '../../../src/moves/read-snapshot.ts';
import { cancelRun } from '../../../src/moves/steer.ts';
import { undoRun } from '../../../src/moves/undo.ts';
import { eventually } from '../../support/index.ts';
import { type Cases, CRAWL, HELD_KB, type Stage } from './stage.ts';

async function dirsOf({ judge }: Stage, topic: string, broker: number): Promise<string[]> {
  const replicas = await judge.replicaSizes();
  return replicas.filter((each) => each.topic === topic && each.broker === broker).map(({ dir }) => dir);
}

const otherDir = ({ kafka }: Stage, broker: number, dir: string) =>
  kafka.node(broker).logDirs.find((each) => each !== dir)!;

export const diskCases: Cases = {
  async 'a new replica lands in the named dir, another changes disks, and undo puts that back'(stage) {
    const topic = await stage.topic([[1]], { kb: 200 });
    const [home] = await dirsOf(stage, topic, 1);
    const dirs = [otherDir(stage, 1, home!), stage.kafka.node(2).logDirs[1]!];
    expect(await stage.apply({ [topic]: [{ replicas: [1, 2], dirs }] })).toMatchObject({ complete: true });
    expect([...(await dirsOf(stage, topic, 1)), ...(await dirsOf(stage, topic, 2))]).toEqual(dirs);

    expect(await undoRun(stage.cluster)).toMatchObject({ complete: true });
    expect(await dirsOf(stage, topic, 1)).toEqual([home]);
    await stage.shows(topic, [[1]]);
  },

  async 'a move between disks is throttled, and can be cancelled'(stage) {
    const topic = await stage.topic([[1]], { kb: HELD_KB });
    const [home] = await dirsOf(stage, topic, 1);
    const pause = new AbortController();
    const targets = { [topic]: [{ replicas: [1], dirs: [otherDir(stage, 1, home!)] }] };
    const paused = stage.apply(targets, { throttle: CRAWL, signal: pause.signal });
    await eventually(async () => (await dirsOf(stage, topic, 1)).length === 2);
    // A broker learns of its new settings a moment after the controller has stored them.
    await eventually(async () =>
      expect(await stage.throttles()).toEqual({ '1 replica.alter.log.dirs.io.max.bytes.per.second': '1000' }),
    );
    pause.abort();
    await paused.catch(() => {});
    expect((await cancelRun(stage.cluster)).run?.moves).toMatchObject({ reverted: 1 });
    expect(await dirsOf(stage, topic, 1)).toEqual([home]);
    expect(await stage.throttles()).toEqual({});
  },

  // The client library's own calls throw on the first two, and lose the third.
  async 'a snapshot shows a failed disk, a partition with no leader, an internal topic and a cordon'(stage) {
    const { judge, kafka } = stage;
    const topic = await stage.topic([[2]], { kb: 10 });
    await judge.commitOffsets('readers', [{ topic, partition: 0, offset: 1 }]);
    const healthy = await readSnapshot(stage.cluster);
    expect(healthy.partitions.find((each) => each.topic === topic)?.bytes).toBeGreaterThan(10_000);
    expect(healthy.controllers).toEqual([{ id: 1 }]);

    // The first dir holds the broker's metadata log, whose loss would stop it.
    const failing = kafka.node(2).logDirs[1]!;
    await stage.apply({ [topic]: [{ replicas: [2], dirs: [failing] }] });
    await judge.alterBrokerConfigs(1, { 'cordoned.log.dirs': '*' });
    renameSync(failing, `${failing}-gone`);
    writeFileSync(failing, '');
    await eventually(async () => {
      const { brokers, partitions } = await readSnapshot(stage.cluster);
      expect(brokers.map(({ state }) => state)).toEqual(['cordoned', 'live']);
      expect(brokers[1]?.dirs).toContainEqual({ path: failing, state: 'offline' });
      expect(partitions).toContainEqual(expect.objectContaining({ topic, leader: -1 }));
      expect(partitions).toContainEqual(expect.objectContaining({ topic: '__consumer_offsets' }));
    });
  },
};
