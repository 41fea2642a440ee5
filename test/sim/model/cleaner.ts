import { readBatch } from '../../../src/records/batch.ts';
import { decodeBatch } from '../../../src/records/decode.ts';
import { thinned } from './batches.ts';
import type { Entry, Log } from './log.ts';

/** The records of an entry that readers can still get. */
export function survivorsOf({ served }: Entry) {
  return served ? decodeBatch(readBatch(served, 0)!) : [];
}

/**
 * Compacts the stable part of the log below an offset, after Kafka's Cleaner. Aborted and superseded records go. A
 * tombstone gets a delete horizon, and goes at a cleaning after that. The last batch of the cleaned range and of each
 * producer with state keeps its header.
 */
export function compact(log: Log, belowOffset: number, nowMs: number, deleteRetentionMs: number): void {
  const limit = Math.min(belowOffset, log.lastStableOffset);
  const range = log.entries.slice(log.indexOf(log.start), log.indexOf(limit)).filter((entry) => entry.served);
  const data = range.filter((entry) => !entry.batch.isControl).map((entry) => ({ entry, records: survivorsOf(entry) }));
  const latest = new Map<string, number>();
  for (const { entry, records } of data) {
    if (!entry.aborts) for (const { key, offset } of records) latest.set(String(key), offset);
  }
  for (const { entry, records } of data) {
    const horizonMs = horizons.get(entry);
    const survivors = records.filter(({ key, value, offset }) => {
      return key !== null && latest.get(String(key)) === offset && (value !== null || nowMs < (horizonMs ?? Infinity));
    });
    const keepsHeader = entry === range.at(-1) || entry === log.producers.get(entry.producerId ?? '')?.recent.at(-1);
    if (horizonMs === undefined && survivors.some(({ value }) => value === null)) {
      horizons.set(entry, nowMs + deleteRetentionMs);
    }
    if (survivors.length === 0 && !keepsHeader) entry.served = undefined;
    else if (survivors.length < records.length || horizons.get(entry) !== horizonMs) {
      entry.served = thinned(entry.served!, survivors, survivors.length > 0 ? horizons.get(entry) : undefined);
    }
  }
}

const horizons = new WeakMap<Entry, number>();
