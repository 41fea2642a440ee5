interface Waiting<Item, Result> {
  item: Item;
  resolve(result: Result): void;
  reject(error: unknown): void;
}

/** Kafka refuses some requests that name more than 10,000 partitions. */
const MOST_ITEMS = 5000;

/**
 * Lets each partition's code ask for itself while one request goes out for all. Calls made together, or while a
 * request is out, share the next one. `run` answers in the order of its items; an `Error` rejects that item alone.
 * Items with equal keys go in separate requests, because a broker serves only one of a partition listed twice.
 */
export function coalesce<Item, Result>(
  run: (items: Item[]) => Promise<(Result | Error)[]>,
  keyOf?: (item: Item) => string,
): (item: Item) => Promise<Result> {
  let queue: Waiting<Item, Result>[] = [];
  let running = false;

  function takeBatch(): Waiting<Item, Result>[] {
    const batch = new Map<unknown, Waiting<Item, Result>>();
    queue = queue.filter((waiting) => {
      const key = keyOf ? keyOf(waiting.item) : waiting;
      if (batch.has(key) || (keyOf && batch.size === MOST_ITEMS)) return true;
      batch.set(key, waiting);
      return false;
    });
    return [...batch.values()];
  }

  async function drain(): Promise<void> {
    while (queue.length > 0) {
      const batch = takeBatch();
      try {
        const results = await run(batch.map((waiting) => waiting.item));
        batch.forEach((waiting, index) => {
          const result = results[index];
          if (result instanceof Error) waiting.reject(result);
          else waiting.resolve(result as Result);
        });
      } catch (error) {
        for (const waiting of batch) waiting.reject(error);
      }
    }
    running = false;
  }

  return (item) =>
    new Promise((resolve, reject) => {
      queue.push({ item, resolve, reject });
      if (!running) queueMicrotask(() => void drain());
      running = true;
    });
}
