import type { Assignment } from '../../../balance/plan.ts';
import type { Cluster } from '../../../kafka/cluster.ts';
import { present } from '../../../model/errors.ts';
import { partitionName } from '../../../model/topics.ts';
import { readLayout } from '../../../moves/stand-ins/layout.ts';
import { dirTargetsOf, ReplicaDirs } from '../../../moves/stand-ins/replica-dirs.ts';
import { cancelMoves, unsafeToCancel } from '../../../moves/stand-ins/submit.ts';
import { checkCluster, readTargets } from '../files.ts';
import type { Session } from '../script.ts';
import { clear } from './clear.ts';
import { connectToBrokerOrController } from './connect.ts';
import { moveDirs, timeoutMsOf } from './dirs.ts';
import { names, s } from './text.ts';

const TOO_FEW_IN_SYNC = 'Too few of its original replicas are in sync to go back to them.';

export async function run(session: Session): Promise<void> {
  const { given } = session;
  // A bad value must not surface only once the moves are cancelled.
  timeoutMsOf(given);
  const { clusterId, targets } = await readTargets(present(given.text('reassignment-json-file')));
  using cluster = await connectToBrokerOrController(session);
  checkCluster(clusterId, cluster);
  if (!(await cancelPartitions(session, cluster, targets)) || !(await cancelDirs(session, cluster, targets))) return;
  if (!given.has('preserve-throttles')) await clear(session, cluster, targets);
}

async function cancelPartitions(session: Session, cluster: Cluster, targets: Assignment[]): Promise<boolean> {
  const { signal } = session;
  const layout = await readLayout(cluster, targets, signal);
  const active = targets.flatMap((target) => layout.moves.get(partitionName(target)) ?? []);
  const unsafe = new Set(await unsafeToCancel(cluster, layout, active, signal));
  const safe = active.filter((move) => !unsafe.has(move));
  const refusals = await cancelMoves(cluster, safe, signal);
  const errors = active.flatMap((move) => {
    const why = unsafe.has(move) ? TOO_FEW_IN_SYNC : refusals.get(partitionName(move))?.reason;
    return why ? `${partitionName(move)}: ${why}` : [];
  });
  if (errors.length > 0) {
    session.print(`Error cancelling partition reassignment${s(errors)} for:\n${errors.join('\n')}`);
    session.fail();
  } else if (active.length > 0) {
    session.print(`Successfully cancelled partition reassignment${s(active)} for: ${names(active)}`);
  } else {
    session.print('None of the specified partition reassignments are active.');
  }
  return errors.length === 0;
}

/** Naming the dir that a replica is in cancels its move to another. */
async function cancelDirs(session: Session, cluster: Cluster, targets: Assignment[]): Promise<boolean> {
  const named = dirTargetsOf(targets);
  const blind = session.given.has('bootstrap-controller');
  if (blind && named.length > 0) session.warn('Moves between log dirs can be cancelled only with --bootstrap-server.');
  const replicaDirs = await ReplicaDirs.read(cluster, blind ? [] : named, session.signal);
  const back = named.flatMap((target) => {
    const dir = replicaDirs.current(target);
    return dir && replicaDirs.future(target) ? { ...target, dir } : [];
  });
  if (back.length > 0) return moveDirs(session, cluster, back);
  // Kafka's script leaves this line open.
  session.print('None of the specified partition moves are active.', '');
  return true;
}
