import { isBrokerError, isPassing } from '../kafka/errors.ts';
import { withLeader } from '../kafka/leaders.ts';
import { appendBatch } from '../kafka/produce.ts';
import { backoffMs, sleep } from '../model/clock.ts';
import { hasCode, KferryError, refusal } from '../model/errors.ts';
import { encodeBatch } from '../records/encode.ts';
import { stamp } from '../records/stamp.ts';
import { type Changes, Claim, FENCED } from './claim.ts';
import { entryRecord, type Holder, isClosing, LEASE_MS, newOwner, OWNER_KEY, successorOf, uniqueId } from './format.ts';
import { Journal, type LastWrite } from './journal.ts';

export interface AcquireOptions {
  holder: Holder;
  /** What to do about an owner that is still writing. One that has been silent for a lease is always replaced. */
  ifAlive: 'wait' | 'refuse' | 'seize';
  /** Reported with every write. */
  note?: () => unknown;
  signal?: AbortSignal;
}

/** Becomes the journal's one writer. Its entries are then complete, since no earlier owner can add to them. */
export async function acquire(journal: Journal, options: AcquireOptions): Promise<Claim> {
  const { clock, random } = journal.cluster.runtime;
  for (let attempt = 0; ; attempt++) {
    await awaitTurn(journal, options);
    const claim = await tryClaim(journal, options);
    if (claim) return claim;
    await sleep(clock, backoffMs(attempt, random), options.signal);
  }
}

/** The owner that is still writing, if there is one. Telling a dead owner from a live one takes up to a lease. */
export async function liveOwner(journal: Journal, signal?: AbortSignal): Promise<LastWrite | undefined> {
  const { clock } = journal.cluster.runtime;
  await journal.catchUp(signal);
  const first = journal.last;
  for (let waitMs = 10; ; waitMs = Math.min(100, waitMs * 2)) {
    const { last } = journal;
    if (!last || last.owner.quietMs !== undefined) return undefined;
    if (last !== first) return last;
    const lookedAtMs = clock.nowMs() + waitMs;
    await sleep(clock, waitMs, signal);
    await journal.catchUp(signal);
    if (journal.last === first && lookedAtMs - last.seenAtMs >= LEASE_MS) return undefined;
  }
}

async function awaitTurn(journal: Journal, { holder, ifAlive, signal }: AcquireOptions): Promise<void> {
  await journal.catchUp(signal);
  if (ifAlive === 'seize' || journal.last?.owner.holder.id === holder.id) return;
  for (let alive = await liveOwner(journal, signal); alive; alive = await liveOwner(journal, signal)) {
    if (ifAlive === 'wait') continue;
    throw refusal({
      code: 'JOURNAL_BUSY',
      message: `${alive.owner.holder.label} is using ${journal.where}.`,
      remedy: 'Wait for it to finish, or stop it.',
    });
  }
}

async function tryClaim(journal: Journal, { holder, note, signal }: AcquireOptions): Promise<Claim | undefined> {
  const { cluster, topic, partition, last: before, position: expectedOffset } = journal;
  const { clock, random } = cluster.runtime;
  const producer = successorOf(before?.producer);
  const nonce = uniqueId(random);
  const batch = encodeBatch([entryRecord(OWNER_KEY, newOwner({ holder, nonce, since: before?.owner.since ?? 0 }))]);
  stamp(batch, producer, 0);

  const startedMs = clock.nowMs();
  let offset: number;
  try {
    offset = await withLeader(
      cluster,
      { topic, partition },
      (leader) => appendBatch(cluster, { ...leader, batch }),
      signal,
    );
  } catch (error) {
    if (isBrokerError(error, ...FENCED)) return undefined;
    throw isPassing(error) ? error : explainRefusal(error, journal);
  }
  await journal.catchUp(signal);
  if (journal.last?.owner.nonce !== nonce || isClosing(producer)) return undefined;

  // An owner that did not release may have sent requests under its last lease, and those get one more to land.
  const undisturbed = offset === expectedOffset;
  const quietFromMs = undisturbed ? before?.seenAtMs : clock.nowMs();
  const quietMs = undisturbed ? before?.owner.quietMs : undefined;
  const settledAtMs = quietFromMs === undefined ? 0 : quietFromMs + (quietMs ?? 2 * LEASE_MS);
  const { writtenAtMs } = journal.last;
  return new Claim(journal, { holder, nonce, producer, startedMs, writtenAtMs, settledAtMs, note });
}

function explainRefusal(error: unknown, journal: Journal): unknown {
  if (!isBrokerError(error, 'UNKNOWN_PRODUCER_ID', 'INVALID_PRODUCER_ID_MAPPING', 'INVALID_RECORD')) return error;
  return new KferryError({
    code: 'PRODUCER_ID_REFUSED',
    message: `Cluster ${journal.cluster.name} refuses the producer ids that kferry chooses for itself. ${error.message}`,
    remedy: 'kferry can write only to a cluster that takes them, as Apache Kafka does.',
    cause: error,
  });
}

/**
 * Reads, decides and writes as one step, for a journal that is seldom written. Nothing is claimed when `decide`
 * wants no change. It is called again under the claim, and must not change the values that it is given.
 */
export async function update(
  journal: Journal,
  holder: Holder,
  decide: (entries: ReadonlyMap<string, unknown>) => Changes,
  signal?: AbortSignal,
): Promise<void> {
  for (await journal.catchUp(signal); decide(journal.entries).size > 0; await journal.catchUp(signal)) {
    // The caller's view stays apart from the claim's, since others in this process may be reading through it.
    const view = new Journal(journal.cluster, journal.topic, journal.partition);
    const id = `${holder.id}/${uniqueId(journal.cluster.runtime.random)}`;
    const claim = await acquire(view, { holder: { ...holder, id }, ifAlive: 'wait', signal });
    try {
      await claim.write(decide(claim.entries));
      return await journal.catchUp(signal);
    } catch (error) {
      if (!hasCode(error, 'CLAIM_LOST')) throw error;
    } finally {
      await claim.release();
    }
  }
}
