import { isBrokerError } from '../kafka/errors.ts';
import { findOffset } from '../kafka/offsets.ts';
import { sleep } from '../model/clock.ts';
import type { Link } from '../routes/link.ts';
import type { FlowContext } from './context.ts';
import type { Crew } from './crew.ts';
import { type Cursor, firstUnconfirmed } from './cursor.ts';
import { FlowState } from './flow-state.ts';
import { explainStop, type Stoppage } from './stop.ts';
import { SHARDS, shardOf } from './stored.ts';

const POLL_MS = 50;
/** A run that ends by itself outlasts elections and restarts, but not a cluster that stays away. */
const GIVE_UP_AFTER_MS = 45_000;

interface Goal {
  topic: string;
  partition: number;
  end: number;
}

/** Where each partition's committed records end now. */
export async function goalsOf({ source }: FlowContext, links: readonly Link[], signal: AbortSignal): Promise<Goal[]> {
  const goals = links.flatMap((link) =>
    Array.from({ length: link.partitions }, async (_, partition) => {
      const end = await findOffset(source, { topic: link.source, partition }, 'committed-end', signal).catch(
        (error: unknown) => {
          // The copy meets the same refusal, and stops the partition.
          if (isBrokerError(error, 'TOPIC_AUTHORIZATION_FAILED')) return Infinity;
          throw error;
        },
      );
      return { topic: link.source.name, partition, end };
    }),
  );
  return Promise.all(goals);
}

/** Waits until each goal is reached, by this worker or another, or cannot be. Returns those that cannot. */
export async function reachGoals(
  flow: FlowContext,
  { crew, links, goals }: { crew: Crew; links: () => readonly Link[]; goals: readonly Goal[] },
  signal: AbortSignal,
): Promise<Stoppage[]> {
  const others = new FlowState(flow.target);
  const failed: Stoppage[] = [];
  let best = { left: Infinity, atMs: flow.clock.nowMs() };

  /** Our own cursors count once they are settled, so that a stop from an earlier run gets its retry first. */
  function cursorOf(link: Link, partition: number): Cursor | undefined {
    const shard = shardOf(link.source.id, partition);
    if (crew.assigned && !crew.assigned.has(shard)) return others.cursor(link, partition);
    const copy = crew.shards.get(shard)?.copyOf(link, partition);
    return copy?.state === 'stopped' || (copy?.state === 'flowing' && !copy.cursor.stop) ? copy.cursor : undefined;
  }

  for (let open = goals; open.length > 0; ) {
    await sleep(flow.clock, POLL_MS, signal);
    const byName = new Map(links().map((link) => [link.source.name, link]));
    if (crew.assigned && crew.assigned.size < SHARDS)
      await others.catchUp(
        links().flatMap((link) => link.journals),
        signal,
      );
    let left = 0;
    open = open.filter(({ topic, partition, end }) => {
      const link = byName.get(topic);
      if (link?.held && !failed.some((stoppage) => stoppage.topic === topic))
        failed.push(heldTopic(link, flow.selector));
      // A link that has gone is reported as blocked, unless its topic was deleted.
      if (!link || link.held) return false;
      const cursor = cursorOf(link, partition);
      const stop = cursor?.stop?.resumeAt === undefined ? cursor?.stop : undefined;
      if (stop) failed.push(explainStop(stop, topic, partition, flow.selector));
      const behind = cursor && !cursor.stop ? Math.max(0, end - firstUnconfirmed(cursor)) : Math.min(end, 2 ** 40) + 1;
      left += stop ? 0 : behind;
      return !stop && behind > 0;
    });

    if (left < best.left) best = { left, atMs: flow.clock.nowMs() };
    const fault = flow.faults.review();
    if (fault && flow.clock.nowMs() - best.atMs > GIVE_UP_AFTER_MS) throw fault.error;
  }
  return failed;
}

function heldTopic({ source, held }: Link, selector: string): Stoppage {
  const remedy =
    held === 'paused'
      ? `To go on, run: kferry unpause ${selector}`
      : 'To return to this direction, run "kferry failback".';
  return {
    topic: source.name,
    code: String(held),
    message: `${source.name} is not copied, because it is ${held === 'paused' ? 'paused' : 'failed over'}.`,
    remedy,
  };
}
