import type { Cluster } from '../kafka/cluster.ts';
import { backoffMs, sleep } from '../model/clock.ts';
import { isBroker, readSettings, writeSettings } from './settings.ts';
import type { Store } from './store.ts';
import { overlaid, type Resource, type Values, type Wanted } from './throttles.ts';

/** A read this soon after a write may still show the earlier value. */
const STALE_MS = 1000;
const CONFIRM_FOR_MS = 10_000;
const FIRST_LOOK_MS = 5;

/** Overlays nest: a run lies over what a stand-in script set. */
export type Layer = 'run' | 'cordon' | 'script';

interface Saved {
  resource: Resource;
  values: Values;
}

/** A resource whose settings somebody else has changed under us. */
export interface Drift {
  resource: Resource;
  found: Values;
  original: Values;
  /** Our value had been seen there, so this is no stale read of an earlier one. */
  certain: boolean;
}

/** What a layer's resources held before it changed them. */
export function savedIn(entries: ReadonlyMap<string, unknown>, layer: Layer): Map<Resource, Values> {
  const saved = [...entries].flatMap(([key, value]) => (key.startsWith(`saved/${layer}/`) ? [value as Saved] : []));
  return new Map(saved.map(({ resource, values }) => [resource, values]));
}

const differ = (a: Values, b: Values | undefined) => Object.keys(a).some((key) => a[key] !== b?.[key]);

/** Lays settings over the operator's own. What was there is stored before each first change, so anyone can put it back. */
export class Overlay {
  readonly #cluster: Cluster;
  readonly #store: Store;
  readonly #layer: Layer;
  readonly #saved: Map<Resource, Values>;
  /** What each resource holds now, as far as we know. */
  readonly #known = new Map<Resource, { values: Values; writtenAtMs: number }>();
  #wanted: Wanted = new Map();

  constructor(cluster: Cluster, store: Store, layer: Layer) {
    this.#cluster = cluster;
    this.#store = store;
    this.#layer = layer;
    this.#saved = savedIn(store.entries, layer);
  }

  /** The resources that may differ from what they were. */
  get touched(): ReadonlyMap<Resource, Values> {
    return this.#saved;
  }

  /** Makes the cluster show `wanted`, and all else as it was. Returns the brokers that could not be reached. */
  async apply(wanted: Wanted, signal?: AbortSignal): Promise<Set<number>> {
    this.#wanted = wanted;
    const unread = await this.#save(signal);
    const changes: Wanted = new Map();
    for (const [resource, original] of this.#saved) {
      const values = overlaid(original, wanted.get(resource));
      if (differ(values, this.#known.get(resource)?.values)) changes.set(resource, values);
    }
    if (changes.size === 0) return new Set(unread);
    for (const resource of changes.keys()) this.#known.delete(resource);
    await this.#store.hold();
    const missed = new Set<Resource>(await writeSettings(this.#cluster, changes, signal));
    for (const [resource, values] of changes) {
      if (!missed.has(resource)) this.#known.set(resource, { values, writtenAtMs: this.#nowMs() });
    }
    return new Set([...unread, ...missed].filter(isBroker));
  }

  /** Reads everything again, so that the next `apply` mends it, and lets go of what is back as it was. */
  async audit(signal?: AbortSignal, staleMs = STALE_MS): Promise<Drift[]> {
    const due = [...this.#saved].filter(
      ([resource]) => this.#nowMs() - (this.#known.get(resource)?.writtenAtMs ?? -Infinity) >= staleMs,
    );
    const keysOf = new Map(due.map(([resource, values]) => [resource, Object.keys(values)]));
    const drifts: Drift[] = [];
    const over: Resource[] = [];
    for (const [resource, found] of await readSettings(this.#cluster, keysOf, { signal })) {
      const original = this.#saved.get(resource) ?? {};
      const known = this.#known.get(resource);
      const certain = known?.writtenAtMs === -Infinity;
      if (found === 'gone' || (!this.#wanted.has(resource) && !differ(original, found))) over.push(resource);
      else if (known && differ(known.values, found)) drifts.push({ resource, found, original, certain });
      if (found !== 'gone') this.#known.set(resource, { values: found, writtenAtMs: -Infinity });
    }
    await this.forget(over);
    return drifts;
  }

  /** Puts everything back and sees it there. What a dead broker has to get back stays stored, and in `touched`. */
  async restore(signal?: AbortSignal): Promise<void> {
    const { clock, random } = this.#cluster.runtime;
    const deadlineMs = clock.nowMs() + CONFIRM_FOR_MS;
    this.#wanted = new Map();
    // A setting that was refused is still as it was, and putting it back would be refused too.
    if ([...this.#saved.keys()].some((resource) => !this.#known.has(resource))) await this.audit(signal);
    for (let attempt = 0; this.#saved.size > 0 && clock.nowMs() < deadlineMs; attempt++) {
      const unreached = await this.apply(new Map(), signal);
      await sleep(clock, attempt === 0 ? FIRST_LOOK_MS : backoffMs(attempt, random, 500), signal);
      await this.audit(signal, 0);
      if (this.#saved.size <= unreached.size) return;
    }
  }

  /** For a topic that was deleted: its settings must not pass to a new topic of that name. */
  async forget(resources: readonly Resource[]): Promise<void> {
    const saved = resources.filter((resource) => this.#saved.has(resource));
    if (saved.length > 0) await this.#store.write(new Map(saved.map((resource) => [this.#keyOf(resource), undefined])));
    for (const resource of saved) {
      this.#saved.delete(resource);
      this.#known.delete(resource);
    }
  }

  /** Returns the brokers whose settings could not be read, and so must not be changed. */
  async #save(signal?: AbortSignal): Promise<number[]> {
    const unsaved = new Map<Resource, string[]>();
    for (const [resource, values] of this.#wanted) {
      const keys = Object.keys(values).filter((key) => this.#saved.get(resource)?.[key] === undefined);
      if (keys.length > 0) unsaved.set(resource, keys);
    }
    if (unsaved.size === 0) return [];
    const found = await readSettings(this.#cluster, unsaved, { signal });
    const fresh = [...found].flatMap(([resource, values]): Saved[] =>
      values === 'gone' ? [] : [{ resource, values: { ...values, ...this.#saved.get(resource) } }],
    );
    if (fresh.length > 0) await this.#store.write(new Map(fresh.map((saved) => [this.#keyOf(saved.resource), saved])));
    for (const { resource, values } of fresh) this.#saved.set(resource, values);
    return [...unsaved.keys()].filter(isBroker).filter((broker) => !found.has(broker));
  }

  #keyOf(resource: Resource): string {
    return `saved/${this.#layer}/${isBroker(resource) ? 'broker' : 'topic'}/${resource}`;
  }

  #nowMs(): number {
    return this.#cluster.runtime.clock.nowMs();
  }
}
