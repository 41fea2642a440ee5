// What is wrong with a flow, in words, and what to do about it.

import type { Flow } from '../../config/flows.ts';
import { selectorOf } from '../../mirror/open-flow.ts';
import type { Bottleneck } from '../../mirror/report.ts';
import type { KferryError } from '../../model/errors.ts';
import { firstFew, formatDuration, plural } from '../../model/units.ts';
import type { Sample } from './sample.ts';
import type { FlowStatus, Problem } from './shapes.ts';

/** Shards change hands within this when a worker joins, leaves or dies. */
const HANDOVER_MS = 15_000;
const START_WORKER = 'Start "kferry mirror" again, on any machine. It goes on where it was.';

const RELIEF: Record<Bottleneck, string> = {
  source: 'It waits for the source. Check its brokers and the link; if a worker is short of CPU, add --workers.',
  target: "It waits for the target. Check its brokers' disks, quotas and in-sync replicas.",
  bandwidth: 'It is at its "bandwidth" cap. Raise that in the config.',
  'open-transaction': 'An open transaction holds the source back. "kafka-transactions find-hanging" finds it.',
};

export function problemOf(level: Problem['level'], { code, message, remedy }: KferryError): Problem {
  return { level, code, message, remedy };
}

/** The worst comes first. */
export function problemsOf(flow: Flow, status: FlowStatus, sample: Sample, maxLagMs: number): Problem[] {
  const isHeld = status.state === 'paused' || status.state === 'failed-over';
  const level = isHeld ? 'notice' : 'trouble';
  const isRunning = status.workers.length > 0;
  return [
    ...alarmProblems(flow, status),
    ...(isRunning ? runningProblems(status, sample, maxLagMs) : [noWorker(sample, level)]),
    ...(sample.sourceFailure ? [problemOf(level, sample.sourceFailure)] : []),
    ...(isRunning && status.state !== 'failed-over' ? groupProblems(flow, status, maxLagMs) : []),
    ...holdProblems(flow, status),
  ].sort((a, b) => Number(b.level === 'trouble') - Number(a.level === 'trouble'));
}

function namesOf(topics: readonly { topic: string }[]): string {
  const names = topics.map(({ topic }) => topic);
  return firstFew(names, 3);
}

function alarmProblems(flow: Flow, { alarms }: FlowStatus): Problem[] {
  if (alarms.length === 0) return [];
  const { source, target } = flow;
  const back = selectorOf({ ...flow, source: target, target: source });
  const message = `Producers write to ${namesOf(alarms)} on ${source.name} after the failover, and nothing copies their records.`;
  const remedy = `Point them at ${target.name}. To bring their records over, run: kferry failback ${back}`;
  return [{ level: 'trouble', code: 'WRITES_AFTER_FAILOVER', message, remedy }];
}

function noWorker({ shards, wallMs }: Sample, level: Problem['level']): Problem {
  const dead = shards.filter(({ presence }) => presence === 'dead');
  const last = (dead.length > 0 ? dead : shards).reduce((a, b) => (b.writtenAtMs > a.writtenAtMs ? b : a));
  const ago = formatDuration(Math.max(0, wallMs - last.writtenAtMs));
  const fate =
    last.holder && ` The last, ${last.holder.label}, ${dead.length > 0 ? 'fell silent' : 'shut down'} ${ago} ago.`;
  return { level, code: 'NO_WORKER', message: `No worker runs this flow.${fate ?? ''}`, remedy: START_WORKER };
}

function runningProblems(status: FlowStatus, { shards, wallMs }: Sample, maxLagMs: number): Problem[] {
  const problems: Problem[] = [];
  const { state, lagSeconds = 0, bottleneck, leftOut } = status;
  if (state === 'behind') {
    const message = `The target was last complete ${formatDuration(1000 * lagSeconds)} ago, and ${formatDuration(maxLagMs)} is allowed.`;
    const remedy = bottleneck ? RELIEF[bottleneck] : "Mend what else is listed here, and see the workers' logs.";
    problems.push({ level: 'trouble', code: 'BEHIND', message, remedy });
  }
  const orphans = shards.filter(({ presence }) => presence !== 'alive');
  const isLeftOut = new Set(leftOut.map(({ topic }) => topic));
  const unserved = status.topics.filter((each) => each.state === 'unserved' && !isLeftOut.has(each.topic));
  if (orphans.length > 0) {
    const isLate = orphans.some(({ holder, writtenAtMs }) => holder && wallMs - writtenAtMs > HANDOVER_MS);
    problems.push({
      level: isLate ? 'trouble' : 'notice',
      code: 'SHARDS_UNOWNED',
      message: `No worker holds ${orphans.length} of the flow's ${shards.length} shards.`,
      remedy: "The live workers take them over within seconds. If they do not, see the workers' logs.",
    });
  } else if (unserved.length > 0) {
    problems.push({
      level: unserved.some(({ lagRecords }) => lagRecords > 0) ? 'trouble' : 'notice',
      code: 'TOPICS_UNSERVED',
      message: `No worker copies ${namesOf(unserved)}, or not all of ${unserved.length > 1 ? 'their' : 'its'} partitions.`,
      remedy: 'A new topic is taken up within seconds. Otherwise give every worker of the mirror the same topics.',
    });
  }
  const fault = shards.find(({ presence, note }) => presence === 'alive' && note?.fault)?.note?.fault;
  if (fault) {
    const remedy = 'It retries by itself. Its log says when that is over.';
    problems.push({ level: 'notice', code: 'RETRYING', message: `A worker has lately met this: ${fault}`, remedy });
  }
  return problems;
}

function groupProblems({ mirror }: Flow, { groups }: FlowStatus, maxLagMs: number): Problem[] {
  // A mirror that is known only by name has no patterns, and then the stored note is all that tells of its groups.
  const isWanted = mirror.groups.length > 0 || (mirror.topics.length === 0 && groups !== undefined);
  if (!isWanted || (groups && 1000 * groups.ageSeconds <= maxLagMs)) return [];
  const message = groups
    ? `Groups were last translated ${formatDuration(1000 * groups.ageSeconds)} ago, so after a failover they would reread from there.`
    : 'No group has been translated yet.';
  const remedy = 'Check that the workers are given the groups, and see their logs.';
  return [{ level: groups ? 'trouble' : 'notice', code: 'GROUPS_STALE', message, remedy }];
}

function holdProblems(flow: Flow, { topics }: FlowStatus): Problem[] {
  const back = selectorOf({ ...flow, source: flow.target, target: flow.source });
  const remedies = {
    paused: `To go on, run: kferry unpause ${selectorOf(flow)}`,
    'failed-over': `To return, run: kferry failback ${back}`,
  };
  return Object.entries(remedies).flatMap(([hold, remedy]) => {
    const held = topics.filter(({ state }) => state === hold);
    const message = `${plural(held.length, 'topic is', 'topics are')} ${hold.replace('-', ' ')}: ${namesOf(held)}.`;
    return held.length > 0 ? { level: 'notice', code: hold.toUpperCase().replace('-', '_'), message, remedy } : [];
  });
}
