import type { History, SourceRecord, TargetRecord } from '../sim/judge/checkers.ts';
import { storedMap } from '../sim/judge/stored-map.ts';
import { eventually } from '../support/eventually.ts';
import type { ReadRecord } from '../support/judge-types.ts';
import { PATIENCE, type Stage } from './stage.ts';

/** Every value starts `{"n":NUMBER,`. */
export const NUMBERED = /\{"n":(\d+),/g;

export function seen({ offset, timestamp, key, value, headers }: ReadRecord): TargetRecord {
  const id = Number.parseInt(String(value).slice('{"n":'.length), 10);
  return { id, offset, content: JSON.stringify([timestamp, key, value, headers]) };
}

/** Both sides of each partition as Kafka's Java client reads them now, once the mirror has caught up. */
export async function historiesOf(stage: Stage, topic: string): Promise<History[]> {
  const { source, target, reader } = stage;
  const read = ({ judge }: Stage['source'], isolation: 'read_committed' | 'read_uncommitted') =>
    eventually(() => judge.consume(topic, { isolation }), PATIENCE);
  const [committed, written] = [await read(source, 'read_committed'), await read(source, 'read_uncommitted')];
  const copied = await read(target, 'read_uncommitted');
  const { link, cursors } = await eventually(() => stage.stored(topic), PATIENCE);
  const owed = new Set(committed.map(({ partition, offset }) => `${partition}/${offset}`));
  const fated = (record: ReadRecord): SourceRecord => {
    return { ...seen(record), fate: owed.has(`${record.partition}/${record.offset}`) ? 'owed' : 'forbidden' };
  };
  const histories = cursors.map(async (cursor, partition) => ({
    name: `${topic}-${partition}`,
    source: written.filter((record) => record.partition === partition).map(fated),
    target: copied.filter((record) => record.partition === partition).map(seen),
    map: cursor ? await eventually(() => storedMap(reader, link, partition, cursor), PATIENCE) : [],
    announced: [],
    rewinds: [],
    lag: 0,
  }));
  return Promise.all(histories);
}
