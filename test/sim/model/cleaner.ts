import { decodeBatch } from '../../../src/records/decode.ts';
import { thinned } from './batches.ts';
import type { Entry, Log } from './log.ts';

/** The records of an entry that compaction has left. */
export function survivorsOf({ batch, cleaned }: Entry) {
  return decodeBatch(batch).filter(({ offset }) => !cleaned?.has(offset));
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
    const horizonMs = entry.deleteHorizonMs;
    const survivors = records.filter(({ key, value, offset }) => {
      return key !== null && latest.get(String(key)) === offset && (value !== null || nowMs < (horizonMs ?? Infinity));
    });
    for (const record of records) if (!survivors.includes(record)) (entry.cleaned ??= new Set()).add(record.offset);
    if (survivors.some(({ value }) => value === null)) entry.deleteHorizonMs ??= nowMs + deleteRetentionMs;
    const keepsHeader = entry === range.at(-1) || entry === log.producers.get(entry.producerId ?? '')?.recent.at(-1);
    if (survivors.length === 0 && !keepsHeader) entry.served = undefined;
    else if (survivors.length < records.length || entry.deleteHorizonMs !== horizonMs) {
      entry.served = thinned(entry.served!, survivors, survivors.length > 0 ? entry.deleteHorizonMs : undefined);
    }
  }
}
