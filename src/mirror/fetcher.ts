import type { Cluster } from '../kafka/cluster.ts';
import { type Leader, leaderOf } from '../kafka/leaders.ts';
import { backoffMs, sleep } from '../model/clock.ts';
import type { FetchBudget } from './budget.ts';
import type { Faults } from './faults.ts';
import { FetchLane, type LaneContext } from './fetch-lane.ts';
import type { Intake } from './intake.ts';
import { Stripes } from './stripes.ts';
import { isBufferBound, isFar, lanesFor } from './tuning.ts';

const LEAST_FETCH_BYTES = 64 * 1024;
const MOST_FETCH_BYTES = 4 * 2 ** 20;
const SPREAD_MS = 3000;

interface Seat {
  /** Spreads partitions over a broker's lanes. */
  number: number;
  /** When a response last left it behind. A near source's partitions share one lane but for a while after that. */
  trailedAtMs: number;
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
  readonly #roundTripMs: number;
  readonly #context: LaneContext;
  readonly #stripes: Stripes;
  readonly #lanes = new Map<string, FetchLane>();
  readonly #seats = new Map<Intake, Seat>();
  #seated = 0;

  constructor(source: Cluster, budget: FetchBudget, roundTripMs: number, faults: Faults, signal: AbortSignal) {
    this.#source = source;
    this.#faults = faults;
    this.#signal = signal;
    this.#roundTripMs = roundTripMs;
    this.#stripes = new Stripes(source, budget);
    this.#context = {
      source,
      budget,
      // Every lane may have a response on its way when the budget runs out, so together they get as much again.
      maxBytes: () => {
        const shareBytes = Math.min(budget.memoryBytes, budget.bytesPerSecond / 4) / this.#lanes.size;
        return Math.floor(Math.min(MOST_FETCH_BYTES, Math.max(LEAST_FETCH_BYTES, shareBytes)));
      },
      evicted: (intake, error) => void this.#seat(intake, error),
      trailing: (intake, tookMs) => this.#trailing(intake, tookMs),
    };
  }

  add(intake: Intake): void {
    if (this.#seats.has(intake)) return this.touch(intake);
    this.#seats.set(intake, { number: this.#seated++, trailedAtMs: -Infinity, failures: 0, failedAtMs: 0 });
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
    for (const [intake, seat] of this.#seats) {
      this.#changeLane(intake, seat);
      const { lane, leader } = seat;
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
      seat.lane = this.#laneFor(seat, seat.leader);
      seat.lane.add(intake, seat.leader);
    } catch (again) {
      if (!this.#signal.aborted && this.#seats.get(intake) === seat) void this.#seat(intake, again);
    }
  }

  #trailing(intake: Intake, tookMs: number): void {
    const seat = this.#seats.get(intake);
    if (!seat) return;
    seat.trailedAtMs = this.#source.runtime.clock.nowMs();
    if (isBufferBound(tookMs, this.#roundTripMs) && this.#stripes.suit(intake)) void this.#readInStripes(intake, seat);
    else this.#changeLane(intake, seat);
  }

  #changeLane(intake: Intake, seat: Seat): void {
    if (!seat.lane || !seat.leader) return;
    const lane = this.#laneFor(seat, seat.leader);
    if (lane === seat.lane) return;
    seat.lane.remove(intake);
    seat.lane = lane;
    lane.add(intake, seat.leader);
  }

  async #readInStripes(intake: Intake, seat: Seat): Promise<void> {
    if (!seat.lane || !seat.leader) return;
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

  /** One fetch for all costs the least; several at once carry the most. */
  #laneFor(seat: Seat, { broker }: Leader): FetchLane {
    const isSpread = isFar(this.#roundTripMs) || this.#source.runtime.clock.nowMs() - seat.trailedAtMs < SPREAD_MS;
    const number = isSpread ? seat.number % lanesFor(this.#roundTripMs) : 0;
    const key = `${broker}/${number}`;
    return this.#lanes.getOrInsertComputed(key, () => new FetchLane(this.#context, broker, `fetch-${number}`));
  }
}
