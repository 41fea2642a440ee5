import { LEASE_MS } from '../../../src/journal/format.ts';
import type { Stop } from '../../../src/mirror/stop.ts';
import type { KafkaRecord } from '../../../src/model/records.ts';
import { decodeBatch } from '../../../src/records/decode.ts';
import { originId } from '../../../src/routes/origin.ts';
import type { History, SourceRecord, TargetRecord } from '../judge/checkers.ts';
import { storedMap } from '../judge/stored-map.ts';
import type { Entry, Log } from '../model/log.ts';
import type { Operator } from './operator.ts';
import type { Decision } from './recoveries.ts';
import type { Place, Scene } from './scene.ts';
import { NOISE_HEADER } from './workload.ts';

const text = (bytes: Buffer | null) => (bytes === null ? 'null' : `${bytes.length}:${bytes.toString('latin1')}`);

function contentOf({ timestampMs, key, value, headers }: KafkaRecord): string {
  return `${timestampMs} ${text(key)} ${text(value)} ${headers.map((h) => text(h.key) + text(h.value)).join()}`;
}

const idOf = ({ headers }: KafkaRecord) => Number(headers[0]?.value);

/**
 * Reads the brokers' logs themselves, with all that compaction and retention have hidden. A source topic that was
 * recreated has a history for each of its lives, and only one that is being copied owes anything.
 */
export async function historiesOf(scene: Scene, operator: Operator, place: Place): Promise<History[]> {
  const { name, partition } = place;
  const log = scene.leaderAt(scene.target, place)?.log;
  const [link, cursor] = [operator.linkOf(place), operator.cursorOf(place)];
  const ours = log?.entries.filter(({ producerId }) => producerId !== undefined) ?? [];
  // A topic that forwards an upstream origin is never recreated, so those records belong to its one life.
  const present = originId(scene.source.id, scene.leaderAt(scene.source, place)?.topic.id ?? '');
  const byOrigin = Map.groupBy(ours, ({ batch }) =>
    batch.idLow === place.plan.upstreamOrigin ? present : batch.idLow,
  );
  if (ours.some(({ batch }) => batch.idLow === place.plan.upstreamOrigin)) scene.count('seen: a forwarded origin');
  const histories: History[] = [];
  if (link && cursor && log) {
    const origin = originId(scene.source.id, link.source.id);
    const source = sourceRecords(scene, `${link.source.id}/${partition}`, scene.leaderAt(scene.source, place)?.log);
    const target = targetRecords(scene, log, byOrigin.get(origin) ?? []);
    const stop = operator.announcedStop(place);
    const decisions = scene.recoveries.decisions.filter(
      ({ key }) => key === `${link.source.id}/${link.target.id}/${partition}`,
    );
    // While the target contradicts the cursor, the map is known to be wrong.
    const contradicted = stop?.reason === 'target-truncated' || stop?.reason === 'cursor-lost';
    const map = contradicted ? undefined : await storedMap(operator.target, link, partition, cursor);
    const announced = announcedLosses(scene, place, source, decisions, stop);
    histories.push({ name, source, target, announced, rewinds: rewindsOf(decisions, log), map, lag: 0 });
    byOrigin.delete(origin);
    if (cursor.epoch > 0) scene.count('seen: a new epoch');
    if (cursor.sealedRuns > 0) scene.count('seen: a map beyond its cursor');
  }
  for (const [origin, entries] of byOrigin) {
    const topicId = scene.workload.topicIds.find((id) => originId(scene.source.id, id) === origin);
    const source = sourceRecords(scene, `${topicId}/${partition}`, undefined);
    const decisions = scene.recoveries.decisions.filter(({ key }) => key.startsWith(`${topicId}/`));
    const [target, rewinds] = [targetRecords(scene, log!, entries), rewindsOf(decisions, log!)];
    histories.push({ name, source, target, announced: [], rewinds, map: undefined, lag: 0 });
  }
  const empty = { name, source: [], target: [], announced: [], rewinds: [], map: undefined };
  return [...histories, { ...empty, lag: operator.lagOf(place) }];
}

