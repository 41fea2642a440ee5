import type { Assignment } from '../../../balance/plan.ts';
import { ANY_DIR } from '../../../balance/snapshot.ts';
import type { Cluster } from '../../../kafka/cluster.ts';
import { present, refusal } from '../../../model/errors.ts';
import { partitionName } from '../../../model/topics.ts';
import { type Layout, partitionIn, readLayout } from '../../../moves/stand-ins/layout.ts';
import { dirTargetsOf, ReplicaDirs } from '../../../moves/stand-ins/replica-dirs.ts';
import type { Execution } from '../../../moves/stand-ins/set-throttles.ts';
import { headingOf, startDirMoves, startMoves } from '../../../moves/stand-ins/submit.ts';
import type { Rates } from '../../../moves/throttles.ts';
import type { Given } from '../arguments.ts';
import { checkCluster, readTargets } from '../files.ts';
import type { Session } from '../script.ts';
import { dirRefused, moveDirs, timeoutMsOf } from './dirs.ts';
import { assignmentJson, names, notFound, s, topicNotFound } from './text.ts';

const DIR_THROTTLE = 'replica-alter-log-dirs-throttle';
const ALREADY_MOVING =
  'Cannot execute because there is an existing partition assignment.  Use --additional to override this and create a new partition assignment in addition to the existing one. The --additional flag can also be used to change the throttle by resubmitting the current reassignment.';
const VERIFY_REMINDER =
  'Warning: You must run --verify periodically, until the reassignment completes, to ensure the throttle is removed.';

const loadThrottling = () => import('../../../moves/stand-ins/set-throttles.ts');

export async function run(session: Session): Promise<void> {
  const { given, signal } = session;
  const rates = { rate: rateOf(given, 'throttle'), dirRate: rateOf(given, DIR_THROTTLE) };
  // A bad value must not surface only once the moves have started.
  timeoutMsOf(given);
  const { clusterId, targets } = await readTargets(present(given.text('reassignment-json-file')));
  if (targets.length === 0) {
    throw refusal({
      code: 'EMPTY_PLAN',
      message: 'Partition reassignment list cannot be empty',
      remedy: 'List the moves under "partitions".',
    });
  }
  // What only a throttle needs loads while the brokers answer.
  if ((rates.rate ?? rates.dirRate) !== undefined) loadThrottling().catch(() => {});
  using cluster = await session.connect();
  checkCluster(clusterId, cluster);
  const layout = await readLayout(cluster, targets, signal);
  if (layout.moves.size > 0 && !given.has('additional')) {
    session.print(ALREADY_MOVING);
    return session.fail();
  }
  checkExistence(cluster, layout, targets);
  const execution = { layout, targets, replicaDirs: await readReplicaDirs(cluster, layout, targets, signal) };
  const rollback = assignmentJson(targets.map((target) => currentOf(execution, target)));
  session.print(
    `Current partition replica assignment\n\n${rollback}\n\nSave this to use as the --reassignment-json-file option during rollback`,
  );

  if (!accepted(session, foreseenRefusals(execution, given.has('disallow-replication-factor-change')))) return;
  checkDirs(execution);
  if (!(await start(session, cluster, execution, rates))) return;
  session.print(`Successfully started partition reassignment${s(targets)} for ${names(targets)}`);
  await moveDirs(session, cluster, dirTargetsOf(targets));
}

/** A negative rate means none. Past what a number holds exactly, a rate is as good as unlimited. */
function rateOf(given: Given, name: string): number | undefined {
  const rate = given.number(name, 64) ?? -1;
  return rate < 0 ? undefined : Math.min(rate, Number.MAX_SAFE_INTEGER);
}

function checkExistence(cluster: Cluster, layout: Layout, targets: readonly Assignment[]): void {
  const live = new Set(cluster.brokers.map(({ id }) => id));
  const [unknown] = [...new Set(targets.flatMap(({ replicas }) => replicas)).difference(live)].sort((a, b) => a - b);
  if (unknown !== undefined) {
    throw refusal({
      code: 'BROKER_UNFIT',
      message: `Unknown broker id ${unknown}`,
      remedy: `The running brokers are ${[...live].join()}.`,
    });
  }
  const missing = targets.filter((target) => !partitionIn(layout, target));
  const topicless = missing.find(({ topic }) => !layout.topics.has(topic));
  if (topicless) throw topicNotFound(topicless.topic);
  if (missing.length === 0) return;
  throw notFound(
    `Unable to find partition: ${missing.map(partitionName).join(', ')}`,
    'A reassignment cannot add partitions. "kferry partitions TOPIC COUNT" does.',
  );
}

