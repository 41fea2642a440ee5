/** The planner's one entry: a snapshot and an intent give a plan, the same on every machine, or a refusal. */
import { usageError } from '../model/errors.ts';
import type { Draft } from './draft.ts';
import type { Intent } from './intent.ts';
import { planBalance } from './intents/balance.ts';
import { planDrain, planReplace } from './intents/drain.ts';
import { planElect } from './intents/elect.ts';
import { planPartitions } from './intents/partitions.ts';
import { planReplicas } from './intents/replicas.ts';
import { planSpread } from './intents/spread.ts';
import { sheddingStateReplicas } from './intents/state-replicas.ts';
import { stoppedBrokerNotes, uncheckedDiskNotes } from './notes.ts';
import type { Plan } from './plan.ts';
import { type Snapshot, topicIdsOf, withAllBrokers, withRacks } from './snapshot.ts';

export function plan(snapshot: Snapshot, intent: Intent): Plan {
  checkNumbers(intent);
  const cluster = withRacks(withAllBrokers(snapshot, 'dead'), intent.racks);
  const { changes = [], additions = [], elections = [], floor, notes = [] } = draft(cluster, intent);
  const topicIds = topicIdsOf(snapshot);
  for (const change of changes) change.topicId = topicIds.get(change.topic);
  return {
    clusterId: snapshot.clusterId,
    intent,
    changes,
    additions,
    elections,
    floor,
    notes: [...notes, ...stoppedBrokerNotes(cluster, changes), ...uncheckedDiskNotes(cluster, changes)],
  };
}

function draft(snapshot: Snapshot, intent: Intent): Draft {
  switch (intent.kind) {
    case 'balance':
      return planBalance(snapshot, intent);
    case 'drain':
      return sheddingStateReplicas(snapshot, intent.brokers, (trimmed) => planDrain(trimmed, intent));
    case 'replace':
      return planReplace(snapshot, intent);
    case 'replicas':
      return planReplicas(snapshot, intent);
    case 'partitions':
      return planPartitions(snapshot, intent);
    case 'elect':
      return planElect(snapshot, intent);
    case 'spread':
      return planSpread(snapshot, intent);
  }
}

function checkNumbers(intent: Intent): void {
  const check = (holds: boolean, what: string, range: string) => {
    if (!holds) throw usageError({ code: 'BAD_INTENT', message: `${what} is out of range.`, remedy: `Give ${range}.` });
  };
  const { diskLimit = 1 } = intent;
  check(diskLimit > 0 && diskLimit <= 1, 'The disk limit', 'more than 0% and at most 100%');
  if ('count' in intent)
    check(Number.isInteger(intent.count) && intent.count > 0, 'The count', 'a whole number from 1');
  const tolerance = intent.kind === 'balance' ? (intent.tolerance ?? 0) : 0;
  check(tolerance >= 0 && tolerance <= 1, 'The tolerance', '0% to 100%');
}
