import { KferryError, present } from '../../../model/errors.ts';
import { partitionName } from '../../../model/topics.ts';
import { clearThrottles } from '../../../moves/stand-ins/clear-throttles.ts';
import { readSettledLayout, strayIn } from '../../../moves/stand-ins/layout.ts';
import { dirTargetsOf, ReplicaDirs } from '../../../moves/stand-ins/replica-dirs.ts';
import { checkCluster, readTargets } from '../files.ts';
import type { Session } from '../script.ts';
import { clear } from './clear.ts';
import { dirStatus, partitionStatus } from './text.ts';

export async function run(session: Session): Promise<void> {
  const { given, signal } = session;
  const { clusterId, targets } = await readTargets(present(given.text('reassignment-json-file')));
  using cluster = await session.connect();
  checkCluster(clusterId, cluster);
  const layout = await readSettledLayout(cluster, targets, signal);
  const dirTargets = dirTargetsOf(targets);
  const replicaDirs = await ReplicaDirs.read(cluster, dirTargets, signal);
  const statuses = targets.map((target) => partitionStatus(layout, target));
  session.print(['Status of partition reassignment:', ...statuses].join('\n'));
  session.print(dirTargets.map((target) => dirStatus(replicaDirs, target)).join('\n'));
  if (strayIn(layout, targets).length > 0) session.fail();

  const moving = targets.some((target) => layout.moves.has(partitionName(target)));
  if (moving || dirTargets.some((target) => replicaDirs.future(target)) || given.has('preserve-throttles')) return;
  if (layout.moves.size === 0 && dirTargets.every((target) => replicaDirs.current(target))) {
    return await clear(session, cluster, targets);
  }
  // Kafka's script would clear nothing yet, and say nothing, though no move of this plan needs its throttle any more.
  await clearThrottles(cluster, targets, signal).catch((error: unknown) => {
    if (!(error instanceof KferryError)) throw error;
    session.warn(`The throttles stay for now. ${error.message}`);
  });
}
