import { bootClusters } from '../../support/index.ts';
import { coreCases, drainCase } from './core-cases.ts';
import { diskCases } from './disk-cases.ts';
import { rightsCases } from './rights-cases.ts';
import { runCases } from './run-cases.ts';
import { sickCases } from './sick-cases.ts';
import { inTurn } from './stage.ts';
import { throttleCases } from './throttle-cases.ts';

// A follower that is over its quota rests this long, and a failed disk is found at the next checkpoint.
const properties = { 'replica.fetch.backoff.ms': 200, 'replica.high.watermark.checkpoint.interval.ms': 1000 };
const withAcls = {
  'authorizer.class.name': 'org.apache.kafka.metadata.authorizer.StandardAuthorizer',
  'allow.everyone.if.no.acl.found': true,
};
const clusters = await bootClusters({
  core: { brokers: 4, properties },
  throttles: { brokers: 4, properties },
  runs: { brokers: 4, racks: 2, properties },
  sick: { brokers: 5, racks: 3, properties },
  disks: { brokers: 2, logDirs: 2, properties: { ...properties, ...withAcls } },
});

inTurn('on the newest Kafka', clusters.core, { ...coreCases, ...drainCase });
inTurn('throttles', clusters.throttles, throttleCases);
inTurn('a run', clusters.runs, runCases);
inTurn('a sick cluster', clusters.sick, sickCases);
inTurn('rights and disks', clusters.disks, { ...rightsCases, ...diskCases });
