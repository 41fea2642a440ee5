import { checkVersion } from '../journal/format.ts';
import type { OriginId } from './origin.ts';
import {
  type Arrival,
  type FlowEntry,
  liveRoutes,
  REGISTRY_VERSION,
  type Route,
  type StoredRule,
  type TopicEntry,
} from './route.ts';

interface ClusterEntry {
  version: number;
  region?: string;
}

/** One route's delivery of one origin, and the topic that it goes into. */
export interface Delivery {
  topic: string;
  route: Route;
  arrival: Arrival;
}

const CLUSTER = 'cluster';
const ruleKey = ({ pattern, stayIn }: StoredRule) => `rule/${stayIn.toSorted().join(',')}/${pattern}`;

/** A registry's entries at one moment, with the changes made to them since. It does no I/O. */
export class RegistryState {
  /** New values by key; undefined deletes. Setting a value to what is stored is no change. */
  readonly changes = new Map<string, unknown>();
  readonly #stored: ReadonlyMap<string, unknown>;
  #topicsByOrigin: Map<OriginId, Set<string>> | undefined;

  constructor(stored: ReadonlyMap<string, unknown> = new Map(), where = 'The registry') {
    this.#stored = stored;
    if (stored.has(CLUSTER)) checkVersion(stored.get(CLUSTER) as ClusterEntry, REGISTRY_VERSION, where);
  }

  get region(): string | undefined {
    return (this.#get(CLUSTER) as ClusterEntry | undefined)?.region;
  }

  setRegion(region: string | undefined): void {
    this.#set(CLUSTER, { version: REGISTRY_VERSION, region });
  }

  topic(name: string): TopicEntry | undefined {
    return this.#get(`topic/${name}`) as TopicEntry | undefined;
  }

  topics(): [name: string, entry: TopicEntry][] {
    return this.#under('topic/');
  }

  setTopic(name: string, entry: TopicEntry | undefined): void {
    this.#set(`topic/${name}`, entry?.routes.length ? entry : undefined);
    if (entry) this.#index(name, entry);
  }

  /** The routes that now bring an origin into this cluster. */
  deliveriesOf(origin: OriginId): Delivery[] {
    if (!this.#topicsByOrigin) {
      this.#topicsByOrigin = new Map();
      for (const [name, entry] of this.topics()) this.#index(name, entry);
    }
    return [...(this.#topicsByOrigin.get(origin) ?? [])].flatMap((topic) =>
      liveRoutes(this.topic(topic)).flatMap((route) =>
        route.carries.filter((arrival) => arrival.origin === origin).map((arrival) => ({ topic, route, arrival })),
      ),
    );
  }

  flow(journal: string): FlowEntry | undefined {
    return this.#get(`flow/${journal}`) as FlowEntry | undefined;
  }

  flows(): FlowEntry[] {
    return this.#under<FlowEntry>('flow/').map(([, flow]) => flow);
  }

  setFlow(flow: FlowEntry): void {
    this.#set(`flow/${flow.journal}`, flow);
  }

  removeFlow(journal: string): void {
    this.#set(`flow/${journal}`, undefined);
    for (const [start] of this.#under(`start/${journal}/`)) this.#set(`start/${journal}/${start}`, undefined);
  }

  /** The source's topics, as origins, when a flow first ran with this `start`. Later ones begin at their beginning. */
  topicsAtStart(journal: string, start: string): readonly OriginId[] | undefined {
    return this.#get(`start/${journal}/${start}`) as OriginId[] | undefined;
  }

  setTopicsAtStart(journal: string, start: string, origins: readonly OriginId[]): void {
    this.#set(`start/${journal}/${start}`, origins);
  }

  rules(): StoredRule[] {
    return this.#under<StoredRule>('rule/').map(([, rule]) => rule);
  }

  hasRule(rule: StoredRule): boolean {
    return this.#get(ruleKey(rule)) !== undefined;
  }

  addRule(rule: StoredRule): void {
    if (!this.hasRule(rule)) this.#set(ruleKey(rule), { pattern: rule.pattern, stayIn: rule.stayIn.toSorted() });
  }

  removeRule(rule: StoredRule): void {
    this.#set(ruleKey(rule), undefined);
  }

  #get(key: string): unknown {
    return this.changes.has(key) ? this.changes.get(key) : this.#stored.get(key);
  }

  #set(key: string, value: unknown): void {
    const stored = this.#stored.get(key);
    if (value === stored || isSame(value, stored)) {
      this.changes.delete(key);
      return;
    }
    // The version goes in first, so that no entry is ever stored without it.
    if (key !== CLUSTER && this.#get(CLUSTER) === undefined) this.setRegion(undefined);
    this.changes.set(key, value);
  }

  #under<T>(prefix: string): [string, T][] {
    return [...new Set([...this.#stored.keys(), ...this.changes.keys()])]
      .filter((key) => key.startsWith(prefix) && this.#get(key) !== undefined)
      .map((key) => [key.slice(prefix.length), this.#get(key) as T]);
  }

  #index(name: string, entry: TopicEntry): void {
    const index = this.#topicsByOrigin;
    if (!index) return;
    for (const { origin } of entry.routes.flatMap((route) => route.carries)) {
      index.getOrInsertComputed(origin, () => new Set()).add(name);
    }
  }
}

/** As stored: the order of keys, and keys with no value, make no difference. */
function isSame(a: unknown, b: unknown): boolean {
  if (a === b) return true;
  if (!(a instanceof Object && b instanceof Object)) return false;
  const agrees = (key: string) => isSame(Reflect.get(a, key), Reflect.get(b, key));
  return Object.keys(a).every(agrees) && Object.keys(b).every((key) => key in a || agrees(key));
}
