import { SHARDS } from './stored.ts';

/** A worker keeps its first shards in this order. Neighbours are far apart in it, so small topics are shared too. */
const KEEP_ORDER = [0, 4, 8, 2, 6, 10, 1, 5, 9, 3, 7, 11];

/** Shares the shards evenly among workers, given what each holds, moving as few as that allows. */
export function assignShards(held: ReadonlyMap<string, readonly number[]>): Map<string, number[]> {
  const workers = [...held].sort(([a, ofA], [b, ofB]) => ofB.length - ofA.length || (a < b ? -1 : 1));
  const free = new Set(KEEP_ORDER);
  const shares = workers.map(([worker, had], rank) => {
    const quota = Math.floor(SHARDS / workers.length) + (rank < SHARDS % workers.length ? 1 : 0);
    const shards = [...free].filter((shard) => had.includes(shard)).slice(0, quota);
    for (const shard of shards) free.delete(shard);
    return { worker, quota, shards };
  });
  const rest = [...free];
  return new Map(
    shares.map(({ worker, quota, shards }) => [worker, [...shards, ...rest.splice(0, quota - shards.length)]]),
  );
}
