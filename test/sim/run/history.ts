import { LEASE_MS } from '../../../src/journal/format.ts';
import type { KafkaRecord } from '../../../src/model/records.ts';
import { decodeBatch } from '../../../src/records/decode.ts';
import type { History, SourceRecord, TargetRecord } from '../judge/checkers.ts';
import { storedMap } from '../judge/stored-map.ts';
import { type Entry, type Log, PRODUCER_EXPIRY_MS } from '../model/log.ts';
import type { Operator } from './operator.ts';
import type { Place, Scene } from './scene.ts';
import { NOISE_HEADER } from './workload.ts';

const text = (bytes: Buffer | null) => (bytes === null ? 'null' : `${bytes.length}:${bytes.toString('latin1')}`);

function contentOf({ timestampMs, key, value, headers }: KafkaRecord): string {
  return `${timestampMs} ${text(key)} ${text(value)} ${headers.map((h) => text(h.key) + text(h.value)).join()}`;
}

const idOf = ({ headers }: KafkaRecord) => Number(headers[0]?.value);

/** Reads the brokers' logs themselves, with all that compaction and retention have hidden. */
export async function historyOf(scene: Scene, operator: Operator, place: Place): Promise<History> {
  const log = scene.leaderAt(scene.target, place)?.log;
  const target = log ? targetRecords(scene, log) : [];
  const history = { name: place.name, target, lag: operator.lagOf(place), ...operator.decisionsOn(place) };
  const [link, cursor] = [operator.linkOf(place), operator.cursorOf(place)];
  if (!link || !cursor) return { ...history, source: incarnationOf(scene, target[0]), map: undefined };

  if (cursor.epoch > 0) scene.count('seen: a new epoch');
  if (cursor.sealedRuns > 0) scene.count('seen: a map beyond its cursor');
  const stop = operator.announcedStop(place);
  const source = sourceRecords(scene, `${link.source.id}/${place.partition}`, scene.leaderAt(scene.source, place)?.log);
  const truncatedBelow = Math.max(history.truncatedBelow, stop?.reason === 'target-truncated' ? stop.end : 0);
  const imperilled = new Set([...scene.imperilled].flatMap(({ batch }) => decodeBatch(batch).map(idOf)));
  const truncated = source.filter(({ id, offset }) => imperilled.has(id) && offset < truncatedBelow);
  const announced = [
    ...history.announced,
    ...truncated.map(({ offset }) => ({ from: offset, to: offset + 1 })),
    ...(stop ? [{ from: stop.offset, to: Infinity }] : []),
  ];
  // A partition that is stopped because its target contradicts the cursor has a map that cannot be trusted yet.
  const contradicted = ['target-truncated', 'cursor-lost'].includes(stop?.reason ?? '');
  const map = contradicted ? undefined : await storedMap(operator.target, link, place.partition, cursor);
  return { ...history, source, announced, map };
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

/** A replaced topic owes nothing, but its target must hold the records of one source topic only. */
function incarnationOf(scene: Scene, first: TargetRecord | undefined): SourceRecord[] {
  const all = [...scene.workload.written.keys()].map((key) => sourceRecords(scene, key, undefined));
  return all.find((records) => records.some(({ id }) => id === first?.id)) ?? [];
}

function targetRecords(scene: Scene, log: Log): TargetRecord[] {
  const copies = log.entries
    .filter(({ producerId }) => producerId !== undefined)
    .flatMap((entry) =>
      decodeBatch(entry.batch).map((record) => {
        const { offset } = record;
        const erased = offset < log.start || entry.cleaned?.has(offset);
        return { id: idOf(record), offset, content: contentOf(record), erased, entry };
      }),
    );
  const lastEpoch = Math.max(...copies.map(({ entry }) => entry.batch.producerEpoch));
  const isLate = (entry: Entry) => entry.travelledMs > LEASE_MS;
  const couldExpire = (entry: Entry) => scene.timeline.wallMs - entry.batch.maxTimestampMs >= PRODUCER_EXPIRY_MS;
  const byId = Map.groupBy(copies, ({ id }) => id);
  return copies.map(({ entry, ...record }) => {
    const others = byId.get(record.id)!.filter(({ offset }) => offset !== record.offset);
    const unguarded = !entry.checked || others.some((other) => !other.entry.checked);
    // The published exceptions: a request delayed beyond the lease, where state has expired or the epoch has changed;
    // and a copy of which the target kept no trace, neither the record nor its producer's state.
    const late = isLate(entry) && (unguarded || entry.batch.producerEpoch < lastEpoch);
    const traceless = record.erased && couldExpire(entry) && others.some(({ offset }) => offset > record.offset);
    if (others.length > 0 && (late || traceless)) scene.count(`repeat excepted: ${late ? 'late request' : 'no trace'}`);
    return { ...record, excepted: late || traceless };
  });
}
