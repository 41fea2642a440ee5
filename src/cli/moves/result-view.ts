import { brokersNamed } from '../../balance/wording.ts';
import { firstFew, formatBytes, formatCount, formatDuration, plural } from '../../model/units.ts';
import type { Leftover } from '../../moves/leftovers.ts';
import type { EmptiedBroker, RunReport, RunResult } from '../../moves/result.ts';
import { resourceName } from '../../moves/settings.ts';
import type { Style } from '../terminal.ts';

export type Line = [text: string, style?: Style];

export function resultLines({ run, complete, emptied, unrestored, leftovers }: RunResult): Line[] {
  const lines: Line[] = [[run ? summaryOf(run, complete) : 'Nothing had to change.', 'bold']];
  for (const { text } of run?.troubles ?? []) lines.push([text, 'yellow']);
  lines.push(...emptied.map(verdictOn));
  if (unrestored.length > 0) {
    const text = `The settings of ${brokersNamed(unrestored)} could not be restored, since only a running broker can do that.`;
    lines.push([`${text} The next run restores them, and so does "kferry resume".`, 'yellow']);
  }
  if (leftovers.length > 0) {
    const names = firstFew([...new Set(leftovers.map(({ resource }) => resourceName(resource)))]);
    lines.push([`Throttles from before this run are still set on ${names}. "kferry status" lists them.`, 'yellow']);
  }
  return lines;
}

function summaryOf({ state, moves, bytes, startedAtMs, endedAtMs, cancelledBy }: RunReport, complete: boolean): string {
  if (state === 'cancelling') return `${cancelledBy} is cancelling the run.`;
  const copied = bytes.copied > 0 ? `, ${formatBytes(bytes.copied)} copied` : '';
  if (state === 'cancelled') {
    const rest = `${formatCount(moves.reverted)} put back, ${formatCount(moves.pending)} not started`;
    const undo = moves.done > 0 ? ' "kferry undo" puts back the finished ones too.' : '';
    return `Cancelled by ${cancelledBy}: ${plural(moves.done, 'partition')} finished, ${rest}.${undo}`;
  }
  const took = formatDuration(Math.max(0, (endedAtMs ?? startedAtMs) - startedAtMs));
  const changed = `${plural(moves.done, 'partition')} changed${copied}`;
  return complete ? `Done in ${took}: ${changed}.` : `Ended in ${took}, short of the plan: ${changed}.`;
}

function verdictOn({ id, replicasLeft, running, controller }: EmptiedBroker): Line {
  if (replicasLeft > 0)
    return [`Broker ${id} still holds ${plural(replicasLeft, 'replica')}. Do not stop it yet.`, 'red'];
  const parts = [
    running
      ? `Broker ${id} is empty and safe to stop. New topics can land on it until you do.`
      : `Broker ${id} is empty.`,
    controller && 'It is also a controller, so the quorum must keep a majority without it.',
    `To remove it for good, ${running ? 'stop it and ' : ''}run "kafka-cluster.sh unregister --id ${id}".`,
  ];
  return [parts.filter(Boolean).join(' '), 'green'];
}

export function leftoverRows(leftovers: readonly Leftover[]): string[][] {
  return leftovers.map(({ resource, key, value }) => [resourceName(resource), key, firstFew(value.split(','), 8)]);
}
