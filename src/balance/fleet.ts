/** The brokers, numbered from 0 so that every table about them is a flat array. `broker` always means such a number; Kafka's is an `id`. */
import { sum } from '../model/arithmetic.ts';
import { present } from '../model/errors.ts';
import type { Broker } from './snapshot.ts';

/** The group of the brokers whose rack is not known. Real racks are numbered from 1. */
export const NO_RACK = 0;

export class Fleet {
  readonly brokers: Broker[];
  readonly size: number;
  readonly rackNames: string[];
  readonly hasRacks: boolean;
  readonly rack: Int32Array;
  /** The brokers that may receive replicas. */
  readonly open: number[];
  readonly isOpen: boolean[];
  readonly openInRack: number[][];
  /** Disk size against the mean of the open brokers; 1 for all unless all sizes are known. */
  readonly weight: Float64Array;
  readonly #byId: Map<number, number>;

  constructor(brokers: Broker[], mayReceive: (broker: Broker) => boolean = () => true) {
    this.brokers = brokers;
    this.size = brokers.length;
    this.#byId = new Map(brokers.map(({ id }, broker) => [id, broker]));
    this.rackNames = ['', ...new Set(brokers.flatMap(({ rack }) => rack || []).sort())];
    this.hasRacks = this.rackNames.length > 1;
    this.rack = Int32Array.from(brokers, ({ rack }) => this.rackNames.indexOf(rack ?? ''));
    this.isOpen = brokers.map((broker) => takesReplicas(broker) && mayReceive(broker));
    this.open = [...brokers.keys()].filter((broker) => this.isOpen[broker]);
    this.openInRack = this.rackNames.map(() => []);
    for (const broker of this.open) this.openInRack[this.rack[broker]!]!.push(broker);

    const capacity = brokers.map(capacityOf);
    const mean = sum(this.open.map((broker) => capacity[broker]!)) / this.open.length;
    const known = this.open.every((broker) => capacity[broker]! > 0);
    this.weight = Float64Array.from(capacity, (bytes) => (known ? bytes / mean : 1));
  }

  has(id: number): boolean {
    return this.#byId.has(id);
  }

  indexOf(id: number): number {
    return present(this.#byId.get(id), 'a broker that a replica list names');
  }

  byId(id: number): Broker {
    return this.brokers[this.indexOf(id)]!;
  }

  idOf(broker: number): number {
    return this.brokers[broker]!.id;
  }
}

function takesReplicas({ state, dirs = [] }: Broker): boolean {
  return state === 'live' && (dirs.length === 0 || dirs.some((dir) => !dir.state));
}

/** The size of the disks that take replicas, or 0 when it is not known. */
function capacityOf({ dirs = [] }: Broker): number {
  const sizes = dirs.filter((dir) => !dir.state).map((dir) => dir.totalBytes ?? 0);
  return sizes.includes(0) ? 0 : sum(sizes);
}
