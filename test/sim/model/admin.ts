import type { Broker } from './broker.ts';
import { CODE } from './codes.ts';
import type { Topic } from './controller.ts';
import { PRODUCER_EXPIRY_MS } from './log.ts';

const TOPIC = 2;
const [SET_ON_TOPIC, DEFAULT] = [1, 5];
const EXPIRY = { name: 'producer.id.expiration.ms', value: String(PRODUCER_EXPIRY_MS), configSource: DEFAULT };

function describeTopic(broker: Broker, name: string, topic: Topic | undefined) {
  if (!topic) return { name, errorCode: CODE.unknownTopicOrPartition, topicId: '', partitions: [] };
  const partitions = topic.partitions.map(({ leader, leaderEpoch, replicas, isr }, partitionIndex) => ({
    errorCode: leader === -1 ? CODE.leaderNotAvailable : 0,
    partitionIndex,
    leaderId: leader,
    leaderEpoch,
    replicaNodes: [...replicas],
    isrNodes: [...isr],
    offlineReplicas: replicas.filter((id) => !broker.image.live.includes(id)),
  }));
  const topicId = Buffer.from(topic.id, 'base64url').toString('hex');
  return { name, errorCode: 0, topicId, isInternal: false, partitions };
}

/** Brokers forward changes to the controller. `change` gives the error code. */
function forward(broker: Broker, name: string, change: (topic: Topic | undefined) => number | void) {
  const { controller } = broker.cluster;
  const errorCode = controller.stopped || broker.isolated ? CODE.timedOut : change(controller.image.topics.get(name));
  return { name, resourceName: name, errorCode: errorCode ?? 0, errorMessage: null };
}

export const ADMIN_HANDLERS = {
  Metadata: (broker: Broker, [names]: any) => ({
    clusterId: broker.cluster.id,
    brokers: broker.image.live.map((nodeId) => ({ nodeId, ...broker.cluster.broker(nodeId)!.address, rack: null })),
    topics: (names ?? [...broker.image.topics.keys()]).map((name: string) =>
      describeTopic(broker, name, broker.topicNamed(name)),
    ),
  }),

  CreateTopics: (broker: Broker, [topics]: any) => ({
    topics: topics.map(({ name, numPartitions, replicationFactor, assignments, configs }: any) =>
      forward(broker, name, (topic) => {
        const { controller, brokers } = broker.cluster;
        if (topic) return CODE.topicExists;
        if (replicationFactor > brokers.length) return CODE.invalidReplicationFactor;
        const settings = configs.map((config: any) => [config.name, config.value]);
        const chosen = assignments.map((assignment: any) => assignment.brokerIds);
        const placed = controller.place(Math.max(1, numPartitions), Math.max(1, replicationFactor));
        controller.createTopic(name, chosen.length > 0 ? chosen : placed, settings);
      }),
    ),
  }),

  CreatePartitions: (broker: Broker, [topics]: any) => ({
    results: topics.map(({ name, count }: any) =>
      forward(broker, name, (topic) => {
        if (!topic) return CODE.unknownTopicOrPartition;
        return count > topic.partitions.length
          ? broker.cluster.controller.growTopic(name, count)
          : CODE.invalidPartitions;
      }),
    ),
  }),

  DeleteTopics: (broker: Broker, [topics]: any) => ({
    responses: topics.map(({ name }: any) =>
      forward(broker, name, (topic) =>
        topic ? broker.cluster.controller.deleteTopic(name) : CODE.unknownTopicOrPartition,
      ),
    ),
  }),

  DescribeConfigs: (broker: Broker, [resources]: any) => ({
    results: resources.map(({ resourceType, resourceName, configurationKeys }: any) => {
      if (resourceType !== TOPIC) return { resourceName, errorCode: 0, configs: [EXPIRY] };
      const topic = broker.topicNamed(resourceName);
      if (!topic) return { resourceName, errorCode: CODE.unknownTopicOrPartition, configs: [] };
      const configs = [...new Map([...broker.cluster.defaults, ...topic.settings])]
        .filter(([name]) => configurationKeys?.includes(name) ?? true)
        .map(([name, value]) => ({ name, value, configSource: topic.settings.has(name) ? SET_ON_TOPIC : DEFAULT }));
      return { resourceName, errorCode: 0, configs };
    }),
  }),

  IncrementalAlterConfigs: (broker: Broker, [resources]: any) => ({
    responses: resources.map(({ resourceName, configs }: any) =>
      forward(broker, resourceName, (topic) => {
        const changes = configs.map(({ name, value }: any) => [name, value]);
        return topic ? broker.cluster.controller.configureTopic(resourceName, changes) : CODE.unknownTopicOrPartition;
      }),
    ),
  }),
};
