import type { MirrorConfig } from '../config/config.ts';
import type { Cluster } from '../kafka/cluster.ts';
import { BrokerError } from '../kafka/errors.ts';
import { awaitTopics, createTopics, growTopics, type NewTopic } from '../kafka/topics.ts';
import type { KferryError } from '../model/errors.ts';
import type { Log } from '../model/log.ts';
import { plural } from '../model/units.ts';
import type { Described, FlowView } from './flow-view.ts';
import type { Route, TopicEntry } from './route.ts';
import { keepTopicError } from './router.ts';
import { settingsForTimestamps } from './settings.ts';

/** A source topic whose route is stored. */
export interface Routed {
  source: Described;
  targetName: string;
  /** Undefined while it does not exist. */
  target: Described | undefined;
  route: Route;
  entry: TopicEntry;
}

export type Linked = Routed & { target: Described };

/** Another worker got there first, or the controller is still at it. */
const MAYBE_DONE = ['TOPIC_ALREADY_EXISTS', 'INVALID_PARTITIONS', 'REQUEST_TIMED_OUT'];

const WAIT_PER_PARTITION_MS = 30;

export function needsWork({ source, target }: Routed): boolean {
  return source.partitions > (target?.partitions ?? 0);
}

/** Creates and grows target topics, and returns the refusals by target name. */
export async function prepareTargets(
  { mirror, view, log }: { mirror: MirrorConfig; view: FlowView; log: Log },
  routed: readonly Routed[],
  signal: AbortSignal,
): Promise<Map<string, KferryError>> {
  const { cluster } = view.targetRegistry;
  // Several sources may share one target, which gets the most partitions of any.
  const widest = new Map(
    routed.toSorted((a, b) => a.source.partitions - b.source.partitions).map((each) => [each.targetName, each]),
  );
  const { missing = [], narrow = [] } = Object.groupBy(widest.values(), ({ target }) =>
    target ? 'narrow' : 'missing',
  );
  const wanted = ({ targetName, source }: Routed) => ({ name: targetName, partitions: source.partitions });
  const refusals = new Map<string, KferryError>(await growTopics(cluster, narrow.map(wanted), signal));

  if (missing.length > 0) {
    const [sample, { brokers }] = await Promise.all([
      view.targetSample(signal).catch(keepTopicError),
      cluster.metadata([], signal),
    ]);
    if ('error' in sample)
      return new Map([...refusals, ...missing.map(({ targetName }) => [targetName, sample.error] as const)]);
    const topics = missing.map(
      (each): NewTopic => ({
        ...wanted(each),
        replicationFactor: mirror.replicationFactor ?? Math.min(each.source.replicationFactor, brokers.length),
        settings: new Map(Object.entries({ ...each.entry.settings, ...settingsForTimestamps(sample) })),
      }),
    );
    for (const [name, error] of await createTopics(cluster, topics, signal)) refusals.set(name, error);
  }

  const report = (topics: Routed[], verb: string) => {
    const names = topics.map(({ targetName }) => targetName).filter((name) => !refusals.has(name));
    if (names.length > 0)
      log.info(`${verb} ${names.length > 5 ? plural(names.length, 'topic') : names.join(', ')} on ${cluster.name}.`);
  };
  report(missing, 'Created');
  report(narrow, 'Added partitions to');
  for (const [name, error] of refusals)
    if (error instanceof BrokerError && MAYBE_DONE.includes(error.code)) refusals.delete(name);
  await awaitAll(
    cluster,
    [...widest.values()].map(wanted).filter(({ name }) => !refusals.has(name)),
    signal,
  );
  return refusals;
}

/** A broker shows new topics only once it has made their logs, so thousands of partitions need a longer wait. */
async function awaitAll(
  cluster: Cluster,
  topics: Pick<NewTopic, 'name' | 'partitions'>[],
  signal: AbortSignal,
): Promise<void> {
  const { clock } = cluster.runtime;
  const deadlineMs =
    clock.nowMs() + WAIT_PER_PARTITION_MS * topics.reduce((sum, { partitions }) => sum + partitions, 0);
  let missing = topics;
  do {
    const shown = await awaitTopics(cluster, missing, signal);
    missing = missing.filter(({ name }) => !shown.has(name));
  } while (missing.length > 0 && clock.nowMs() < deadlineMs);
}
