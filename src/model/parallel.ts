/** Works through the items with at most `width` in progress. After a failure it starts no more, and throws once all have ended. */
export async function inParallel<Item, Result>(
  items: readonly Item[],
  width: number,
  work: (item: Item, worker: number) => Promise<Result>,
): Promise<Result[]> {
  const results: Result[] = [];
  const failures: unknown[] = [];
  const queue = items.entries();
  const workers = Array.from({ length: Math.min(width, items.length) }, async (_, worker) => {
    for (const [index, item] of queue) {
      if (failures.length > 0) return;
      await work(item, worker).then(
        (result) => (results[index] = result),
        (error: unknown) => failures.push(error),
      );
    }
  });
  await Promise.all(workers);
  if (failures.length > 0) throw failures[0];
  return results;
}
