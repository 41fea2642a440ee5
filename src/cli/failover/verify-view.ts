import type { Difference, Verification } from '../../failover/verify/checks.ts';
import { plural } from '../../model/units.ts';
import { someOf } from '../../failover/move/plan.ts';
import type { Terminal } from '../terminal.ts';

function explain({ kind, detail }: Difference, { from, to }: Verification): string {
  return {
    changed: 'changed, or out of order',
    missing: `missing from ${to}`,
    extra: `extra: ${from} has no such record`,
    unreadable: `a batch near here is corrupt: ${detail}`,
  }[kind];
}

export async function showVerification(terminal: Terminal, result: Verification): Promise<void> {
  const { from, to, topics, partitions, records, lag, differences, withoutMap } = result;
  if (withoutMap.length > 0)
    terminal.note(`No offset map covers ${someOf(withoutMap)}, so the records were compared in order.`, 'yellow');
  const scope = `${plural(partitions, 'partition')} of ${plural(topics, 'topic')}`;
  if (differences.length === 0) {
    const behind = lag > 0 ? ` ${plural(lag, 'offset')} ${lag === 1 ? 'is' : 'are'} not copied yet.` : '';
    return terminal.print(
      `${from} -> ${to}: no difference in ${plural(records, 'record')}, ${scope}.${behind}`,
      'green',
    );
  }
  terminal.print(`${from} -> ${to}: differences in ${differences.length} of ${scope}.`, 'red');
  const rows = differences.map((each) => [
    `${each.topic}-${each.partition}`,
    each.sourceOffset ?? '',
    each.targetOffset ?? '',
    explain(each, result),
  ]);
  await terminal.table(['PARTITION', 'SOURCE OFFSET', 'TARGET OFFSET', 'FIRST DIFFERENCE'], rows);
}
