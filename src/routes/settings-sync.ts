import type { MirrorConfig } from '../config/config.ts';
import { alterTopicSettings } from '../kafka/configs.ts';
import type { TopicSettings } from '../kafka/topic-watch.ts';
import type { Log } from '../model/log.ts';
import type { FlowView } from './flow-view.ts';
import { holdsOnlyCopies } from './local-writers.ts';
import { differences, followSettings, restampsRecords, settingsToCopy } from './settings.ts';
import type { Linked } from './target-topics.ts';

type Followed = ReturnType<typeof followSettings> & { topic: Linked };

/** Why a topic's settings are not this flow's to change, if they are not. */
function whyLeft(mirror: MirrorConfig, { entry }: Linked): string | undefined {
  if (!entry.settings) return 'kferry did not create it';
  if (mirror.shape.kind !== 'one-way') return 'it is written at several sites';
  const sources = new Set(entry.routes.map(({ source }) => `${source.clusterId}/${source.topic}`));
  return sources.size > 1 ? 'it has several sources' : undefined;
}

/** Passes the source's changes of settings on to the targets where that can destroy nothing, and reports the rest. */
export class SettingsSync {
  readonly #mirror: MirrorConfig;
  readonly #view: FlowView;
  readonly #log: Log;
  /** The source settings that each target's settings were last compared with. */
  readonly #compared = new WeakMap<TopicSettings, WeakSet<TopicSettings>>();

  constructor(mirror: MirrorConfig, view: FlowView, log: Log) {
    this.#mirror = mirror;
    this.#view = view;
    this.#log = log;
  }

  async run(topics: readonly Linked[], signal: AbortSignal): Promise<void> {
    const due = topics.filter(({ source, target }) => !this.#compared.get(target.settings)?.has(source.settings));
    const ours: Linked[] = [];
    for (const topic of due) {
      if (restampsRecords(topic.target.settings)) {
        this.#warn(
          topic,
          `${this.#where(topic)} uses LogAppendTime, so its records lose their timestamps. Set message.timestamp.type=CreateTime.`,
        );
      }
      if (!this.#mirror.syncSettings || this.#mirror.returns) continue;
      const why = whyLeft(this.#mirror, topic);
      if (why) this.#leave(topic, why);
      else ours.push(topic);
    }
    if (ours.length > 0) await this.#follow(ours, signal);
    for (const { source, target } of due) {
      this.#compared.getOrInsertComputed(target.settings, () => new WeakSet()).add(source.settings);
    }
  }

  async #follow(topics: readonly Linked[], signal: AbortSignal): Promise<void> {
    const sample = await this.#view.targetSample(signal);
    const plans = topics.map((topic): Followed => {
      const wanted = settingsToCopy(this.#mirror, topic.source.settings, sample);
      return { topic, ...followSettings(topic.entry.settings ?? {}, wanted, topic.target.settings) };
    });
    const { same = [], changing = [] } = Object.groupBy(plans, ({ changes }) =>
      changes.size > 0 ? 'changing' : 'same',
    );
    for (const { topic } of same) this.#leave(topic, 'they were changed there');
    const changed = changing.length > 0 ? await this.#change(changing, signal) : [];
    await this.#view.targetRegistry.update((state) => {
      for (const { topic, applied } of [...same, ...changed]) {
        const entry = state.topic(topic.targetName);
        if (entry?.id === topic.target.id) state.setTopic(topic.targetName, { ...entry, settings: applied });
      }
    }, signal);
  }

  /** Returns those that were changed. */
  async #change(plans: readonly Followed[], signal: AbortSignal): Promise<Followed[]> {
    const view = this.#view;
    const { cluster } = view.targetRegistry;
    const onlyCopies = await Promise.all(plans.map(({ topic }) => holdsOnlyCopies(cluster, topic.target, signal)));
    for (const [i, { topic }] of plans.entries())
      if (!onlyCopies[i]) this.#leave(topic, 'it may hold records that were written there');
    // Our view of the source may be older than a change that a quicker worker has already passed on.
    const isCurrent = await view.recheckSource(
      plans.map(({ topic }) => topic.source.name),
      signal,
    );
    const safe = plans.filter(({ topic }, i) => onlyCopies[i] && isCurrent(topic.source));
    const refusals = await alterTopicSettings(
      cluster,
      new Map(safe.map(({ topic, changes }) => [topic.targetName, changes])),
      signal,
    );
    return safe.filter(({ topic, changes }) => {
      const refused = refusals.get(topic.targetName);
      if (refused?.retriable) throw refused;
      if (refused) this.#warn(topic, `${refused.message} ${refused.remedy}`);
      else this.#log.info(`Changed ${[...changes.keys()].join(', ')} of ${this.#where(topic)}, as in the source.`);
      return !refused;
    });
  }

  #leave(topic: Linked, why: string): void {
    const differing = differences(topic.source.settings, topic.target.settings).join('; ');
    if (differing)
      this.#warn(topic, `Leaving the settings of ${this.#where(topic)} as they are, since ${why}: ${differing}.`);
  }

  #warn({ source }: Linked, message: string): void {
    this.#log.warn(message, { topic: source.name });
  }

  #where({ targetName }: Linked): string {
    return `${targetName} on ${this.#view.targetRegistry.cluster.name}`;
  }
}
