import { connect, securityOf } from '../../../config/connect.ts';
import type { Cluster } from '../../../kafka/cluster.ts';
import { toActiveController } from '../../../kafka/controller.ts';
import { dialer } from '../../../kafka/dial.ts';
import { systemClock } from '../../../model/clock.ts';
import type { Session } from '../script.ts';

export async function connectToBrokerOrController(session: Session): Promise<Cluster> {
  const address = session.given.text('bootstrap-controller');
  if (address === undefined) return session.connect();
  const access = await session.access(address);
  const dial = toActiveController(dialer((await securityOf(access)).security));
  return connect(access, { signal: session.signal, runtime: { clock: systemClock, random: Math.random, dial } });
}
