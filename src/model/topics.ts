/** A topic by name and by Kafka's id, in the base64url form that Kafka's tools print. The id changes when a topic is recreated. */
export interface TopicRef {
  name: string;
  id: string;
}

export interface TopicPartition {
  topic: string;
  partition: number;
}

/** Kafka's own spelling, `orders-3`. It is unambiguous, since the number follows the last dash. */
export function partitionName({ topic, partition }: TopicPartition): string {
  return `${topic}-${partition}`;
}

/** Every topic that holds kferry's state starts with this. */
export const STATE_TOPIC_PREFIX = '_kferry-';

const KAFKA_INTERNAL = new Set([
  '__consumer_offsets',
  '__transaction_state',
  '__share_group_state',
  '__cluster_metadata',
]);

export function isKafkaInternal(topic: string): boolean {
  return KAFKA_INTERNAL.has(topic);
}

export function isStateTopic(topic: string): boolean {
  return topic.startsWith(STATE_TOPIC_PREFIX);
}

/** The rule of Kafka's `Topic.validate`. */
export function isLegalTopicName(name: string): boolean {
  return /^[a-zA-Z0-9._-]{1,249}$/.test(name) && name !== '.' && name !== '..';
}
