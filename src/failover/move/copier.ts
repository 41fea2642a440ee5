import type { Flow } from '../../config/flows.ts';
import { firstUnconfirmed } from '../../mirror/cursor.ts';
import type { StoredLink } from '../../mirror/flow-state.ts';
import { runMirror } from '../../mirror/run.ts';
import { explainStop, isRetried, type Stoppage } from '../../mirror/stop.ts';
import { sleep } from '../../model/clock.ts';
import { KferryError } from '../../model/errors.ts';
import { silentLog } from '../../model/log.ts';
import { formatDuration, plural } from '../../model/units.ts';
import type { Choice, ClusterPair } from '../choice.ts';
import type { Site } from '../map/site.ts';
import type { Offsets } from './ends.ts';

const POLL_MS = 100;
const REPORT_EVERY_MS = 5000;
const GIVE_UP_AFTER_MS = 45_000;
/** A stop that the mirror retries may be left from before its cause was mended. */
const RETRY_WITHIN_MS = 15_000;

/** One direction between two connected clusters. */
export interface Leg {
  source: Site;
  target: Site;
  clusters: ClusterPair;
}

export type CopyOptions = Choice & { onStep?: (message: string) => void };

/** Runs flows for as long as a command needs them, and waits for the copy, whoever makes it. */
export class Copier implements AsyncDisposable {
  readonly #choice: CopyOptions;
  readonly #end = new AbortController();
  readonly #runs: Promise<unknown>[] = [];
  readonly #blocked = new Map<Flow, Stoppage[]>();
  #failure: { error: unknown } | undefined;

  constructor(choice: CopyOptions) {
    this.#choice = choice;
  }

  start(flow: Flow): void {
    const { config, runtimeFor, region, log } = this.#choice;
    const run = runMirror({
      config: config.mirrors.includes(flow.mirror) ? config : { ...config, mirrors: [flow.mirror] },
      flows: [flow],
      // The caller has checked this process's region, and a mirror given one runs only the flows into it.
      region: region === undefined ? undefined : flow.target.region,
      runtimeFor,
      log: log && { ...silentLog, warn: (message) => log.warn(message) },
      signal: this.#end.signal,
      onProgress: ([progress]) =>
        this.#blocked.set(flow, progress?.stopped.filter(({ partition }) => partition === undefined) ?? []),
    });
    this.#runs.push(run.catch((error: unknown) => (this.#failure ??= { error })));
  }

  /**
   * Waits until the target has these routes, and holds all that lies below these ends of the source. `standIn` is called
   * when something is found to be left, and again while nothing moves. It tells whether it has started a flow.
   */
  async reach(
    leg: Leg,
    links: readonly StoredLink[],
    ends: Offsets,
    signal: AbortSignal,
    standIn?: (isStalled: boolean) => Promise<boolean>,
  ): Promise<void> {
    const { clock } = leg.target.cluster.runtime;
    const [from, to] = leg.clusters;
    let startedMs = clock.nowMs();
    let best = { left: Infinity, atMs: startedMs, saidAtMs: startedMs };
    for (; ; await sleep(clock, POLL_MS, signal)) {
      await leg.target.maps.flows.catchUp(
        links.flatMap(({ journals }) => journals),
        signal,
      );
      const nowMs = clock.nowMs();
      await leg.target.read(signal);
      const routes = new Set(leg.target.liveInflows().map(({ source, target }) => `${source.id}/${target.id}`));
      const unregistered = links.filter(({ source, target }) => !routes.has(`${source.id}/${target.id}`));
      const left = unregistered.length + this.#left(leg, links, ends, nowMs - startedMs);
      if (left === 0) return;
      const isFirstLook = best.left === Infinity;
      if (left < best.left) best = { ...best, left, atMs: nowMs };
      const isReportDue = nowMs - best.saidAtMs >= REPORT_EVERY_MS;
      const isStalled = isReportDue && nowMs - best.atMs >= REPORT_EVERY_MS;
      if ((isFirstLook || isStalled) && (await standIn?.(isStalled))) best.atMs = startedMs = clock.nowMs();
      if (nowMs - best.atMs > GIVE_UP_AFTER_MS) {
        throw new KferryError({
          code: 'COPY_STALLED',
          message: `Nothing has been copied from ${from.name} to ${to.name} for ${formatDuration(GIVE_UP_AFTER_MS)}.`,
          remedy: '"kferry status" shows why. Then run this again: it goes on where it was.',
        });
      }
      if (!isReportDue) continue;
      best.saidAtMs = nowMs;
      this.#choice.onStep?.(`${plural(left, 'record')} still to copy from ${from.name} to ${to.name}.`);
    }
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#end.abort();
    await Promise.all(this.#runs);
  }

  #left({ target, clusters: [from, to] }: Leg, links: readonly StoredLink[], ends: Offsets, waitedMs: number): number {
    if (this.#failure) throw this.#failure.error;
    const blocked = new Map(
      [...this.#blocked]
        .flatMap(([flow, stoppages]) => (flow.source.name === from.name ? stoppages : []))
        .map((each) => [each.topic, each]),
    );
    let left = 0;
    for (const link of links) {
      const stoppage = blocked.get(link.source.name);
      if (stoppage) throw new KferryError(stoppage);
      for (const [partition, end] of (ends.get(link.source.id) ?? []).entries()) {
        const cursor = target.maps.flows.cursor(link, partition);
        const behind = Math.max(0, end - (cursor ? firstUnconfirmed(cursor) : 0));
        const stop = behind > 0 && cursor?.stop?.resumeAt === undefined ? cursor?.stop : undefined;
        if (stop && (!isRetried(stop) || waitedMs > RETRY_WITHIN_MS))
          throw new KferryError(explainStop(stop, link.source.name, partition, `--from ${from.name} --to ${to.name}`));
        left += behind;
      }
    }
    return left;
  }
}
