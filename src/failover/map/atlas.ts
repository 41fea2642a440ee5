import type { ClusterConfig, Config } from '../../config/config.ts';
import { connect } from '../../config/connect.ts';
import { sameCluster } from '../../config/flows.ts';
import type { Cluster } from '../../kafka/cluster.ts';
import type { OpenOptions } from '../../mirror/open-flow.ts';
import { KferryError, keepKferryError, present } from '../../model/errors.ts';
import { originAt, type Place } from '../../routes/route.ts';
import type { Inflow } from './inflow.ts';
import type { MapRef } from './map-reader.ts';
import type { OffsetMap } from './offset-map.ts';
import { type Path, pathsBetween } from './paths.ts';
import { Site } from './site.ts';
import type { Destination } from './translation.ts';

/** Two topics that hold the same records: the one that a group leaves, and the one that it goes to. */
export interface Pair {
  from: Place;
  to: Place;
}

/** All that translating in one partition needs. */
export interface Chart {
  paths: Path<OffsetMap>[];
  destination: Destination;
}

export type Charts = (pair: Pair, partition: number) => Chart | KferryError;

export interface AtlasOptions extends OpenOptions {
  config: Pick<Config, 'clusters'>;
}

/** The clusters that a translation passes. It connects to further ones of the config when a ring leads through them. */
export class Atlas implements Disposable {
  readonly #options: AtlasOptions;
  readonly #sites = new Map<string, Site>();
  readonly #opened = new DisposableStack();

  constructor(options: AtlasOptions) {
    this.#options = options;
  }

  /** For a cluster that the caller has opened, and closes. */
  add(cluster: Cluster): Site {
    return this.#sites.getOrInsertComputed(cluster.id, () => new Site(cluster));
  }

  /** Connects, and reads the registry. */
  async open(config: ClusterConfig, signal: AbortSignal): Promise<Site> {
    const { log, runtimeFor } = this.#options;
    const cluster = await connect(config, { signal, log, runtime: runtimeFor?.(config) });
    if (this.#opened.disposed) cluster.close();
    return this.add(this.#opened.use(cluster)).read(signal);
  }

  async openBoth(from: ClusterConfig, to: ClusterConfig, signal: AbortSignal): Promise<[from: Site, to: Site]> {
    const sites = await Promise.all([this.open(from, signal), this.open(to, signal)]);
    if (sites[0] === sites[1]) throw sameCluster(from, to);
    return sites;
  }

  /** Reads the maps between the topics of each pair. The registries of both ends must have been read. */
  async charts(
    wanted: ReadonlyMap<Pair, ReadonlySet<number>>,
    thorough: boolean,
    signal: AbortSignal,
  ): Promise<Charts> {
    const ways = await this.#ways([...wanted.keys()], signal);
    const refs = [...wanted].flatMap(([pair, partitions]) => {
      const paths = ways.get(pair);
      const hops = Array.isArray(paths) ? paths.flatMap(({ back, forward }) => [...back, ...forward]) : [];
      return [...new Set(hops)].flatMap((inflow) => [...partitions].map((partition) => ({ inflow, partition })));
    });
    const bySite = Map.groupBy(refs, ({ inflow }) => this.#siteOf(inflow.into));
    await Promise.all([...bySite].map(([site, ofSite]) => site.maps.read(ofSite, thorough, signal)));

    const slices = [...wanted].map(([{ to }, partitions]) => ({ place: to, partitions }));
    const destinationOf = slices[0] && (await this.#siteOf(slices[0].place).destinations(slices, thorough, signal));
    const mapOf = (ref: MapRef) => this.#siteOf(ref.inflow.into).maps.map(ref);
    const chartOf = (pair: Pair, partition: number): Chart | KferryError => {
      const [paths, destination] = [present(ways.get(pair)), present(destinationOf)(pair.to, partition)];
      if (paths instanceof KferryError) return paths;
      if (destination instanceof KferryError) return destination;
      const mapsOf = (hops: Inflow[]) => hops.map((inflow) => mapOf({ inflow, partition }));
      const chartPath = ({ origin, back, forward }: Path<Inflow>): Path<OffsetMap> => {
        const last = back.at(-1);
        // With no map of how they came there, records that left the destination are placed by how they left it.
        if (last?.mayLackMap && last.into.topicId === pair.to.topicId && mapOf({ inflow: last, partition }).isLost)
          return { origin, back: mapsOf(back.slice(0, -1)), forward: [], countsAs: destination.ownOrigin };
        return { origin, back: mapsOf(back), forward: mapsOf(forward) };
      };
      return { destination, paths: paths.map(chartPath) };
    };
    const charts = new Map(
      [...wanted].map(([pair, partitions]) => [
        pair,
        new Map(partitions.values().map((partition) => [partition, chartOf(pair, partition)])),
      ]),
    );
    return (pair, partition) => present(charts.get(pair)?.get(partition), 'a chart that was asked for');
  }

  [Symbol.dispose](): void {
    this.#opened.dispose();
  }

  #siteOf({ clusterId }: Place): Site {
    return present(this.#sites.get(clusterId), 'a connected cluster');
  }

  async #ways(pairs: readonly Pair[], signal: AbortSignal): Promise<Map<Pair, Path<Inflow>[] | KferryError>> {
    const asked = new Map<string, KferryError | undefined>();
    const ways = new Map<Pair, Path<Inflow>[] | KferryError>();
    for (const pair of pairs) {
      const known = new Map(
        [pair.from, pair.to].map((place) => [place.topicId, this.#siteOf(place).inflowsInto(place)]),
      );
      const endAt = (place: Place) => ({ id: place.topicId, origin: originAt(place) });
      const ends = { from: endAt(pair.from), to: endAt(pair.to) };
      while (!ways.has(pair)) {
        const { paths, unknown } = pathsBetween((topicId) => known.get(topicId), ends);
        const place = unknown[0]?.route.source;
        if (place && !asked.has(place.clusterId))
          asked.set(place.clusterId, (await this.#reach(place, signal).catch(keepKferryError))?.error);
        const error = place && asked.get(place.clusterId);
        if (place && !error) known.set(place.topicId, this.#siteOf(place).inflowsInto(place));
        else ways.set(pair, error ?? paths);
      }
    }
    return ways;
  }

  async #reach({ clusterId, cluster: name }: Place, signal: AbortSignal): Promise<undefined> {
    const { clusters } = this.#options.config;
    const config = clusters.values().find(({ id }) => id === clusterId) ?? clusters.get(name);
    const site = await (this.#sites.get(clusterId)?.read(signal) ?? (config && this.open(config, signal)));
    if (site?.cluster.id === clusterId) return undefined;
    throw new KferryError({
      code: 'CLUSTER_NOT_CONFIGURED',
      message: `Records pass through cluster ${name} (${clusterId}), whose offset map is needed, and the config does not list it.`,
      remedy: 'Give a config that lists every cluster on the way.',
    });
  }
}
