// Keeps the simulator honest: test/sim/facts.test.ts puts the same questions to the model.

import { afterAll, test } from 'vitest';
import { connect } from '../../src/config/connect.ts';
import { DISRUPTIVE_FACTS, FACTS } from '../sim/facts/facts.ts';
import { Probe, type Rig } from '../sim/facts/probe.ts';
import { bootClusters, eventually, freshName } from '../support/index.ts';

const properties = { 'producer.id.expiration.check.interval.ms': 100, 'broker.session.timeout.ms': 8000 };
const { kafka } = await bootClusters({ kafka: { brokers: 3, killable: [3], controllers: 0, properties } });
const { judge } = kafka;
const cluster = await connect({ name: 'kafka', bootstrap: kafka.node(1).address });
afterAll(() => cluster.close());

const rig: Rig = {
  cluster,
  eventually,
  transaction: (topic, value, transaction) => judge.produce(topic, [{ value }], { transaction }),
  deleteRecords: (topic, before) => judge.deleteRecords(topic, 0, before),
  stop: (id) => kafka.node(id).stop(),
  start: (id) => kafka.node(id).start(),
  electUncleanly: (topic) => eventually(() => judge.elect(topic, 0, { unclean: true })),
  async whileThirdFrozen(work) {
    kafka.node(3).freeze();
    await work().finally(() => kafka.node(3).thaw());
  },
};

for (const [facts, declare] of [
  [FACTS, test.concurrent],
  [DISRUPTIVE_FACTS, test],
] as const) {
  for (const [name, fact] of Object.entries(facts)) {
    declare(`on real brokers, ${name}`, () => fact(new Probe(rig, freshName('facts')), rig));
  }
}
