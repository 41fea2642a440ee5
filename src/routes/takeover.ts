// MirrorMaker 2 stores its position once a minute, so after a crash its target holds more than that says. The stored
// position only bounds the search; the target's last records decide.

import type { MirrorConfig } from '../config/config.ts';
import type { Cluster } from '../kafka/cluster.ts';
import { listGroups } from '../kafka/groups.ts';
import { recordsIn } from '../kafka/log-reader.ts';
import { findOffset } from '../kafka/offsets.ts';
import type { TopicOutline } from '../kafka/topic-watch.ts';
import { sleep } from '../model/clock.ts';
import { KferryError, present } from '../model/errors.ts';
import { indices } from '../model/lists.ts';
import { inParallel } from '../model/parallel.ts';
import { partitionName } from '../model/topics.ts';
import { offsetsOf } from './opening.ts';
import type { Beginning } from './plan.ts';
import { fingerprint, TailMatch } from './tail-match.ts';

const TAIL_RECORDS = 1000;
/** How far past a partial match a better one is sought. */
const LOOK_AHEAD_OFFSETS = 10_000;
const PARTITIONS_AT_ONCE = 8;
const STILL_FOR_MS = 1000;

interface Ends {
  source: TopicOutline;
  target: TopicOutline;
  partition: number;
}

/** Finds where another tool stopped copying a topic. */
export class Takeover {
  readonly #source: Cluster;
  readonly #target: Cluster;
  readonly #alias: string | undefined;
  #positions: { atMs: number; read: Promise<Map<string, number>> } | undefined;

  constructor(source: Cluster, target: Cluster, { mm2SourceAlias }: NonNullable<MirrorConfig['takeover']>) {
    this.#source = source;
    this.#target = target;
    this.#alias = mm2SourceAlias;
  }

