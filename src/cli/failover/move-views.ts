import type { CutoverPlan } from '../../failover/cutover.ts';
import type { FailbackPlan } from '../../failover/failback.ts';
import type { FailoverPlan } from '../../failover/move/outlook.ts';
import { someOf } from '../../failover/move/plan.ts';
import type { MovePlan } from '../../failover/move/transfer.ts';
import { formatCount, formatDuration, plural } from '../../model/units.ts';
import type { Terminal } from '../terminal.ts';
import { totalRereads } from './groups-view.ts';

export async function showFailoverPlan(terminal: Terminal, plan: FailoverPlan): Promise<void> {
  const { from, to, sourceAnswered, syncedAtMs, stranded, stops } = plan;
  terminal.print(`Failover from ${from} to ${to}`, 'bold');
  if (!sourceAnswered && syncedAtMs !== undefined) {
    const age = formatDuration(Math.max(0, Date.now() - syncedAtMs));
    terminal.print(`The groups' positions are ${age} old. What a group read on ${from} after that, it reads again.`);
  }
  if (stops.length > 0) terminal.print(`The mirror stops copying ${someOf(stops)} until a failback.`);
  terminal.print();
  if (stranded.length === 0) return;
  const rows = stranded.map(({ topic, records, seconds, completeAtMs }) => [
    topic,
    sourceAnswered ? plural(records, 'record') : records > 0 ? `at least ${plural(records, 'record')}` : 'none known',
    completeAtMs === undefined ? 'unknown' : seconds === 0 ? 'none' : `at most the last ${formatCount(seconds)} s`,
  ]);
  await terminal.table(['TOPIC', `STRANDED ON ${from}`, 'WRITES AT RISK'], rows);
  terminal.print();
}

export async function showFailbackPlan(terminal: Terminal, plan: FailbackPlan, copyOnly: boolean): Promise<void> {
  const { from, to, topics, moving } = plan;
  terminal.print(`Failback from ${from} to ${to}${copyOnly ? ', records only' : ''}\n`, 'bold');
  if (topics.length > 0) {
    const rows = topics.map(({ topic, stranded, fresh, setAsideIn }) => [
      topic,
      formatCount(stranded),
      formatCount(fresh),
      setAsideIn === undefined ? '' : `compacted, so the stranded records go to ${setAsideIn}`,
    ]);
    await terminal.table(['TOPIC', `STRANDED ON ${to}`, `NEW ON ${from}`, ''], rows);
    terminal.print();
  }
  if (copyOnly) return terminal.print('No group is moved, and the mirror stays stopped.');
  terminal.print(
    moving.length > 0
      ? `Once the records are copied, ${plural(moving.length, 'group')} will move: ${someOf(moving)}.`
      : 'No group has to move.',
  );
  if (topics.length > 0) terminal.print(`The mirror from ${to} to ${from} then goes on.`);
  terminal.print();
}

export async function showCutoverPlan(terminal: Terminal, { from, to, topics }: CutoverPlan): Promise<void> {
  terminal.print(`Cutover from ${from} to ${to}\n`, 'bold');
  await terminal.table(
    ['TOPIC', `ON ${to}`, 'STILL TO COPY'],
    topics.map(({ topic, target, lag }) => [topic, target, formatCount(lag)]),
  );
  terminal.print();
}

/** `3 groups resume on us, and reread nothing.` */
export function movedSummary({ groups, to }: MovePlan): string {
  const rereads = totalRereads(groups);
  if (groups.length === 0) return 'No group was moved.';
  return `Moved ${plural(groups.length, 'group')} to ${to}, with ${rereads === 0 ? 'nothing' : plural(rereads, 'record')} to reread.`;
}