function readReplicaDirs(cluster: Cluster, layout: Layout, targets: readonly Assignment[], signal: AbortSignal) {
  const replicas = targets.flatMap((target) => {
    const brokers = new Set([...present(partitionIn(layout, target)).replicas, ...target.replicas]);
    return [...brokers].map((broker) => ({ topic: target.topic, partition: target.partition, broker }));
  });
  return ReplicaDirs.read(cluster, replicas, signal);
}

function currentOf({ layout, replicaDirs }: Execution, { topic, partition }: Assignment): Assignment {
  const { replicas } = present(partitionIn(layout, { topic, partition }));
  const dirs = replicas.map((broker) => replicaDirs.current({ topic, partition, broker }) ?? ANY_DIR);
  return { topic, partition, replicas, dirs };
}

/** What the controller would refuse only after taking the other partitions. */
function foreseenRefusals({ layout, replicaDirs, targets }: Execution, keepCount: boolean): string[] {
  return targets.flatMap((target) => {
    const [name, before, after] = [partitionName(target), headingOf(layout, target).length, target.replicas.length];
    const cordoned = target.replicas.find((id) => replicaDirs.isCordoned(id));
    if (cordoned !== undefined) {
      return `${name}: The manual partition assignment includes broker ${cordoned}, but all its log directories are cordoned.`;
    }
    return keepCount && before !== after ? `${name}: The replication factor is changed from ${before} to ${after}` : [];
  });
}

function checkDirs({ replicaDirs, targets }: Execution): void {
  for (const target of dirTargetsOf(targets)) {
    const dirs = replicaDirs.byBroker.get(target.broker);
    const open = dirs?.filter(({ failed, cordoned }) => !failed && !cordoned).map(({ path }) => path);
    if (!open || open.includes(target.dir) || replicaDirs.current(target) === target.dir) continue;
    throw dirRefused(target, `Broker ${target.broker} takes replicas only in ${open.join(', ')}. Nothing was changed.`);
  }
}

function accepted(session: Session, refusals: string[]): boolean {
  if (refusals.length === 0) return true;
  session.print(`Error reassigning partition(s):\n${refusals.join('\n')}`);
  session.fail();
  return false;
}

async function start(session: Session, cluster: Cluster, execution: Execution, rates: Rates): Promise<boolean> {
  const { layout, replicaDirs, targets } = execution;
  const { given, signal } = session;
  const submit = async () => {
    // A broker that is told the dir first creates the replica there, and need not copy it twice.
    const newcomers = dirTargetsOf(targets).filter(
      (target) => !partitionIn(layout, target)?.replicas.includes(target.broker),
    );
    await startDirMoves(cluster, newcomers, { timeoutMs: 0, signal });
    const refusals = await startMoves(cluster, layout, targets, signal);
    const refusedNames = targets.map(partitionName).filter((name) => refusals.has(name));
    return accepted(
      session,
      refusedNames.map((name) => `${name}: ${refusals.get(name)?.reason}`),
    );
  };
  const { rate, dirRate } = rates;
  if (rate === undefined && dirRate === undefined) return submit();

  session.print(VERIFY_REMINDER);
  const { underThrottles } = await loadThrottling();
  return underThrottles(cluster, { layout, replicaDirs, targets, rates, signal }, (unreached) => {
    if (rate !== undefined) session.print(`The inter-broker throttle limit was set to ${given.text('throttle')} B/s`);
    if (dirRate !== undefined)
      session.print(`The replica-alter-dir throttle limit was set to ${given.text(DIR_THROTTLE)} B/s`);
    if (unreached.length > 0) session.warn(`Not throttled, being down: broker${s(unreached)} ${unreached.join()}.`);
    return submit();
  });
}
