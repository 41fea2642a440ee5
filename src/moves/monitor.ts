import type { Cluster } from '../kafka/cluster.ts';
import type { Log } from '../model/log.ts';
import { partitionName } from '../model/topics.ts';
import { firstFew } from '../model/units.ts';
import { Meter, RateWindow } from './meter.ts';
import { copiesOf, type TrackedMove } from './move.ts';
import { laggingIn, nextPace, type Pace } from './pace.ts';
import { type Progress, timeLeftMs, totalsOf, troublesOf, waitsOf } from './progress.ts';
import type { Run } from './run-format.ts';
import { reportTroubles } from './trouble.ts';
import type { Watch } from './watch.ts';

const HEALTH_MS = 3000;
/** Reading a large cluster's metadata takes at most this share of the time. */
const HEALTH_SHARE = 0.05;

interface Outlook {
  cluster: Cluster;
  watch: Watch;
  log: Log;
  onProgress(progress: Progress): void;
  signal?: AbortSignal;
}

/** Measures a run, watches the rest of the cluster, and tells the operator each thing once. */
export class Monitor {
  readonly #outlook: Outlook;
  readonly #run: Run;
  readonly #meter = new Meter();
  readonly #rate = new RateWindow();
  #pace: Pace | undefined;
  #healthDueMs = -Infinity;
  #toldStalls = new Set<string>();

  constructor(outlook: Outlook, run: Run) {
    this.#outlook = outlook;
    this.#run = run;
  }

  get slowdown(): number {
    return this.#pace?.slowdown ?? 1;
  }

  inflow(move: TrackedMove): number {
    return this.#meter.inflow(move);
  }

  /** Does nothing until a look at the whole cluster is due. */
  async checkHealth(active: Iterable<TrackedMove>): Promise<void> {
    const { watch, log, signal } = this.#outlook;
    const startedMs = this.#nowMs();
    if (startedMs < this.#healthDueMs) return;
    const ours = new Set([...active].map(partitionName));
    const isMoving = (name: string) => ours.has(name) || watch.listed.has(name);
    const lagging = laggingIn(await watch.readTopics('all', signal), (id) => watch.downMs(id) === undefined, isMoving);
    const before = this.slowdown;
    this.#pace = nextPace(this.#pace, lagging);
    this.#healthDueMs = this.#nowMs() + Math.max(HEALTH_MS, (this.#nowMs() - startedMs) / HEALTH_SHARE);
    if (before === 1 && this.slowdown > 1) log.warn(`Backing off: ${firstFew(this.#pace.lagging)} fell out of sync.`);
    if (before > 1 && this.slowdown === 1) log.info('The other partitions are back in sync. Going on at full pace.');
  }

  measure(copying: readonly TrackedMove[]): void {
    const { watch } = this.#outlook;
    const readings = copying.map((move) => {
      const leader = watch.leaderOf(move);
      const copies = copiesOf(move, leader);
      return {
        topic: move.topic,
        partition: move.partition,
        leader,
        leaderBytes: watch.storedOn(move, copies[0]?.from ?? leader)?.bytes,
        copies: move.wait ? [] : copies.map(({ to: broker }) => ({ broker, bytes: watch.copiedTo(move, broker) })),
      };
    });
    this.#meter.record(this.#nowMs(), readings);
  }

  report(open: readonly TrackedMove[]): void {
    const { watch, log } = this.#outlook;
    const nowMs = this.#nowMs();
    const stalls = open.length > 0 ? reportTroubles([...waitsOf(open, nowMs), ...this.#meter.stalls(nowMs)]) : [];
    const keyOf = ({ cause, broker }: (typeof stalls)[number]) => `${cause} ${broker}`;
    for (const stall of stalls) if (!this.#toldStalls.has(keyOf(stall))) log.warn(`Stalled: ${stall.text}`);
    this.#toldStalls = new Set(stalls.map(keyOf));

    const totals = totalsOf(this.#run, watch.copiedTo);
    const rate = this.#rate.add(nowMs, totals.bytes.copied);
    this.#outlook.onProgress({
      ...totals,
      throttle: this.#run.header.rate,
      bytesPerSecond: rate.bytesPerSecond,
      timeLeftMs: timeLeftMs(totals, rate),
      backingOff: this.slowdown > 1,
      stalls,
    });
  }

  tellOfEnded(ended: readonly TrackedMove[]): void {
    for (const { text } of troublesOf(ended)) this.#outlook.log.warn(`Given up: ${text}`);
  }

  #nowMs(): number {
    return this.#outlook.cluster.runtime.clock.nowMs();
  }
}
