import type { Claim } from '../../journal/claim.ts';
import { newHolder } from '../../journal/holder.ts';
import type { Cluster } from '../../kafka/cluster.ts';
import type { Cursor } from '../../mirror/cursor.ts';
import { FlowState, type StoredLink } from '../../mirror/flow-state.ts';
import { seizeShard } from '../../mirror/seize.ts';
import { cursorKey, shardOf, storeCursor } from '../../mirror/stored.ts';
import { sleep } from '../../model/clock.ts';
import { present } from '../../model/errors.ts';

/** All shards of one flow's journal, taken from its workers. Nothing that they sent can still land. */
export class Fence implements AsyncDisposable {
  readonly #flows: FlowState;
  readonly #claims = new Map<number, Claim>();
  readonly #changes = new Map<number, Map<string, unknown>>();

  private constructor(flows: FlowState) {
    this.#flows = flows;
  }

  /** The links must have one owner. */
  static async raise(target: Cluster, links: readonly StoredLink[], signal: AbortSignal): Promise<Fence> {
    const { clock, random } = target.runtime;
    const flows = new FlowState(target);
    await flows.catchUp(
      links.flatMap(({ journals }) => journals),
      signal,
    );
    await using stack = new AsyncDisposableStack();
    const fence = stack.use(new Fence(flows));
    const holder = newHolder(random);
    const seized = flows.shards(present(links[0]?.journals.at(-1))).map(async (shard) => {
      fence.#claims.set(shard.partition, await seizeShard(shard, holder, signal));
    });
    await Promise.allSettled(seized);
    await Promise.all(seized);
    const waitMs = Math.max(...fence.#claims.values().map(({ settledAtMs }) => settledAtMs)) - clock.nowMs();
    if (waitMs > 0) await sleep(clock, Math.ceil(waitMs), signal);
    stack.move();
    return fence;
  }

  claimOf({ source }: StoredLink, partition: number): Claim {
    return present(this.#claims.get(shardOf(source.id, partition)));
  }

  cursor(link: StoredLink, partition: number): Cursor | undefined {
    return this.#flows.cursor(link, partition);
  }

  set(link: StoredLink, partition: number, cursor: Cursor): void {
    const shard = shardOf(link.source.id, partition);
    const changes = this.#changes.getOrInsertComputed(shard, () => new Map());
    changes.set(cursorKey(link, partition, link.journals.length - 1), storeCursor(cursor));
  }

  /** Stores the cursors that were set. */
  async store(): Promise<void> {
    const shards = [...this.#changes];
    this.#changes.clear();
    await Promise.all(shards.map(([shard, changes]) => present(this.#claims.get(shard)).write(changes)));
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await Promise.all(this.#claims.values().map((claim) => claim.release()));
  }
}
