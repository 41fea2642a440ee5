// The stand-in exits while its moves run, so what it laid over the operator's settings is kept in the cluster.

import { checkVersion } from '../../journal/format.ts';
import { newHolder } from '../../journal/holder.ts';
import type { Cluster } from '../../kafka/cluster.ts';
import { sleep } from '../../model/clock.ts';
import { refusal } from '../../model/errors.ts';
import { Overlay, savedIn } from '../overlay.ts';
import { isUnfinished, readHeader } from '../run-format.ts';
import { isBroker, readSettings, resourceName } from '../settings.ts';
import type { Entries, StateHome, Store } from '../store.ts';
import { LISTS, overlaid, RATES, type Resource, type Values, type Wanted } from '../throttles.ts';
import { type Found, merged, pick, setAnew } from './throttle-marks.ts';

const VERSION = 1;
const PREFIX = 'script/';
const READ_LAG_MS = 50;

interface Laid {
  version: number;
  resource: Resource;
  values: Values;
}

/** The throttle settings of those resources that exist and answer. */
export async function readThrottles(
  cluster: Cluster,
  resources: Iterable<Resource>,
  options: { signal?: AbortSignal; skipDenied?: boolean },
): Promise<Found> {
  const keysOf = new Map([...resources].map((resource) => [resource, isBroker(resource) ? RATES : LISTS]));
  const found = await readSettings(cluster, keysOf, options);
  return new Map([...found].flatMap(([resource, values]) => (values === 'gone' ? [] : [[resource, values] as const])));
}

/** Claims the state, after any other stand-in. A run puts back what it found, so what it has changed must be left alone. */
export async function claimState(
  cluster: Cluster,
  home: StateHome,
  resources: Iterable<Resource>,
  { replicas, signal }: { replicas?: number[]; signal?: AbortSignal },
): Promise<Store> {
  const entries = await home.read(signal);
  const ofRun = savedIn(entries, 'run');
  const shared = [...resources].find((resource) => ofRun.has(resource));
  if (shared !== undefined) {
    throw refusal({
      code: 'THROTTLED_BY_RUN',
      message: `A kferry run is in charge of the throttles of ${resourceName(shared)}.`,
      remedy: '"kferry status" shows the run, and "kferry throttle" changes its rate. Try again when it has ended.',
    });
  }
  const ifAlive = isUnfinished(readHeader(entries)) ? 'refuse' : 'wait';
  return home.open({ holder: newHolder(cluster.runtime.random), ifAlive, replicas, signal });
}

function laidIn(entries: Entries): Found {
  const all = [...entries].flatMap(([key, value]) => (key.startsWith(PREFIX) ? [value as Laid] : []));
  for (const laid of all) checkVersion(laid, VERSION, 'The record of the throttles of reassign-partitions');
  return new Map(all.map(({ resource, values }) => [resource, values]));
}

/** The stand-in's layer of throttles, for as long as its store is held. */
export class ThrottleRecord {
  readonly #cluster: Cluster;
  readonly #store: Store;
  readonly #overlay: Overlay;

  constructor(cluster: Cluster, store: Store) {
    this.#cluster = cluster;
    this.#store = store;
    this.#overlay = new Overlay(cluster, store, 'script');
  }

  /** The operator's values. */
  get originals(): Found {
    return this.#overlay.touched;
  }

  /** Returns the layer as it stands, with any change that was made to it by hand. */
  async refresh(signal?: AbortSignal): Promise<Wanted> {
    const found = await readThrottles(this.#cluster, this.originals.keys(), { signal });
    const laid = laidIn(this.#store.entries);
    await this.#overlay.forget(setAnew(laid, found));
    return pick(this.originals, (resource, key) => found.get(resource)?.[key]);
  }

  /** Returns the brokers that could not be reached. */
  async add(standing: Wanted, wanted: Wanted, signal?: AbortSignal): Promise<number[]> {
    const laid = merged(laidIn(this.#store.entries), wanted);
    const entry = (resource: Resource, values: Values): Laid => ({
      version: VERSION,
      resource,
      values: overlaid(values, values),
    });
    await this.#store.write(new Map([...laid].map(([resource, values]) => [keyOf(resource), entry(resource, values)])));
    const missed = await this.#overlay.apply(merged(standing, wanted), signal);
    return [...missed].filter((broker) => wanted.has(broker));
  }

  /** Gives the operator back all but `rest`. */
  async reduceTo(rest: Wanted, signal?: AbortSignal): Promise<void> {
    if (rest.size === 0) {
      await this.#overlay.restore(signal);
    } else {
      await this.#overlay.apply(rest, signal);
      await sleep(this.#cluster.runtime.clock, READ_LAG_MS, signal);
      await this.#overlay.audit(signal, 0);
    }
    const over = [...laidIn(this.#store.entries).keys()].filter((resource) => !this.originals.has(resource));
    if (over.length > 0) await this.#store.write(new Map(over.map((resource) => [keyOf(resource), undefined])));
  }
}

const keyOf = (resource: Resource) => PREFIX + resourceName(resource).replace(' ', '/');
