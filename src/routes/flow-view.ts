import { type Flow, targetTopicName } from '../config/flows.ts';
import type { Cluster } from '../kafka/cluster.ts';
import { BrokerError } from '../kafka/errors.ts';
import { type TopicOutline, type TopicSettings, TopicWatch } from '../kafka/topic-watch.ts';
import { sleep } from '../model/clock.ts';
import { present } from '../model/errors.ts';
import { isLegalTopicName } from '../model/topics.ts';
import { REGISTRY_TOPIC, Registry } from './registry.ts';
import type { Place } from './route.ts';
import { type Selection, select } from './select.ts';

/** With a refresh every 3 s, a changed setting is seen within 6. */
const SETTINGS_EVERY_MS = 5000;
/** A broker can list a topic a moment before another knows its settings. */
const LAG_WAITS_MS = [10, 40, 200, 750];

/** A topic with its settings. */
export type Described = TopicOutline & { settings: TopicSettings };

/** What one flow sees of its two clusters: their registries, and the topics that it selects. */
export class FlowView {
  readonly sourceRegistry: Registry;
  readonly targetRegistry: Registry;
  /** Every source topic by name, as of the last look. */
  selections = new Map<string, Selection>();
  selected: string[] = [];
  readonly #flow: Flow;
  readonly #source: TopicWatch;
  readonly #target: TopicWatch;
  readonly #sample: TopicWatch;
  #selectedAt = -1;
  #describedAtMs = -Infinity;

  constructor(flow: Flow, source: Cluster, target: Cluster) {
    this.#flow = flow;
    this.sourceRegistry = new Registry(source);
    this.targetRegistry = new Registry(target);
    this.#source = new TopicWatch(source);
    this.#target = new TopicWatch(target);
    this.#sample = new TopicWatch(target);
  }

  /** Changes whenever anything in the view does. */
  get version(): string {
    return [this.#source, this.#target, this.sourceRegistry, this.targetRegistry].map(({ version }) => version).join();
  }

  /**
   * A route is stored before its topic is created, and bound to the topic's id after. So the source's topics are
   * listed before its registry is read, and the target's after. Returns whether all settings were read afresh.
   */
  async look(signal: AbortSignal): Promise<boolean> {
    const nowMs = this.targetRegistry.cluster.runtime.clock.nowMs();
    const all = nowMs - this.#describedAtMs >= SETTINGS_EVERY_MS;
    await Promise.all([this.#source.list('all', signal), this.targetRegistry.read(signal)]);
    this.#select();
    await Promise.all([
      this.#describe(this.#source, this.selected, all, signal),
      this.sourceRegistry.read(signal).then(() => this.lookAtTarget(signal, all)),
    ]);
    if (all) this.#describedAtMs = nowMs;
    return all;
  }

  async lookAtTarget(signal: AbortSignal, all = false): Promise<void> {
    const names = [...new Set(this.selected.map((name) => targetTopicName(this.#flow, name)))].filter(isLegalTopicName);
    await this.#target.list(names, signal);
    await this.#describe(this.#target, names, all, signal);
  }

  /** Reads some source topics' settings again, and tells of a topic whether they were as seen before. */
  async recheckSource(names: readonly string[], signal: AbortSignal): Promise<(topic: Described) => boolean> {
    await this.#source.describe(names, signal);
    // The caller is about to change the targets.
    this.#describedAtMs = -Infinity;
    return ({ name, settings }) => this.#source.settings.get(name) === settings;
  }

  source(name: string): Described | BrokerError {
    return present(describedIn(this.#source, name));
  }

  /** The target of a source topic, if it exists. */
  targetOf(name: string): Described | BrokerError | undefined {
    return describedIn(this.#target, targetTopicName(this.#flow, name));
  }

  /** Every source topic, selected or not. */
  sourcePlaces(): Place[] {
    return [...this.selections.keys()]
      .flatMap((name) => this.#source.topic(name) ?? [])
      .map((topic) => this.placeOf(topic));
  }

  placeOf({ name, id }: TopicOutline): Place {
    return { clusterId: this.sourceRegistry.cluster.id, cluster: this.#flow.source.name, topicId: id, topic: name };
  }

  /** The settings of a target topic that has no retention of its own. Our registry is the one that is sure to exist. */
  async targetSample(signal: AbortSignal): Promise<TopicSettings> {
    const watch = this.#sample;
    await this.targetRegistry.ensureTopic(signal);
    await this.#describeFully(watch, [REGISTRY_TOPIC], signal);
    const sample = present(watch.settings.get(REGISTRY_TOPIC));
    if (sample instanceof BrokerError) throw sample;
    return sample;
  }

  #select(): void {
    if (this.#selectedAt === this.#source.version) return;
    this.#selectedAt = this.#source.version;
    const names = [...this.#source.topics.keys()].sort();
    this.selections = new Map(
      names.map((name) => [name, this.selections.get(name) ?? select(this.#flow.mirror, name)]),
    );
    this.selected = names.filter((name) => this.selections.get(name)?.kind === 'selected');
  }

  #describe(watch: TopicWatch, names: readonly string[], all: boolean, signal: AbortSignal): Promise<void> {
    return this.#describeFully(
      watch,
      names.filter((name) => watch.topic(name) && (all || !watch.settings.has(name))),
      signal,
    );
  }

  async #describeFully(watch: TopicWatch, names: readonly string[], signal: AbortSignal): Promise<void> {
    await watch.describe(names, signal);
    for (const waitMs of LAG_WAITS_MS) {
      const lagging = names.filter((name) => (watch.settings.get(name) as Partial<BrokerError>).retriable);
      if (lagging.length === 0) return;
      await sleep(this.targetRegistry.cluster.runtime.clock, waitMs, signal);
      await watch.describe(lagging, signal);
    }
  }
}

function describedIn(watch: TopicWatch, name: string): Described | BrokerError | undefined {
  const topic = watch.topics.get(name);
  if (!topic || topic instanceof BrokerError) return topic;
  const settings = present(watch.settings.get(name), `the settings of ${name}`);
  return settings instanceof BrokerError ? settings : { ...topic, settings };
}
