import type { Cluster } from '../../kafka/cluster.ts';
import { topicSettings } from '../../kafka/configs.ts';
import { BrokerError } from '../../kafka/errors.ts';
import { findOffset } from '../../kafka/offsets.ts';
import { KferryError, keepKferryError } from '../../model/errors.ts';
import { Registry } from '../../routes/registry.ts';
import { RegistryState } from '../../routes/registry-state.ts';
import { originAt, type Place } from '../../routes/route.ts';
import { type Inflow, inflowsOf, topicOf } from './inflow.ts';
import { MapReader } from './map-reader.ts';
import type { Destination } from './translation.ts';

/** Some partitions of one topic. */
export interface Slice {
  place: Place;
  partitions: Iterable<number>;
}

/** Looks up what was read for one partition. */
export type ByPartition<T> = (place: Place, partition: number) => T | KferryError;

/** One cluster, with its routes and offset maps. */
export class Site {
  readonly cluster: Cluster;
  readonly registry: Registry;
  readonly maps: MapReader;
  /** As of the last `read`. */
  state = new RegistryState();
  readonly #inflows = new Map<string, Inflow[]>();

  constructor(cluster: Cluster) {
    this.cluster = cluster;
    this.registry = new Registry(cluster);
    this.maps = new MapReader(cluster);
  }

  async read(signal: AbortSignal): Promise<this> {
    this.state = await this.registry.read(signal);
    this.#inflows.clear();
    return this;
  }

  placeOf({ name, id }: { name: string; id: string }): Place {
    return { clusterId: this.cluster.id, cluster: this.cluster.name, topic: name, topicId: id };
  }

  inflowsInto(place: Place): Inflow[] {
    const inflows =
      this.#inflows.get(place.topicId) ?? inflowsOf(this.placeOf(topicOf(place)), this.state.topic(place.topic));
    this.#inflows.set(place.topicId, inflows);
    return inflows;
  }

  /** Every route into this cluster that is not retired. */
  liveInflows(): Inflow[] {
    return this.state
      .topics()
      .flatMap(([name, { id }]) => (id === undefined ? [] : this.inflowsInto(this.placeOf({ name, id }))))
      .filter(({ route }) => !route.retired);
  }

  /** How many partitions each topic has now, by id. One that was deleted or recreated has none. */
  async partitionCounts(places: readonly Place[], signal: AbortSignal): Promise<(place: Place) => number> {
    const { topics, errors } = await this.cluster.metadata([...new Set(places.map(({ topic }) => topic))], signal);
    for (const error of errors.values()) if (error.denied) throw error;
    const counts = new Map(topics.values().map(({ id, partitions }) => [id, partitions.length]));
    return ({ topicId }) => counts.get(topicId) ?? 0;
  }

  /** Which of these topics are compacted. */
  async compactedAmong(topics: readonly string[], signal: AbortSignal): Promise<Set<string>> {
    const compacted = new Set<string>();
    for (const [topic, settings] of await topicSettings(this.cluster, topics, { keys: ['cleanup.policy'], signal })) {
      if (settings instanceof BrokerError) throw settings;
      if (settings.get('cleanup.policy')?.value?.includes('compact')) compacted.add(topic);
    }
    return compacted;
  }

  /** All that `arrive` needs, from this cluster alone. */
  async destinations(
    slices: readonly Slice[],
    thorough: boolean,
    signal: AbortSignal,
  ): Promise<ByPartition<Destination>> {
    const countOf = await this.partitionCounts(
      slices.map(({ place }) => place),
      signal,
    );
    const wanted = new Map(
      slices.flatMap(({ place, partitions }) =>
        [...partitions]
          .filter((partition) => partition < countOf(place))
          .map((partition) => [keyOf(place, partition), { place, partition }] as const),
      ),
    );
    const withBounds = async ({ place, partition }: { place: Place; partition: number }) => {
      const find = (query: 'start' | 'end') =>
        findOffset(this.cluster, { topic: topicOf(place), partition }, query, signal);
      const refs = this.inflowsInto(place).map((inflow) => ({ inflow, partition }));
      return { place, partition, refs, bounds: await Promise.all([find('start'), find('end')]).catch(keepKferryError) };
    };
    const logs = await Promise.all(wanted.values().map(withBounds));
    await this.maps.read(
      logs.flatMap(({ refs }) => refs),
      thorough,
      signal,
    );

    const found = new Map<string, Destination | KferryError>();
    for (const { place, partition, refs, bounds } of logs) {
      if ('error' in bounds) {
        found.set(keyOf(place, partition), bounds.error);
        continue;
      }
      const [start, end] = bounds;
      const inflows = refs.map((ref) => ({ origins: ref.inflow.origins, map: this.maps.map(ref) }));
      for (const { map } of inflows) map.dropBelow(start);
      found.set(keyOf(place, partition), { ownOrigin: originAt(place), start, end, inflows });
    }
    return (place, partition) => found.get(keyOf(place, partition)) ?? noPartition(place, partition);
  }
}

const keyOf = ({ topicId }: Place, partition: number) => `${topicId}/${partition}`;

function noPartition({ topic, cluster }: Place, partition: number): KferryError {
  return new KferryError({
    code: 'NO_PARTITION',
    message: `Cluster ${cluster} has no copy of ${topic}-${partition}.`,
    remedy: '"kferry status" shows whether the topic is being copied.',
  });
}
