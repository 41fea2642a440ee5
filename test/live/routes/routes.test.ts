import { bootClusters } from '../../support/index.ts';
import { shapeCases } from './shape-cases.ts';
import { sitesOf } from './sites.ts';
import { topicCases } from './topic-cases.ts';

const properties = {
  'authorizer.class.name': 'org.apache.kafka.metadata.authorizer.StandardAuthorizer',
  'super.users': 'User:ANONYMOUS',
};
const sites = sitesOf(await bootClusters({ a: {}, b: {}, c: { properties }, d: { properties, proxy: true } }));

shapeCases(sites);
topicCases(sites);
