import { expect, test } from 'vitest';
import { BrokerError } from './errors.ts';

const [TOPIC, GROUP, CLUSTER] = [29, 30, 31];

test.each([
  [TOPIC, 'read orders-eu-3 on cluster eu', 'Read --topic orders-eu'],
  [TOPIC, 'read topic orders on the source', 'Read --topic orders'],
  [TOPIC, 'write to orders-12 on cluster eu', 'Write --topic orders'],
  [TOPIC, 'write to _kferry-offsets-0 on cluster eu', 'Write --topic _kferry- --resource-pattern-type prefixed'],
  [TOPIC, 'find topic orders on cluster eu', 'Describe --topic orders'],
  [TOPIC, 'find offsets of orders-0 on cluster eu', 'Describe --topic orders'],
  [TOPIC, 'read the settings of topic orders on cluster eu', 'DescribeConfigs --topic orders'],
  [TOPIC, 'change the settings of topic orders on cluster eu', 'AlterConfigs --topic orders'],
  [TOPIC, 'create topic orders on cluster eu', 'Create --topic orders'],
  [TOPIC, 'add partitions to topic orders on cluster eu', 'Alter --topic orders'],
  [GROUP, 'commit for the group on cluster eu', 'Read --group GROUP'],
  [GROUP, "find the coordinator of group it's $(odd) on cluster eu", "Describe --group 'it'\\''s $(odd)'"],
  [CLUSTER, 'read the log dirs of broker 1 of cluster eu', 'Describe --cluster'],
  [CLUSTER, 'read the settings of broker 1 of cluster eu', 'DescribeConfigs --cluster'],
  [CLUSTER, 'change the settings of broker 1 of cluster eu', 'AlterConfigs --cluster'],
  [CLUSTER, 'move partitions on cluster eu', 'Alter --cluster'],
])('error %i on trying to %s names the grant', (code, doing, grant) => {
  expect(new BrokerError(code, doing).remedy).toContain(`--allow-principal User:NAME --operation ${grant})`);
});