function announcedLosses(scene: Scene, place: Place, source: SourceRecord[], decisions: Decision[], stop?: Stop) {
  // Copying afresh can bring back only what the source still has.
  const start = scene.leaderAt(scene.source, place)?.log.start ?? 0;
  const givenUp = decisions
    .filter(({ code }) => code === 'target-truncated')
    .map(({ choice, resumeAt }) => (choice === 'afresh' ? Math.min(start, resumeAt) : resumeAt));
  const below = Math.max(0, ...givenUp, stop?.reason === 'target-truncated' ? stop.end : 0);
  const imperilled = new Set([...scene.imperilled].flatMap(({ batch }) => decodeBatch(batch).map(idOf)));
  const truncated = source.filter(({ id, offset }) => imperilled.has(id) && offset < below);
  return [
    ...decisions.map(({ from, resumeAt }) => ({ from, to: resumeAt })),
    ...truncated.map(({ offset }) => ({ from: offset, to: offset + 1 })),
    ...(stop ? [{ from: stop.offset, to: Infinity }] : []),
  ];
}

/** Copying a truncated target afresh is no rewind: it must repeat nothing that the target still holds. */
function rewindsOf(decisions: Decision[], log: Log): History['rewinds'] {
  return decisions
    .filter(({ code }) => code === 'source-truncated')
    .map(({ resumeAt, atMs }) => ({ from: resumeAt, target: log.entries.find((e) => e.atMs > atMs)?.offset ?? 0 }));
}

/** `final` is the log that the source ended up with. */
function sourceRecords({ workload, filtered, beginnings }: Scene, key: string, final: Log | undefined): SourceRecord[] {
  const kept = new Set(final?.entries);
  return (workload.written.get(key) ?? []).flatMap((entry) =>
    decodeBatch(entry.batch).map((record) => {
      const { offset } = record;
      const noise = record.headers.some((header) => header.key.equals(NOISE_HEADER));
      const forbidden = entry.aborts || !entry.exposed || (noise && filtered === 'all');
      const gone = !kept.has(entry) || entry.cleaned?.has(offset) || offset < (beginnings.get(key) ?? 0);
      const fate = forbidden ? 'forbidden' : gone || (noise && filtered === 'some') ? 'optional' : 'owed';
      return { id: idOf(record), offset, content: contentOf(record), fate };
    }),
  );
}

function targetRecords(scene: Scene, log: Log, entries: Entry[]): TargetRecord[] {
  const copies = entries.flatMap((entry) =>
    decodeBatch(entry.batch).map((record) => {
      const { offset } = record;
      const erased = offset < log.start || entry.cleaned?.has(offset);
      return { id: idOf(record), offset, content: contentOf(record), erased, entry };
    }),
  );
  const lastEpoch = Math.max(...entries.map(({ batch }) => batch.producerEpoch));
  const forgotten = (first: Entry, again: Entry) =>
    entries.some(({ offset, checked, producerId }) => {
      return !checked && producerId === first.producerId && offset > first.offset && offset <= again.offset;
    });
  const byId = Map.groupBy(copies, ({ id }) => id);
  return copies.map(({ entry, ...record }) => {
    const others = byId.get(record.id)!.filter(({ offset }) => offset !== record.offset);
    const unguarded = !entry.checked || others.some((other) => !other.entry.checked);
    // The published exceptions: a request delayed beyond the lease, where state has expired or the epoch has changed;
    // a copy of which the target kept no trace, neither the record nor its producer's state; and, before Kafka 4.1,
    // a write meant for a target topic that was deleted, which lands in its namesake.
    const exception =
      (entry.travelledMs > LEASE_MS && (unguarded || entry.batch.producerEpoch < lastEpoch) && 'late request') ||
      (record.erased && others.some((other) => forgotten(entry, other.entry)) && 'no trace') ||
      (entry.misdirected && 'recreated target');
    if (exception && others.length > 0) scene.count(`repeat excepted: ${exception}`);
    return { ...record, excepted: Boolean(exception) };
  });
}
