import type { Cluster } from '../kafka/cluster.ts';
import { brokerSettings } from '../kafka/configs.ts';

export async function roundTripMsTo(source: Cluster, signal: AbortSignal): Promise<number> {
  const { clock } = source.runtime;
  let roundTripMs = Infinity;
  for (let probes = 0; probes < 3 && roundTripMs > MS_PER_LANE; probes++) {
    const startedMs = clock.nowMs();
    await source.metadata([], signal);
    roundTripMs = Math.min(roundTripMs, clock.nowMs() - startedMs);
  }
  return roundTripMs;
}

/** A socket's buffer allows only so many bytes each round trip, so a far source is read over several connections. */
export function lanesFor(roundTripMs: number): number {
  return Math.max(LEAST_LANES, Math.min(MOST_LANES, Math.ceil(roundTripMs / MS_PER_LANE)));
}

/** Enough for the next train to be ready when this one arrives. From a far source, also for a whole response. */
export function outboxBytesFor(roundTripMs: number): number {
  return (isFar(roundTripMs) ? 6 : 2) * 2 ** 20;
}

export function isFar(roundTripMs: number): boolean {
  return roundTripMs > MS_PER_LANE;
}

/** Whether a response was held up by the socket's buffer: the source is far, and it took several round trips. */
export function isBufferBound(tookMs: number, roundTripMs: number): boolean {
  return isFar(roundTripMs) && tookMs > 3 * roundTripMs;
}

const MS_PER_LANE = 6;
/** A connection that naps between reads carries one broker buffer a millisecond: by default, 200 MB a second. */
const LEAST_LANES = 3;
const MOST_LANES = 16;

/** For a target that does not show its setting. Kafka's default is a day. */
const ASSUMED_EXPIRY_MS = 20 * 60_000;

/** How old a record may be for the target to be sure to keep its producer's state. Half the expiry allows for clocks that differ. */
export async function recentMsFor(target: Cluster, signal: AbortSignal): Promise<number> {
  // Kafka 3.3 has only the second of these.
  const keys = ['producer.id.expiration.ms', 'transactional.id.expiration.ms'];
  const settings = await brokerSettings(target, target.brokers[0]?.id ?? -1, { keys, signal }).catch(() => undefined);
  const expiry = keys.map((key) => settings?.get(key)?.value).find(Boolean);
  return (expiry ? Number(expiry) : ASSUMED_EXPIRY_MS) / 2;
}
