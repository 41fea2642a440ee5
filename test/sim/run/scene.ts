import type { Config } from '../../../src/config/config.ts';
import { parseConfig } from '../../../src/config/parse.ts';
import { JOURNAL_PREFIX, shardOf } from '../../../src/mirror/stored.ts';
import type { ModelCluster, Traits } from '../model/cluster.ts';
import type { Entry } from '../model/log.ts';
import type { Replica } from '../model/replica.ts';
import type { Dice } from '../world/dice.ts';
import type { Timeline } from '../world/timeline.ts';
import type { World } from '../world/world.ts';
import { Recoveries } from './recoveries.ts';
import { Workers } from './workers.ts';
import { planTopic, type TopicPlan, Workload } from './workload.ts';

export interface Place {
  plan: TopicPlan;
  partition: number;
  /** `orders-3`. */
  name: string;
}

/** Everything in one run, as its seed has set it up. */
export class Scene {
  readonly world: World;
  readonly timeline: Timeline;
  readonly dice: Dice;
  readonly source: ModelCluster;
  readonly target: ModelCluster;
  readonly workload: Workload;
  readonly workers: Workers;
  readonly recoveries = new Recoveries(this);
  /** Whether the operator answers stops, or leaves the partitions stopped. */
  readonly recovers: boolean;
  /** The name under which workers start. */
  mirror = 'first';
  /** Which workers drop the records that are marked as noise. `some` is a config being rolled out, and back. */
  readonly filtered: 'none' | 'all' | 'some';
  /** How often each fault was injected, and each rare event seen. */
  readonly counts = new Map<string, number>();
  /** `REASON TOPIC-PARTITION`, or `REASON TOPIC`, for each stop that a fault has given cause for. */
  readonly causes = new Set<string>();
  /** Target batches that an unclean election may have taken. */
  readonly imperilled = new Set<Entry>();
  /** By `TOPIC-ID/PARTITION`, what retention took before the mirror had a position there, and so is no loss. */
  readonly beginnings = new Map<string, number>();
  /** A fault that needs its time puts the healing off until then. */
  healAtMs = 0;
  healed = false;
  readonly #mends = new Set<() => void>();
  readonly #configs = new Map<string, Config>();
  readonly #compress: string;

  constructor(world: World) {
    const dice = world.dice.fork();
    this.world = world;
    this.timeline = world.timeline;
    this.dice = dice;
    this.source = world.addCluster('source', traitsOf(dice));
    this.target = world.addCluster('target', traitsOf(dice));
    if (dice.chance(0.5)) this.target.defaults.set('min.insync.replicas', '2');
    const names = ['orders', 'stock'].slice(0, dice.int(1, 2));
    const topics = names.map((name) => planTopic(name, dice, this.source.brokers.length));
    this.workload = new Workload(this.source, dice.fork(), topics);
    this.filtered = dice.pick(['none', 'none', 'none', 'all', 'some', 'some'] as const);
    this.recovers = dice.chance(0.7);
    this.#compress = dice.chance(0.15) ? 'lz4' : 'none';
    this.workers = new Workers(world, () => this.config());
  }

  config(): Config {
    const filters = this.filtered === 'all' || (this.filtered === 'some' && this.dice.chance(0.5));
    const key = `${this.mirror} ${filters}`;
    if (!this.#configs.has(key)) {
      const clusters = { source: { bootstrap: this.source.bootstrap }, target: { bootstrap: this.target.bootstrap } };
      const topics = this.workload.topics.map(({ name }) => name);
      const mirror = { from: 'source', to: 'target', topics, compress: this.#compress };
      const mirrors = { [this.mirror]: filters ? { ...mirror, filters: [{ drop: { header: 'noise' } }] } : mirror };
      this.#configs.set(key, parseConfig(JSON.stringify({ clusters, mirrors }), 'sim.json', {}));
    }
    return this.#configs.get(key)!;
  }

  get places(): Place[] {
    return this.workload.topics.flatMap((plan) =>
      Array.from({ length: plan.partitions }, (_, partition) => ({
        plan,
        partition,
        name: `${plan.name}-${partition}`,
      })),
    );
  }

  leaderAt(cluster: ModelCluster, { plan, partition }: Place): Replica | undefined {
    return cluster.leaderOf(plan.name, partition);
  }

  /** The leaders of the shards, one for each mirror name, that hold this source partition's cursor. */
  shardsOf({ topic, partition }: Replica): Replica[] {
    const journals = [...this.target.controller.image.topics.keys()].filter((name) => name.startsWith(JOURNAL_PREFIX));
    return journals.flatMap((journal) => this.target.leaderOf(journal, shardOf(topic.id, partition)) ?? []);
  }

  count(what: string, detail = ''): void {
    this.counts.set(what, (this.counts.get(what) ?? 0) + 1);
    if (!what.startsWith('seen')) this.timeline.trace?.(`*** ${what} ${detail}`);
  }

  /** Mends a fault after a while, or when the run heals, whichever is first. */
  lasting(durationMs: number, mend: () => void): void {
    const once = () => this.#mends.delete(once) && mend();
    this.#mends.add(once);
    this.timeline.after(durationMs, once);
  }

  async heal(): Promise<void> {
    await this.timeline.sleep(Math.max(0, this.healAtMs - this.timeline.nowMs));
    this.timeline.trace?.('*** healing');
    this.healed = true;
    for (const mend of this.#mends) mend();
  }
}

function traitsOf(dice: Dice): Traits {
  return {
    brokers: dice.pick([1, 3, 3, 3, 3, 4]),
    release: dice.pick(['3.9', '4.3'] as const),
    latencyMs: dice.chance(0.85) ? dice.spread(0.2, 3) : dice.spread(3, 50),
    replicationMs: dice.spread(0.5, 100),
    metadataMs: dice.spread(1, 500),
    sessionMs: dice.pick([1000, 3000, 9000]),
    firstRebalanceMs: dice.pick([0, 0, 0, 3000]),
    segmentBatches: dice.pick([1, 3, 10, 1000]),
    sweepChance: dice.pick([0, 0.1, 1, 1]),
  };
}
