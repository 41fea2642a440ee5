/** A plan as a person reads it: the brokers before and after, the first changes, the cost beside the floor, the notes. */
import { emptiedBy } from '../../balance/intent.ts';
import type { Load, Outcome } from '../../balance/outcome.ts';
import { type Change, isEmptyPlan, type Plan } from '../../balance/plan.ts';
import { ANY_DIR } from '../../balance/snapshot.ts';
import { brokersNamed, partitionsNamed } from '../../balance/wording.ts';
import { partitionName } from '../../model/topics.ts';
import { formatBytes, formatCount, formatDuration, formatRate, plural } from '../../model/units.ts';
import type { Terminal } from '../terminal.ts';
import { bar } from './bar.ts';

const MOST_CHANGES_SHOWN = 12;

/** `rate` is the throttle, if there is one. */
export async function showPlan(terminal: Terminal, plan: Plan, outcome: Outcome, rate?: number): Promise<void> {
  if (plan.changes.length + plan.additions.length > 0) {
    await showBrokers(terminal, plan, outcome);
    terminal.print();
    await showChanges(terminal, plan);
    terminal.print();
  }
  terminal.print(
    isEmptyPlan(plan) ? `Nothing to do: ${whyEmpty(plan)}.` : costLines(plan, outcome, rate).join('\n'),
    'bold',
  );
  for (const note of plan.notes ?? []) terminal.print(`Note: ${note}`, 'yellow');
}

function whyEmpty({ intent }: Plan): string {
  const emptied = emptiedBy(intent);
  if (emptied.length > 0) return `no replica is on ${brokersNamed(emptied)}`;
  if (intent?.kind === 'balance') return 'the cluster is as even as this goal can make it';
  return intent?.kind === 'elect' ? 'no leader needs to change' : 'the cluster is already as asked';
}

async function showBrokers(terminal: Terminal, { intent }: Plan, { brokers, hasSizes }: Outcome): Promise<void> {
  const byCount =
    (intent?.kind === 'balance' && intent.by === 'replicas') || brokers.every(({ before }) => before.bytes === 0);
  const measure = byCount ? 'replicas' : 'bytes';
  const fullScale = Math.max(...brokers.flatMap(({ before, after }) => [before[measure], after[measure]]));
  await terminal.table(
    ['Broker', 'Rack', 'Replicas', 'Leaders', ...(hasSizes ? ['Bytes'] : []), `Before (${measure})`, 'After'],
    brokers.map(({ id, rack, state, before, after }) => {
      const shift = (what: keyof Load, format: (value: number) => string) =>
        `${format(before[what])} → ${format(after[what])}`;
      return [
        state === 'live' ? id : `${id} (${state})`,
        rack ?? '-',
        shift('replicas', formatCount),
        shift('leaders', formatCount),
        ...(hasSizes ? [shift('bytes', formatBytes)] : []),
        bar(before[measure], fullScale),
        bar(after[measure], fullScale),
      ];
    }),
  );
}

async function showChanges(terminal: Terminal, { changes, additions }: Plan): Promise<void> {
  const listOf = ({ replicas, dirs }: Change) =>
    replicas.map((id, i) => (dirs && dirs[i] !== ANY_DIR ? `${id}:${dirs[i]}` : id));
  const rows = [
    ...changes
      .slice(0, MOST_CHANGES_SHOWN)
      .map((change) => [change, change.before ? `[${change.before.join()}]` : '?'] as const),
    ...additions.slice(0, MOST_CHANGES_SHOWN).map((addition) => [addition, 'new'] as const),
  ].map(([entry, before]) => [partitionName(entry), before, `[${listOf(entry).join()}]`]);
  await terminal.table(['Partition', 'Now', 'Planned'], rows);
  const more = changes.length + additions.length - rows.length;
  if (more > 0) terminal.print(`and ${formatCount(more)} more, which -o json lists`, 'dim');
}

function costLines({ floor, additions, elections }: Plan, outcome: Outcome, rate: number | undefined): string[] {
  const { copies, diskMoves, droppedReplicas, reorderedPartitions, hasSizes, expectedMs } = outcome;
  const beside = (least: number | undefined, format: (value: number) => string) =>
    least === undefined ? '' : ` (floor ${format(least)})`;
  const bytes = hasSizes ? `, ${formatBytes(copies.bytes)}${beside(floor?.bytes, formatBytes)}` : '';
  const lines: [shown: unknown, text: string][] = [
    [copies.replicas, `Copies ${plural(copies.replicas, 'replica')}${beside(floor?.replicas, formatCount)}${bytes}.`],
    [
      diskMoves.replicas,
      `Moves ${plural(diskMoves.replicas, 'replica')}, ${formatBytes(diskMoves.bytes)}, between disks of one broker.`,
    ],
    [droppedReplicas, `Deletes ${plural(droppedReplicas, 'replica')}.`],
    [additions.length, `Adds ${plural(additions.length, 'partition')}.`],
    [reorderedPartitions, `Reorders the replicas of ${plural(reorderedPartitions, 'partition')}, to change who leads.`],
    [elections.length, `Elects the preferred leader of ${partitionsNamed(elections)}.`],
    [true, copies.replicas + diskMoves.replicas === 0 ? 'Copies nothing.' : expectation(hasSizes, expectedMs, rate)],
  ];
  return lines.filter(([shown]) => shown).map(([, text]) => text);
}

function expectation(hasSizes: boolean, expectedMs: number, rate: number | undefined): string {
  if (rate === undefined) return 'Expected duration: not known, since with no throttle the network sets the pace.';
  if (!hasSizes) return 'Expected duration: not known without sizes.';
  const time = expectedMs < 1000 ? 'under a second of copying' : `about ${formatDuration(expectedMs)}`;
  return `Expected duration: ${time}, at ${formatRate(rate)} a broker.`;
}
