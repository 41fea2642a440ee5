/** How long copying takes. A throttle holds for each broker, in and out, so the busiest broker sets the pace. */

/** Bytes a second: under half of a 1 Gbit/s link, which leaves room for clients on the slowest network in common use. */
export const DEFAULT_THROTTLE = 50 * 2 ** 20;

/** One replica to be copied. A copy between two disks of one broker has that broker at both ends. */
export interface Copy {
  /** The partition's leader, which is where every new replica fetches from. */
  from: number;
  to: number;
  bytes: number;
}

export function expectedDurationMs(copies: Iterable<Copy>, bytesPerSecond = DEFAULT_THROTTLE): number {
  const sent = new Map<number, number>();
  const received = new Map<number, number>();
  const betweenDisks = new Map<number, number>();
  let busiest = 0;
  const add = (totals: Map<number, number>, broker: number, bytes: number) => {
    const total = (totals.get(broker) ?? 0) + bytes;
    totals.set(broker, total);
    busiest = Math.max(busiest, total);
  };
  for (const { from, to, bytes } of copies) {
    if (from !== to) add(sent, from, bytes);
    add(from === to ? betweenDisks : received, to, bytes);
  }
  return busiest === 0 ? 0 : (busiest / bytesPerSecond) * 1000;
}
