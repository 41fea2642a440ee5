import { test } from 'vitest';
import { ATTRIBUTE } from '../../src/records/batch.ts';
import { DISRUPTIVE_FACTS, FACTS } from './facts/facts.ts';
import { Probe, type Rig } from './facts/probe.ts';
import { batchBy, markerBy, seal } from './model/batches.ts';
import { store } from './model/produce.ts';
import { World } from './world/world.ts';

const TOPIC = 'facts';

async function modelRig(world: World): Promise<Rig> {
  const { timeline } = world;
  const model = world.addCluster('model', { sessionMs: 30_000 });
  const leader = () => model.leaderOf(TOPIC, 0)!;
  let transactions = 0;
  return {
    cluster: await world.connect(model, world.addProcess('client')),
    async eventually(check) {
      for (let attempts = 20; ; attempts--) {
        await timeline.sleep(100);
        model.sweep();
        const compacted = leader()?.setting('cleanup.policy') === 'compact';
        if (compacted) model.compact(leader(), leader().log.entries.at(-1)?.offset ?? 0);
        try {
          return await check();
        } catch (error) {
          if (attempts === 0) throw error;
        }
      }
    },
    async transaction(_, value, end) {
      const producer = { idHigh: 0, idLow: transactions++, epoch: 0 };
      const record = { timestampMs: timeline.wallMs, key: null, value: Buffer.from(value), headers: [] };
      const aborts = end === 'abort';
      store(leader(), seal(batchBy(producer, 0, [record]), ATTRIBUTE.transactional), { aborts });
      if (end !== 'hang') store(leader(), markerBy(producer, !aborts, timeline.wallMs), { aborts });
    },
    deleteRecords: async (_, before) => model.deleteRecords(leader(), before),
    stop: async (id) => model.stop(model.broker(id)!),
    start: async (id) => model.start(model.broker(id)!),
    electUncleanly: async () => model.controller.elect(TOPIC, 0, 2),
    async whileThirdFrozen(work) {
      model.broker(3)!.process.freeze();
      await work();
      model.broker(3)!.process.wake();
      model.reconcile();
    },
  };
}

for (const [name, fact] of Object.entries({ ...FACTS, ...DISRUPTIVE_FACTS })) {
  test(`in the model, ${name}`, async () => {
    const world = new World(1);
    await world.timeline.run(async () => {
      const rig = await modelRig(world);
      await fact(new Probe(rig, TOPIC), rig);
    });
  });
}
