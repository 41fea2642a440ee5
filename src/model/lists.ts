/** The items in order, at most `size` at a time. */
export function* inSlices<T>(items: readonly T[], size: number): Generator<T[]> {
  for (let at = 0; at < items.length; at += size) yield items.slice(at, at + size);
}

/** The items in order, in groups that weigh at most `most`. A heavier item goes alone. */
export function* inLoads<T>(items: Iterable<T>, most: number, weightOf: (item: T) => number): Generator<T[]> {
  let group: T[] = [];
  let total = 0;
  for (const item of items) {
    const weight = weightOf(item);
    if (group.length > 0 && total + weight > most) {
      yield group;
      [group, total] = [[], 0];
    }
    group.push(item);
    total += weight;
  }
  if (group.length > 0) yield group;
}

/** 0, 1, … up to `count - 1`. */
export function indices(count: number): number[] {
  return Array.from({ length: count }, (_, index) => index);
}
