import type { Cluster } from '../../../kafka/cluster.ts';
import { KferryError } from '../../../model/errors.ts';
import { partitionName } from '../../../model/topics.ts';
import { type DirTarget, replicaName } from '../../../moves/stand-ins/replica-dirs.ts';
import { startDirMoves } from '../../../moves/stand-ins/submit.ts';
import type { Given } from '../arguments.ts';
import type { Session } from '../script.ts';
import { s } from './text.ts';

const DEFAULT_TIMEOUT_MS = 10_000;

export const timeoutMsOf = (given: Given) => given.number('timeout', 64) ?? DEFAULT_TIMEOUT_MS;

export function dirRefused(target: DirTarget, why: string): KferryError {
  return new KferryError({
    code: 'LOG_DIR_UNFIT',
    message: `Failed to alter dir for ${replicaName(target)}`,
    remedy: why,
  });
}

/** Sends replicas to log dirs and says so. False, with the failure reported, when the time ran out. */
export async function moveDirs(session: Session, cluster: Cluster, targets: readonly DirTarget[]): Promise<boolean> {
  const options = { timeoutMs: timeoutMsOf(session.given), signal: session.signal };
  const { started, waiting, refused } = await startDirMoves(cluster, targets, options);
  const lines = started.map(
    ({ dir, broker, ...partition }) =>
      `Successfully started moving log directory to ${dir} for replica ${partitionName(partition)} with broker ${broker} \n`,
  );
  session.print(lines.join(''), '');
  if (refused[0]) throw dirRefused(refused[0].target, refused.map(({ error }) => error.message).join('\n'));
  if (waiting.length === 0) return true;
  const late = waiting.map(replicaName).join();
  session.print(`Timed out before log directory move${s(waiting)} could be started for: ${late}`);
  session.fail();
  return false;
}
