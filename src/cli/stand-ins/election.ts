import { ELECTION_NOT_NEEDED, type ElectLeadersRequest, electLeaders } from '../../kafka/elections.ts';
import { BrokerError, isBrokerError } from '../../kafka/errors.ts';
import type { PartitionOutcome } from '../../kafka/partitions.ts';
import { KferryError } from '../../model/errors.ts';
import { partitionName } from '../../model/topics.ts';
import { badValue, type Given } from './arguments.ts';
import { hashOfPartition, inHashOrder } from './java-order.ts';
import type { Session } from './script.ts';

export async function elect(session: Session): Promise<void> {
  const { given, signal } = session;
  if (given.has('admin.config')) {
    session.print(
      'Option --admin.config has been deprecated and will be removed in a future version. Use --command-config instead.',
    );
  }
  const type = electionType(given);
  const partitions = await partitionsOf(given);
  using cluster = await session.connect();
  const outcomes = await cluster
    .retry(() => electLeaders(cluster, partitions, { type, signal }), signal)
    .catch((error: unknown) => {
      if (isBrokerError(error, 'CLUSTER_AUTHORIZATION_FAILED'))
        session.print('Not authorized to perform leader election');
      if (isBrokerError(error, 'REQUEST_TIMED_OUT')) session.print('Timeout waiting for election results');
      throw error;
    });
  report(session, type.toUpperCase(), inHashOrder(outcomes, hashOfPartition));
}

function electionType(given: Given): ElectLeadersRequest['type'] {
  const text = given.text('election-type');
  const type = text?.toLowerCase();
  if (type === 'preferred' || type === 'unclean') return type;
  throw badValue(`Cannot parse argument '${text}' of option election-type`, 'Give "preferred" or "unclean".');
}

async function partitionsOf(given: Given): Promise<ElectLeadersRequest['partitions']> {
  const [path, topic, partition] = [given.text('path-to-json-file'), given.text('topic'), given.number('partition')];
  if (path !== undefined) return (await import('./files.ts')).readElections(path);
  return topic === undefined || partition === undefined ? 'all' : [{ topic, partition }];
}

function report(session: Session, type: string, outcomes: readonly PartitionOutcome[]): void {
  const withCode = (code: number) => outcomes.filter(({ errorCode }) => errorCode === code);
  const named = (some: PartitionOutcome[]) => inHashOrder(some, hashOfPartition).map(partitionName).join(', ');
  const [elected, needless] = [named(withCode(0)), named(withCode(ELECTION_NOT_NEEDED))];
  if (elected) session.print(`Successfully completed leader election (${type}) for partitions ${elected}`);
  if (needless) session.print(`Valid replica already elected for partitions ${needless}`);

  const failed = outcomes.filter(({ errorCode }) => errorCode !== 0 && errorCode !== ELECTION_NOT_NEEDED);
  for (const outcome of inHashOrder(failed, hashOfPartition)) {
    const { code, reason } = new BrokerError(outcome.errorCode, 'elect a leader', outcome.errorMessage);
    const cause = `${exceptionFor(code)}: ${reason}`;
    session.print(`Error completing leader election (${type}) for partition: ${partitionName(outcome)}: ${cause}`);
  }
  if (failed.length === 0) return;
  throw new KferryError({
    code: 'NOT_ELECTED',
    message: `${failed.length} replica(s) could not be elected`,
    remedy: 'A partition must exist, and its new leader must be running. "kferry topics --describe" shows both.',
  });
}

/** The Java class that Kafka names for an election's error code. */
function exceptionFor(code: string): string {
  const words = code.replace(/_FAILED$|_ERROR$/, '').toLowerCase();
  const name = words.replace(/(?:^|_)(.)/g, (_, letter: string) => letter.toUpperCase());
  return `org.apache.kafka.common.errors.${code === 'REQUEST_TIMED_OUT' ? 'Timeout' : name}Exception`;
}
