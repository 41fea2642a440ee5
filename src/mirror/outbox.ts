import type { Load } from './budget.ts';
import type { Parcel } from './parcel.ts';

/** One partition's parcels, from the fetch until the target confirms them. They hold the first pending records, in order. */
export class Outbox {
  readonly parcels: Parcel[] = [];
  sizeBytes = 0;
  /** These count records since the outbox was made. */
  #added = 0;
  #durable = 0;
  #removed = 0;
  readonly #loads: { through: number; load: Load }[] = [];

  /** How many of the first records are promised in the journal, and so may be sent. */
  get sendable(): number {
    return this.#durable - this.#removed;
  }

  /** The outbox releases the loads, which hold the parcels' bytes, when the parcels have left it. */
  add(parcels: readonly Parcel[], loads: readonly Load[]): void {
    for (const parcel of parcels) {
      this.parcels.push(parcel);
      this.#added += parcel.count;
      this.sizeBytes += parcel.bytes.length;
    }
    for (const load of loads) this.#loads.push({ through: this.#added, load });
  }

  /** Call it when the cursor is taken for a journal write, and what it returns when that write is acknowledged. */
  promising(): () => void {
    const added = this.#added;
    return () => {
      this.#durable = Math.max(this.#durable, added);
    };
  }

  remove(count: number): void {
    for (const parcel of this.parcels.splice(0, count)) {
      this.#removed += parcel.count;
      this.sizeBytes -= parcel.bytes.length;
    }
    while (this.#loads[0] && this.#loads[0].through <= this.#removed) this.#loads.shift()?.load.release();
  }

  clear(): void {
    this.remove(this.parcels.length);
    this.#durable = this.#removed;
  }

  /** Puts the same records in other parcels. */
  replaceFirst(parts: readonly Parcel[]): void {
    for (const whole of this.parcels.splice(0, 1, ...parts)) this.sizeBytes -= whole.bytes.length;
    for (const part of parts) this.sizeBytes += part.bytes.length;
  }
}
