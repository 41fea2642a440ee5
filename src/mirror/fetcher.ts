import type { Cluster } from '../kafka/cluster.ts';
import { type Leader, leaderOf } from '../kafka/leaders.ts';
import { backoffMs, sleep } from '../model/clock.ts';
import type { FetchBudget } from './budget.ts';
import type { Faults } from './faults.ts';
import { FetchLane, type LaneContext } from './fetch-lane.ts';
import type { Intake } from './intake.ts';
import { Stripes } from './stripes.ts';
import { isBufferBound, lanesFor } from './tuning.ts';

const LEAST_FETCH_BYTES = 64 * 1024;
const MOST_FETCH_BYTES = 4 * 2 ** 20;

interface Seat {
  /** Spreads partitions over a broker's lanes. */
  number: number;
  lane?: FetchLane;
  leader?: Leader;
  failures: number;
  failedAtMs: number;
}

/** Reads a flow's partitions from their leaders, and follows the leaders when they move. */
export class Fetcher {
  readonly #source: Cluster;
  readonly #faults: Faults;
  readonly #signal: AbortSignal;
  readonly #lanesPerBroker: number;
  readonly #context: LaneContext;
  readonly #stripes: Stripes;
  readonly #lanes = new Map<string, FetchLane>();
  readonly #seats = new Map<Intake, Seat>();
  #seated = 0;

  constructor(source: Cluster, budget: FetchBudget, roundTripMs: number, faults: Faults, signal: AbortSignal) {
    this.#source = source;
    this.#faults = faults;
    this.#signal = signal;
    this.#lanesPerBroker = lanesFor(roundTripMs);
    this.#stripes = new Stripes(source, budget);
    this.#context = {
      source,
      budget,
      // Every lane may have a response on its way when the budget runs out, so together they get half of it.
      maxBytes: () => {
        const shareBytes = Math.min(budget.memoryBytes / 2, budget.bytesPerSecond / 4) / this.#lanes.size;
        return Math.floor(Math.min(MOST_FETCH_BYTES, Math.max(LEAST_FETCH_BYTES, shareBytes)));
      },
      evicted: (intake, error) => void this.#seat(intake, error),
      trailing: (intake, tookMs) => {
        if (isBufferBound(tookMs, roundTripMs) && this.#stripes.suit(intake)) void this.#readInStripes(intake);
      },
    };
  }

  add(intake: Intake): void {
    if (this.#seats.has(intake)) return this.touch(intake);
    this.#seats.set(intake, { number: this.#seated++, failures: 0, failedAtMs: 0 });
    void this.#seat(intake);
  }

  remove(intake: Intake): void {
    this.#seats.get(intake)?.lane?.remove(intake);
    this.#stripes.end(intake);
    this.#seats.delete(intake);
  }

  touch(intake: Intake): void {
    this.#seats.get(intake)?.lane?.touch(intake);
    this.#stripes.touch(intake);
  }

  /** When the source last vouched for the end that the intake knows. */
  heardAtMs(intake: Intake): number | undefined {
    const lane = this.#seats.get(intake)?.lane;
    return lane?.covers(intake) ? lane.heardAtMs : undefined;
  }

  /** A frozen leader gives no error, so fresh metadata is what moves its partitions. */
  review(): void {
    for (const [intake, { lane, leader }] of this.#seats) {
      const known = leader && this.#source.knownTopic(leader.topic.name)?.partitions[leader.partition];
      if (!known || known.leaderEpoch <= leader.leaderEpoch) continue;
      this.#stripes.end(intake);
      if (!lane) continue;
      lane.remove(intake);
      void this.#seat(intake);
    }
  }

  async #seat(intake: Intake, error?: unknown): Promise<void> {
    const seat = this.#seats.get(intake);
    if (!seat) return;
    seat.lane = undefined;
    try {
      if (error !== undefined) await this.#backOff(intake, seat, error);
      seat.leader = await leaderOf(this.#source, intake.topic, intake.partition);
      if (this.#seats.get(intake) !== seat) return;
      seat.lane = this.#lane(seat.leader.broker, seat.number % this.#lanesPerBroker);
      seat.lane.add(intake, seat.leader);
    } catch (again) {
      if (!this.#signal.aborted && this.#seats.get(intake) === seat) void this.#seat(intake, again);
    }
  }

  async #readInStripes(intake: Intake): Promise<void> {
    const seat = this.#seats.get(intake);
    if (!seat?.lane || !seat.leader) return;
    seat.lane.remove(intake);
    seat.lane = undefined;
    const error = await this.#stripes.read(intake, seat.leader).catch((thrown: unknown) => thrown);
    if (this.#seats.get(intake) === seat) await this.#seat(intake, error);
  }

  async #backOff(intake: Intake, seat: Seat, error: unknown): Promise<void> {
    const { clock, random } = this.#source.runtime;
    const healedAfterMs = 10_000;
    seat.failures = clock.nowMs() - seat.failedAtMs > healedAfterMs ? 0 : seat.failures + 1;
    seat.failedAtMs = clock.nowMs();
    this.#faults.failed('reading the source', error);
    this.#source.forgetTopic(intake.topic.name);
    await sleep(clock, backoffMs(seat.failures, random), this.#signal);
  }

  #lane(broker: number, number: number): FetchLane {
    const key = `${broker}/${number}`;
    const lane = this.#lanes.get(key) ?? new FetchLane(this.#context, broker, `fetch-${number}`);
    this.#lanes.set(key, lane);
    return lane;
  }
}
