import type { MirrorConfig } from '../config/config.ts';
import { alterTopicSettings } from '../kafka/configs.ts';
import type { TopicSettings } from '../kafka/topic-watch.ts';
import type { Log } from '../model/log.ts';
import type { Described, FlowView } from './flow-view.ts';
import { holdsOnlyCopies } from './local-writers.ts';
import type { TopicEntry } from './route.ts';
import { differences, followSettings, restampsRecords, settingsToCopy } from './settings.ts';
import type { Routed } from './target-topics.ts';

type Linked = Routed & { target: Described };

/** Why a topic's settings are not this flow's to change, if they are not. */
function whyLeft(mirror: MirrorConfig, { entry }: Linked): string | undefined {
  if (!entry.settings) return 'kferry did not create it';
  if (mirror.shape.kind !== 'one-way') return 'it is written at several sites';
  if (new Set(entry.routes.map(({ source }) => `${source.clusterId}/${source.topic}`)).size > 1)
    return 'it has several sources';
  return undefined;
}

/** Passes the source's changes of settings on to the targets where that can destroy nothing, and reports the rest. */
export class SettingsSync {
  readonly #mirror: MirrorConfig;
  readonly #view: FlowView;
  readonly #log: Log;
  /** By source topic: the settings at both ends when they were last dealt with. */
  #done = new Map<string, [source: TopicSettings, target: TopicSettings]>();
  #sample: TopicSettings | undefined;

  constructor(mirror: MirrorConfig, view: FlowView, log: Log) {
    this.#mirror = mirror;
    this.#view = view;
    this.#log = log;
  }

  /** The settings must have been read after the registry, or a slow worker would undo what a quicker one has done. */
  async run(topics: readonly Linked[], signal: AbortSignal): Promise<void> {
    const due = topics.filter(({ source, target }) => {
      const [sourceThen, targetThen] = this.#done.get(source.name) ?? [];
      return sourceThen !== source.settings || targetThen !== target.settings;
    });
    this.#sample = undefined;
    const applied = new Map<string, TopicEntry>();
    for (const topic of due) {
      const settings = await this.#sync(topic, signal);
      if (settings) applied.set(topic.targetName, { ...topic.entry, settings });
    }
    if (applied.size > 0) {
      await this.#view.targetRegistry.update((state) => {
        for (const [name, { id, settings }] of applied) {
          const entry = state.topic(name);
          if (entry && entry.id === id) state.setTopic(name, { ...entry, settings });
        }
      }, signal);
    }
    this.#done = new Map(topics.map(({ source, target }) => [source.name, [source.settings, target.settings]]));
  }

  /** Returns the settings that the topic now has from us, if it follows its source. */
  async #sync(topic: Linked, signal: AbortSignal): Promise<TopicEntry['settings']> {
    const { source, target, entry } = topic;
    const { cluster } = this.#view.targetRegistry;
    const where = `${target.name} on ${cluster.name}`;
    const leave = (why: string): undefined => {
      const differing = differences(source.settings, target.settings).join('; ');
      if (differing)
        this.#log.warn(`Leaving the settings of ${where} as they are, since ${why}: ${differing}.`, {
          topic: source.name,
        });
    };
    if (restampsRecords(target.settings)) {
      this.#log.warn(
        `${where} uses LogAppendTime, so its records lose their timestamps. Set message.timestamp.type=CreateTime.`,
      );
    }
    if (!this.#mirror.syncSettings || this.#mirror.returns) return undefined;
    const why = whyLeft(this.#mirror, topic);
    if (why || !entry.settings) return leave(why ?? '');

    this.#sample ??= await this.#view.targetSample(signal);
    const wanted = settingsToCopy(this.#mirror, source.settings, this.#sample);
    const { changes, applied } = followSettings(entry.settings, wanted, target.settings);
    if (changes.size === 0) return leave('they were changed there') ?? applied;
    if (!(await holdsOnlyCopies(cluster, target, signal))) return leave('it may hold records that were written there');
    const refused = (await alterTopicSettings(cluster, new Map([[target.name, changes]]), signal)).get(target.name);
    if (refused?.retriable) throw refused;
    if (refused) return void this.#log.warn(`${refused.message} ${refused.remedy}`, { topic: source.name });
    this.#log.info(`Changed ${[...changes.keys()].join(', ')} of ${where}, as in the source.`, { topic: source.name });
    return applied;
  }
}
