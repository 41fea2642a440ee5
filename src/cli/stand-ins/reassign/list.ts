import { byPartition } from '../../../balance/snapshot.ts';
import { listReassignments } from '../../../kafka/reassignments.ts';
import { partitionName } from '../../../model/topics.ts';
import type { Session } from '../script.ts';
import { connectToBrokerOrController } from './connect.ts';

export async function run(session: Session): Promise<void> {
  using cluster = await connectToBrokerOrController(session);
  const moves = [...(await listReassignments(cluster, { signal: session.signal })).values()].sort(byPartition);
  const part = (label: string, ids: number[]) => (ids.length > 0 ? ` ${label}: ${ids.join()}.` : '');
  const lines = moves.map(
    (move) =>
      `${partitionName(move)}:${part('replicas', move.replicas)}${part('adding', move.adding)}${part('removing', move.removing)}`,
  );
  session.print(
    lines.length > 0 ? `Current partition reassignments:\n${lines.join('\n')}` : 'No partition reassignments found.',
  );
}
