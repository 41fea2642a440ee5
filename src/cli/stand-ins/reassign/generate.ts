import { plan } from '../../../balance/planner.ts';
import { byPartition, isRunning, type Partition, type Snapshot, settledReplicas } from '../../../balance/snapshot.ts';
import { present, refusal } from '../../../model/errors.ts';
import { partitionName } from '../../../model/topics.ts';
import { readSnapshot } from '../../../moves/read-snapshot.ts';
import { badValue, parseBrokerIds, repeatsIn } from '../arguments.ts';
import { readTopicsToMove } from '../files.ts';
import type { Session } from '../script.ts';
import { assignmentJson, s, topicNotFound } from './text.ts';

export async function run(session: Session): Promise<void> {
  const { given, signal } = session;
  const listed = parseBrokerIds(present(given.text('broker-list')), ',');
  const repeats = repeatsIn(listed);
  if (repeats.length > 0) {
    throw badValue(`Broker list contains duplicate entries: [${repeats.join(', ')}]`, 'List each broker once.');
  }
  const topics = await readTopicsToMove(present(given.text('topics-to-move-json-file')));
  using cluster = await session.connect();
  const snapshot = await readSnapshot(cluster, signal);
  const known = new Set(snapshot.topics?.map(({ name }) => name));
  const missing = topics.find((topic) => !known.has(topic));
  if (missing !== undefined) throw topicNotFound(missing);

  const chosen = new Set(topics);
  const current = snapshot.partitions.filter(({ topic }) => chosen.has(topic)).sort(byPartition);
  const rackAware = !given.has('disable-rack-aware');
  const brokers = usable(snapshot, listed, current, rackAware);
  const dropped = listed.filter((id) => !brokers.includes(id));
  if (dropped.length > 0)
    session.warn(`Left out, being unknown, down or cordoned: broker${s(dropped)} ${dropped.join()}.`);

  const intent = { kind: 'spread', topics, brokers, rackAware } as const;
  const { changes, notes = [] } = current.length > 0 ? plan(snapshot, intent) : { changes: [] };
  const changed = new Map(changes.map((change) => [partitionName(change), change.replicas]));
  const proposed = current.map((each) => {
    const replicas = changed.get(partitionName(each)) ?? settledReplicas(each);
    return { topic: each.topic, partition: each.partition, replicas };
  });
  session.print(`Current partition replica assignment\n${assignmentJson(current)}\n`);
  session.print(`Proposed partition reassignment configuration\n${assignmentJson(proposed)}`);
  if (proposed.every(({ replicas }) => replicas.every((id) => brokers.includes(id)))) return;
  session.warn(['The proposal leaves replicas on brokers that are not in --broker-list.', ...notes].join('\n'));
  session.fail();
}

/** The listed brokers that can take replicas. */
function usable(snapshot: Snapshot, listed: number[], partitions: Partition[], rackAware: boolean): number[] {
  const running = snapshot.brokers.filter((broker) => isRunning(broker) && listed.includes(broker.id));
  const rackless = running.filter(({ rack }) => rack === undefined).map(({ id }) => id);
  if (rackAware && rackless.length > 0 && rackless.length < running.length) {
    throw refusal({
      code: 'RACK_UNKNOWN',
      message:
        'Not all brokers have rack information. Add --disable-rack-aware in command line to make replica assignment without rack information.',
      remedy: `broker.rack is not set on broker${s(rackless)} ${rackless.join()}.`,
    });
  }
  const open = running.filter(({ state }) => state === 'live').map(({ id }) => id);
  const widest = partitions.reduce((most, partition) => Math.max(most, settledReplicas(partition).length), 0);
  if (widest <= open.length) return open;
  throw refusal({
    code: 'TOO_FEW_BROKERS',
    message: `The target replication factor of ${widest} cannot be reached because only ${open.length} broker(s) are registered or some brokers have all their log directories cordoned.`,
    remedy: 'List more running brokers, or lower the replication factor first with "kferry replicas".',
  });
}
