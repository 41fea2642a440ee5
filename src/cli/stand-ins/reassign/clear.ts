import type { Assignment } from '../../../balance/plan.ts';
import type { Cluster } from '../../../kafka/cluster.ts';
import { resourceName } from '../../../moves/settings.ts';
import { clearThrottles, clearThrottlesOnController } from '../../../moves/stand-ins/clear-throttles.ts';
import type { Session } from '../script.ts';
import { clearingLines, s } from './text.ts';

const AGAIN = 'run --verify with --bootstrap-server';

/** Prints Kafka's two lines, and on stderr whatever they leave untrue. */
export async function clear(session: Session, cluster: Cluster, targets: readonly Assignment[]): Promise<void> {
  const lines = clearingLines(cluster.brokers, targets);
  if (session.given.has('bootstrap-controller')) {
    await clearThrottlesOnController(cluster, targets, session.signal);
    session.print(lines);
    return session.warn(`To get back any throttles that were set before --execute, ${AGAIN}.`);
  }
  const { left, unreached, unavailable } = await clearThrottles(cluster, targets, session.signal);
  session.print(lines);
  for (const [resource, values] of left) {
    const keys = Object.keys(values).join(', ');
    session.warn(`Kept on ${resourceName(resource)}, being set for something other than this plan: ${keys}.`);
  }
  if (unreached.length > 0) {
    session.warn(`Still throttled, being down: broker${s(unreached)} ${unreached.join()}. After a restart, ${AGAIN}.`);
  }
  if (unavailable) session.warn(`${unavailable.message} If it holds earlier throttles, mend that and ${AGAIN}.`);
}
