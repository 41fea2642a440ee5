import type { Cluster } from '../kafka/cluster.ts';
import { brokerSettings } from '../kafka/configs.ts';
import { BrokerError, NetworkError } from '../kafka/errors.ts';
import type { Log } from '../model/log.ts';
import { firstFew, formatRate } from '../model/units.ts';
import { type Drift, Overlay } from './overlay.ts';
import type { Rate } from './rate.ts';
import { isBroker, resourceName } from './settings.ts';
import type { Store } from './store.ts';
import { FOLLOWER_RATE, LEADER_RATE, type ThrottledMove, throttlesFor, type Values, type Wanted } from './throttles.ts';

const CORDON = 'cordoned.log.dirs';

/** The settings that a run lays over the cluster's own: throttles, and a cordon around the brokers that it empties. */
export class RunSettings {
  readonly #cluster: Cluster;
  readonly #log: Log;
  readonly #throttles: Overlay;
  readonly #cordons: Overlay;
  readonly #cordonable = new Map<number, boolean>();
  #toldOfInflow = false;

  constructor(cluster: Cluster, store: Store, log: Log) {
    this.#cluster = cluster;
    this.#log = log;
    this.#throttles = new Overlay(cluster, store, 'run');
    this.#cordons = new Overlay(cluster, store, 'cordon');
  }

  /** The brokers that still hold a setting of ours. */
  get brokers(): number[] {
    return [...new Set([...this.#throttles.touched.keys(), ...this.#cordons.touched.keys()].filter(isBroker))];
  }

  /** Throttles these moves and no others. Returns the brokers that could not be reached. */
  throttle(moves: readonly ThrottledMove[], rate: Rate, signal?: AbortSignal): Promise<Set<number>> {
    if (rate === 'off') return this.#throttles.apply(new Map(), signal);
    const wanted = throttlesFor(moves, { rate, dirRate: rate });
    this.#tellOfInflow(wanted, rate);
    // A rate limits nothing that is not listed, so it stays between a broker's moves and is never missing under one.
    for (const [resource, original] of this.#throttles.touched) {
      if (!isBroker(resource)) continue;
      const plain = Object.fromEntries(Object.keys(original).map((key) => [key, String(rate)]));
      wanted.set(resource, { ...plain, ...wanted.get(resource) });
    }
    return this.#throttles.apply(wanted, signal);
  }

  /** Keeps new topics off these brokers, where Kafka can (KIP-1066). A drain looks again at its end in any case. */
  async cordon(brokers: readonly number[], signal?: AbortSignal): Promise<void> {
    try {
      for (const broker of brokers.filter((id) => !this.#cordonable.has(id))) {
        this.#cordonable.set(broker, false);
        this.#cordonable.set(
          broker,
          (await brokerSettings(this.#cluster, broker, { keys: [CORDON], signal })).has(CORDON),
        );
      }
      const able = brokers.filter((broker) => this.#cordonable.get(broker));
      await this.#cordons.apply(new Map(able.map((broker) => [broker, { [CORDON]: '*' }])), signal);
    } catch (error) {
      if (!(error instanceof BrokerError || error instanceof NetworkError)) throw error;
      for (const broker of brokers) this.#cordonable.set(broker, false);
      this.#log.debug(`The brokers to empty are not cordoned. ${error.message}`);
      await this.#cordons.audit(signal);
    }
  }

  /** Finds what others have changed, for the next `throttle` to mend. Returns a rate that somebody has chosen instead. */
  async audit(signal?: AbortSignal): Promise<number | undefined> {
    const drifts = await this.#throttles.audit(signal);
    const chosen = drifts.map(chosenRate).find((rate) => rate !== undefined);
    if (chosen !== undefined) {
      this.#log.warn(`Somebody set the brokers' throttle to ${formatRate(chosen)}. The run goes on at that rate.`);
    } else if (drifts.length > 0) {
      const names = firstFew(drifts.map(({ resource }) => resourceName(resource)));
      this.#log.warn(`Something changed the throttles of ${names}. They are being set again.`);
    }
    return chosen;
  }

  forgetTopics(topics: readonly string[]): Promise<void> {
    return this.#throttles.forget(topics);
  }

  async restore(signal?: AbortSignal): Promise<void> {
    await this.#throttles.restore(signal);
    await this.#cordons.restore(signal);
  }

  #tellOfInflow(wanted: Wanted, rate: number): void {
    for (const [resource, values] of this.#toldOfInflow ? [] : wanted) {
      const needed = isBroker(resource) ? Math.max(...Object.values(values).map(Number)) : 0;
      if (needed < 2 * rate) continue;
      this.#toldOfInflow = true;
      return this.#log.warn(
        `Writes to the moving partitions would use up the throttle of ${formatRate(rate)}, and the moves would never end. ` +
          `Broker ${resource} needs ${formatRate(needed)}, and gets it.`,
      );
    }
  }
}

/** Both rates set to one new value is a person's choice. Anything else is some tool tidying up. */
function chosenRate({ found, original, certain }: Drift): number | undefined {
  const rateIn = (values: Values) => (values[LEADER_RATE] === values[FOLLOWER_RATE] ? Number(values[LEADER_RATE]) : 0);
  return certain && rateIn(found) > 0 && rateIn(found) !== rateIn(original) ? rateIn(found) : undefined;
}
