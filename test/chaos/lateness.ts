import { LEASE_MS } from '../../src/journal/format.ts';
import type { History } from '../sim/judge/checkers.ts';
import { API, type FaultProxy } from '../support/proxy.ts';
import { NUMBERED } from './history.ts';

/** A request that passed the proxy this long before a fault began may still have been caught by it. */
const IN_FLIGHT_MS = 500;

/** Knows which records were in a write that a fault kept from the target for longer than a lease. */
export class Lateness {
  readonly #writes: { atMs: number; ids: number[] }[] = [];
  readonly #holdUps: { fromMs: number; toMs: number }[] = [];

  /** Only uncompressed records can be recognised. */
  constructor(proxy: FaultProxy, isWatched: (id: number) => boolean) {
    const inspect = proxy.inspect.bind(proxy);
    proxy.inspect = (link, bytes) => {
      const numbers = bytes.readInt16BE(4) === API.produce ? [...bytes.toString('latin1').matchAll(NUMBERED)] : [];
      const ids = numbers.map(([, id]) => Number(id)).filter(isWatched);
      if (ids.length > 0) this.#writes.push({ atMs: performance.now(), ids });
      inspect(link, bytes);
    };
  }

  /** Runs a fault that holds up requests to the target. */
  async during(fault: () => Promise<unknown>): Promise<void> {
    const fromMs = performance.now() - IN_FLIGHT_MS;
    await fault();
    this.#holdUps.push({ fromMs, toMs: performance.now() });
  }

  /** Without producer state, each late write may repeat its records once. Returns how many did. */
  exceptRepeats({ target }: History): number {
    const isLate = (atMs: number) => this.#holdUps.some(({ fromMs, toMs }) => fromMs <= atMs && atMs < toMs - LEASE_MS);
    const allowed = new Map<number, number>();
    for (const id of this.#writes.flatMap(({ atMs, ids }) => (isLate(atMs) ? ids : []))) {
      allowed.set(id, (allowed.get(id) ?? 0) + 1);
    }
    const repeats = [...Map.groupBy(target, ({ id }) => id)].flatMap(([id, copies]) =>
      copies.slice(1, 1 + (allowed.get(id) ?? 0)),
    );
    for (const repeat of repeats) repeat.excepted = true;
    return repeats.length;
  }
}