  async begin(source: TopicOutline, target: TopicOutline | undefined, signal: AbortSignal): Promise<Beginning> {
    if (!target) return { startOffsets: [] };
    const boundary = await offsetsOf(this.#target, target, 'end', signal);
    const stored = await this.#storedPositions(signal);
    const partitions = indices(source.partitions);
    const [startOffsets] = await Promise.all([
      inParallel(partitions, PARTITIONS_AT_ONCE, (partition) => {
        const lastStored = stored.get(partitionName({ topic: source.name, partition })) ?? -1;
        return this.#resumeAt({ source, target, partition }, boundary[partition] ? lastStored : undefined, signal);
      }),
      sleep(this.#target.runtime.clock, STILL_FOR_MS, signal),
    ]);
    const after = await offsetsOf(this.#target, target, 'end', signal);
    if (after.some((end, partition) => end !== boundary[partition]))
      throw stillRunning(`Something still writes to ${target.name}`);
    return { startOffsets, boundary };
  }

  /** `lastStored` is the last offset that MirrorMaker 2 says it copied, and undefined if the target never had a record. */
  async #resumeAt(ends: Ends, lastStored: number | undefined, signal: AbortSignal): Promise<number> {
    const where = { topic: ends.source, partition: ends.partition };
    const find = (query: 'start' | 'end' | number) => findOffset(this.#source, where, query, signal);
    const start = await find('start');
    if (lastStored === undefined) return start;
    const { prints, lastMs } = await this.#tailOf(ends, signal);
    const afterStored = lastStored < 0 ? start : lastStored + 1;
    if (prints.length === 0) return afterStored;

    // No record before the first one that is as late can be the target's last.
    const earliest = Math.max(start, lastStored, lastMs === undefined || lastMs < 0 ? 0 : await find(lastMs));
    const match = new TailMatch(prints, earliest);
    let holdsStored = false;
    const range = { ...where, from: Math.max(start, earliest - 2 * TAIL_RECORDS), end: await find('end') };
    for await (const [records, batch] of recordsIn(this.#source, range, signal)) {
      for (const record of records) match.add(record.offset, fingerprint(record, lastMs !== undefined));
      holdsStored ||= records.some(({ offset }) => offset === lastStored);
      if (match.isWhole || batch.baseOffset > (match.best?.offset ?? Infinity) + LOOK_AHEAD_OFFSETS) break;
    }
    if (match.best) return match.best.offset + 1;
    // Retention or compaction has taken the record, and the stored position is all there is. The copy announces a gap.
    if (lastStored >= 0 && !holdsStored && earliest <= Math.max(start, lastStored + 1)) return afterStored;
    throw new KferryError({
      code: 'TAKEOVER_UNCERTAIN',
      message: `The last record of ${ends.target.name}-${ends.partition} on ${this.#target.name} is not a copy of one in ${ends.source.name}, so kferry cannot tell where to go on.`,
      remedy:
        'If something else writes to that topic, replace "takeover" by a "start" time from before the other mirror stopped.',
    });
  }

  /** `lastMs` is undefined where the target sets its own times. */
  async #tailOf(
    { target: topic, partition }: Ends,
    signal: AbortSignal,
  ): Promise<{ prints: string[]; lastMs?: number }> {
    const find = (query: 'start' | 'committed-end') => findOffset(this.#target, { topic, partition }, query, signal);
    const [start, end] = await Promise.all([find('start'), find('committed-end')]);
    const prints: string[] = [];
    let lastMs: number | undefined;
    // Markers and aborted records take offsets, so it may have to reach further back.
    for (let reach = TAIL_RECORDS, from = end; prints.length === 0 && from > start; reach *= 8) {
      from = Math.max(start, end - reach);
      for await (const [records, batch] of recordsIn(
        this.#target,
        { topic, partition, from, end, committed: true },
        signal,
      )) {
        for (const record of records) prints.push(fingerprint(record, !batch.isLogAppendTime));
        if (records.length > 0) lastMs = batch.isLogAppendTime ? undefined : present(records.at(-1)).timestampMs;
      }
    }
    return { prints: prints.slice(-TAIL_RECORDS), lastMs };
  }

  /** All topics of one refresh share a reading. */
  #storedPositions(signal: AbortSignal): Promise<Map<string, number>> {
    const nowMs = this.#target.runtime.clock.nowMs();
    if (!this.#positions || nowMs - this.#positions.atMs > 2 * STILL_FOR_MS) {
      this.#positions = {
        atMs: nowMs,
        read: this.#alias ? readPositions(this.#target, this.#alias, signal) : Promise.resolve(new Map()),
      };
    }
    return this.#positions.read;
  }
}

/** The names are those of MirrorMaker 2 run by itself. On a Connect cluster they do not exist, and the target alone decides. */
async function readPositions(target: Cluster, alias: string, signal: AbortSignal): Promise<Map<string, number>> {
  if ((await listGroups(target, signal)).get(`${alias}-mm2`)?.live)
    throw stillRunning(`MirrorMaker 2 is still running from ${alias}`);
  const name = `mm2-offsets.${alias}.internal`;
  const topic = (await target.metadata([name], signal)).topics.get(name);
  const positions = new Map<string, number>();
  for (const { partition } of topic?.partitions ?? []) {
    const where = { topic: name, partition };
    const [from, end] = await Promise.all([
      findOffset(target, where, 'start', signal),
      findOffset(target, where, 'committed-end', signal),
    ]);
    for await (const [records] of recordsIn(target, { ...where, from, end, committed: true }, signal)) {
      for (const { key, value } of records) {
        const [, place] = JSON.parse(String(key)) as [
          string,
          { cluster?: string; topic: string; partition: number } | null,
        ];
        const stored = JSON.parse(String(value)) as { offset?: number } | null;
        if (place?.cluster === alias) positions.set(partitionName(place), stored?.offset ?? -1);
      }
    }
  }
  return positions;
}

function stillRunning(what: string): KferryError {
  return new KferryError({
    code: 'TAKEOVER_TOO_EARLY',
    message: `${what}, so kferry cannot take over yet.`,
    remedy: 'Stop the other mirror. A running kferry then goes on by itself.',
  });
}
