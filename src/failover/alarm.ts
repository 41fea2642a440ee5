import type { Log } from '../kafka/log-reader.ts';
import { findOffset } from '../kafka/offsets.ts';
import type { ChoreContext } from '../mirror/chore.ts';
import { selectorOf } from '../mirror/open-flow.ts';
import type { Link } from '../routes/link.ts';
import { Store, VERSION } from './groups/store.ts';
import { ALARM_KEY, type AlarmNote } from './groups/sync-state.ts';
import { firstLocalRecord } from './log-scan.ts';
import { type FailoverRecord, recordKey, recordOf } from './move/record.ts';

type Alarm = AlarmNote['alarms'][number];

/** Where a source's partitions ended, some time after the failover of `atMs`. */
interface Look {
  link: Link;
  atMs: number;
  ends: number[];
}

/** Watches the source's failed-over topics. What a producer writes there reaches no consumer until a failback. */
export class ReturnWatch {
  readonly #context: ChoreContext;
  readonly #store: Store;
  /** By failover and partition: how far the log is known to be clean, or the alarm. */
  #seen = new Map<string, number | Alarm>();

  constructor(context: ChoreContext) {
    this.#context = context;
    this.#store = new Store(context.target);
  }

  async run(signal: AbortSignal): Promise<void> {
    const { links, log, flow, put } = this.#context;
    const held = links().filter((link) => link.held === 'failed-over');
    if (held.length > 0) await this.#store.read(signal);
    const looks: Look[] = [];
    const seen = new Map<string, number | Alarm>();
    await Promise.all(held.map((link) => this.#watch(link, { seen, looks }, signal)));
    await this.#store.update(() => this.#baselines(looks), signal);

    const alarms = [...seen].flatMap(([key, found]) => (typeof found === 'number' ? [] : { key, alarm: found }));
    const byTopic = Map.groupBy(alarms, ({ alarm }) => alarm.topic);
    for (const [topic, ofTopic] of byTopic) {
      if (ofTopic.some(({ key }) => typeof this.#seen.get(key) === 'object')) continue;
      const remedy = `Point them at ${flow.target.name}. To bring their records over, run: kferry failback ${selectorOf({ ...flow, source: flow.target, target: flow.source })}`;
      log.error(
        `Producers write to ${topic} on ${flow.source.name}, which is failed over, so nothing copies their records. ${remedy}`,
        { topic, code: 'WRITES_AFTER_FAILOVER' },
      );
    }
    this.#seen = seen;
    put(ALARM_KEY, {
      version: VERSION,
      alarms: byTopic
        .values()
        .flatMap((each) => each.slice(0, 1).map(({ alarm }) => alarm))
        .toArray(),
    } satisfies AlarmNote);
  }

  async #watch(
    link: Link,
    out: { seen: Map<string, number | Alarm>; looks: Look[] },
    signal: AbortSignal,
  ): Promise<void> {
    const record = recordOf(this.#store, link);
    if (!record || record.returned) return;
    const watchPartition = async (_: unknown, partition: number) => {
      const key = `${record.atMs} ${link.source.id}/${partition}`;
      const log = { cluster: this.#context.source, topic: link.source, partition };
      const end = await findOffset(log.cluster, log, 'committed-end', signal);
      const before = this.#seen.get(key) ?? (await suspectFrom(log, record, end, signal));
      const offset = typeof before === 'number' ? await firstLocalRecord(log, before, end, signal) : undefined;
      const failover: Alarm['failover'] = [recordKey(link), record.atMs];
      const noticedAtMs = log.cluster.runtime.clock.wallMs();
      if (offset === undefined) out.seen.set(key, typeof before === 'number' ? end : before);
      else out.seen.set(key, { topic: link.source.name, partition, offset, noticedAtMs, failover });
      return end;
    };
    const ends = await Promise.all(Array.from({ length: link.partitions }, watchPartition));
    out.looks.push({ link, atMs: record.atMs, ends });
  }

  /** A failback may have changed a record while we looked at the source. */
  #baselines(looks: readonly Look[]): Map<string, FailoverRecord> {
    return new Map(
      looks.flatMap(({ link, atMs, ends }) => {
        const record = recordOf(this.#store, link);
        if (record?.atMs !== atMs || record.endsOnReturn) return [];
        return [[recordKey(link), { ...record, endsOnReturn: ends }]];
      }),
    );
  }
}

/** Stranded records are no alarm. Those after the first look are, and so are earlier ones that are dated after the failover. */
async function suspectFrom(log: Log, record: FailoverRecord, end: number, signal: AbortSignal): Promise<number> {
  const [start, dated] = await Promise.all([
    findOffset(log.cluster, log, 'start', signal),
    findOffset(log.cluster, log, Math.ceil(record.atMs), signal),
  ]);
  const firstLook = record.endsOnReturn ? (record.endsOnReturn[log.partition] ?? 0) : end;
  // A record that was copied and is dated in the future says nothing of those after it.
  const isNew = dated >= (record.strandedFrom[log.partition] ?? 0);
  return Math.max(start, Math.min(firstLook, isNew ? dated : end));
}
