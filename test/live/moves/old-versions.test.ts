import { bootClusters } from '../../support/index.ts';
import { coreCases, drainCase } from './core-cases.ts';
import { inTurn } from './stage.ts';

const { oldest, last3 } = await bootClusters({
  oldest: { brokers: 4, version: '3.3.2' },
  last3: { brokers: 4, version: '3.9.1' },
});

for (const kafka of [oldest, last3]) inTurn(`on Kafka ${kafka.version}`, kafka, { ...coreCases, ...drainCase });
