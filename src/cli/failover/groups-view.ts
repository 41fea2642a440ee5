import type { GroupMove, PartitionMove, Unmoved } from '../../failover/move/plan.ts';
import { formatCount } from '../../model/units.ts';
import type { Terminal } from '../terminal.ts';

/** `-o json` has them all. */
const MOST_OFFSETS = 8;

export const NOTES = {
  kept: 'keeps its newer commit',
  expired: 'some unread records are deleted',
  'below-map': 'older than the copy, so from the start',
};

const sum = (partitions: readonly PartitionMove[], field: 'rereads' | 'lag') =>
  partitions.reduce((total, each) => total + each[field], 0);

export const totalRereads = (groups: readonly GroupMove[]) =>
  sum(
    groups.flatMap(({ partitions }) => partitions),
    'rereads',
  );

/** A row for each topic of each group. */
export async function showGroups(terminal: Terminal, groups: readonly GroupMove[]): Promise<void> {
  if (groups.length === 0) return;
  const rows = groups.flatMap(({ group, partitions }) =>
    [...Map.groupBy(partitions, ({ topic }) => topic)].map(([topic, ofTopic]) => {
      const offsets = ofTopic.slice(0, MOST_OFFSETS).map(({ partition, offset }) => `${partition}:${offset}`);
      const notes = new Set(ofTopic.flatMap(({ note }) => (note ? NOTES[note] : [])));
      const resumes = offsets.join(' ') + (ofTopic.length > MOST_OFFSETS ? ' …' : '');
      return [
        group,
        topic,
        resumes,
        formatCount(sum(ofTopic, 'rereads')),
        formatCount(sum(ofTopic, 'lag')),
        [...notes].join('; '),
      ];
    }),
  );
  const hasNotes = rows.some((row) => row.at(-1));
  await terminal.table(['GROUP', 'TOPIC', 'RESUMES AT', 'REREADS', 'LAG', hasNotes ? 'NOTE' : ''], rows);
  terminal.print();
}

export async function showUnmoved(terminal: Terminal, heading: string, groups: readonly Unmoved[]): Promise<void> {
  if (groups.length === 0) return;
  await terminal.table(
    [heading, 'WHY'],
    groups.map(({ group, reason }) => [group, reason]),
  );
  terminal.print();
}
